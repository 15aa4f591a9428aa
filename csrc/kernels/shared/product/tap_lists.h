/* The bodies of lw_product_kernels.few_channels and depthwise, for vectors of a fixed size. */
#pragma once
#include "kernels/shared/product/tile.h"

LW_INLINE void few_channels_tile(const lw_tap_sums *run, size_t vectors, size_t row, size_t rows)
{
    look_ahead(&run->sums);
    tile_sums t;
    begin_tile(&t, rows, vectors);
    const char *pixels[TILE_ROWS];
    LW_EACH(r, rows) pixels[r] = row_of(run->src, run->src_pitch, row + r);
    const lw_tap *tap = run->taps, *end = tap + run->tap_count;
    if (run->length == 1) {
        for (; tap < end; tap++)
            add_products(&t, 0, pixels, tap->source, run->weights + tap->weights, rows, vectors);
    }
    for (; tap < end; tap++) {
        const char *weights = run->weights + tap->weights;
        for (size_t k = 0; k < run->length; k++, weights += run->weights_pitch)
            add_products(&t, 0, pixels, tap->source + (ptrdiff_t)(k * sizeof(float)), weights, rows, vectors);
    }
    finish_tile(&run->sums, &t, (tile_place){.row = row, .columns = run->sums.columns}, rows, vectors);
}

LW_INLINE void few_channels(const lw_tap_sums *run)
{
    assert(run->sums.columns <= TILE_COLUMNS);
    FOR_PANEL_TILES(run->sums, few_channels_tile, run)
}

LW_INLINE void depthwise_strip(const lw_tap_sums *run, tile_place place, size_t rows, size_t vectors, size_t vl)
{
    const size_t first = place.column - place.skipped;
    tile_sums t;
    begin_tile(&t, rows, vectors);
    const ptrdiff_t pitch = run->src_pitch;
    const char *src = row_of(run->src, pitch, place.row) + (first * sizeof(float));
    const char *weights = run->weights + (first * sizeof(float));
    for (const lw_tap *tap = run->taps, *end = tap + run->tap_count; tap < end; tap++) {
        vf w[TILE_VECTORS];
        LW_EACH(v, vectors) w[v] = v_load(LW_F32, weights + tap->weights, v * LANES, vl);
        EACH_SUM t.at[r][v] =
            v_multiply_add(t.at[r][v], w[v], v_load(LW_F32, row_of(src + tap->source, pitch, r), v * LANES, vl));
    }
    finish_tile(&run->sums, &t, place, rows, vectors);
}

/* A few pixels at a time through all their channels, which is the order of memory. */
LW_INLINE void depthwise_tile(const lw_tap_sums *run, size_t row, size_t rows)
{
    const size_t columns = run->sums.columns;
    size_t column = 0;
    look_ahead(&run->sums);
    for (; column + TILE_COLUMNS <= columns; column += TILE_COLUMNS)
        depthwise_strip(run, (tile_place){row, column, TILE_COLUMNS, 0}, rows, TILE_VECTORS, LANES);
    for (; column < columns; column += LANES) { /* without masks the last vector steps back, so as to be whole */
        const size_t count = lw_min(columns - column, LANES);
        const tile_place place = {row, column, count, HAS_MASKS ? 0 : LANES - count};
        depthwise_strip(run, place, rows, 1, HAS_MASKS ? count : LANES);
    }
}

LW_INLINE void narrow_depthwise_tile(const lw_tap_sums *run, size_t row, size_t rows)
{
    depthwise_strip(run, (tile_place){.row = row, .columns = run->sums.columns}, rows, 1, run->sums.columns);
}

LW_INLINE void depthwise(const lw_tap_sums *run)
{
    if (HAS_MASKS || run->sums.columns >= LANES) {
        FOR_TILES(run->sums.rows, TILE_ROWS, depthwise_tile, run)
    } else {
        FOR_TILES(run->sums.rows, TILE_ROWS, narrow_depthwise_tile, run)
    }
}
