/* The bodies of lw_product_kernels.gemm, for vectors of a fixed size. */
#pragma once
#include "kernels/shared/product/tile.h"

enum { UNROLLED = 4 };

/* Weights come from memory, in the order of their use. Between them, the tiles of a call fetch as much again, from what
 * lies after its own. */
typedef struct {
    uintptr_t next;
    size_t bytes_at_a_time;
} upcoming_weights;

LW_INLINE void fetch_weights(upcoming_weights *upcoming)
{
    const uintptr_t end = upcoming->next + upcoming->bytes_at_a_time;
    do
        __builtin_prefetch((const void *)upcoming->next, 0, 2);
    while ((upcoming->next += LW_LINE_BYTES) < end);
}

LW_INLINE void gemm_tile(const lw_gemm *g, upcoming_weights *upcoming, size_t vectors, size_t row, size_t rows)
{
    /* A panel of one vector has too few sums to hide their latency, so odd channels get sums of their own. */
    const size_t sets = vectors == 1 ? 2 : 1;
    look_ahead(&g->sums);
    tile_sums t;
    begin_tile(&t, rows, sets * vectors);
    const char *b = g->b;
    const ptrdiff_t b_pitch = g->b_pitch;
    const char *const *pointers = g->a + row;
    for (size_t tap = 0; tap < g->taps; tap++, pointers += g->a_pitch) {
        if (is_all_padding(pointers, rows, g->zeros)) {
            b += (ptrdiff_t)g->channels * b_pitch;
            continue;
        }
        const char *a[TILE_ROWS];
        LW_EACH(r, rows) a[r] = pointers[r];
        ptrdiff_t offset = (ptrdiff_t)g->a_offset;
        for (size_t left = g->channels / UNROLLED; left; left--) {
            fetch_weights(upcoming);
            LW_EACH(k, UNROLLED)
            {
                add_products(&t, k % sets, a, offset + (ptrdiff_t)(k * sizeof(float)), b, rows, vectors);
                b += b_pitch;
            }
            offset += UNROLLED * sizeof(float);
        }
        for (size_t left = g->channels % UNROLLED; left; left--, b += b_pitch, offset += sizeof(float))
            add_products(&t, 0, a, offset, b, rows, vectors);
    }
    if (sets == 2)
        LW_EACH(r, rows) t.at[r][0] = v_add(t.at[r][0], t.at[r][1], LANES);
    finish_tile(&g->sums, &t, (tile_place){.row = row, .columns = g->sums.columns}, rows, vectors);
}

LW_INLINE void gemm_tiles(const lw_gemm *g)
{
    assert(g->sums.columns <= TILE_COLUMNS);
    const uint32_t tiles = (g->sums.rows + TILE_ROWS - 1) / TILE_ROWS;
    upcoming_weights upcoming = {.next = (uintptr_t)g->b + (g->taps * g->channels * g->b_pitch),
                                 .bytes_at_a_time = (uint32_t)(UNROLLED * g->sums.columns * sizeof(float)) / tiles};
    FOR_PANEL_TILES(g->sums, gemm_tile, g, &upcoming)
}

LW_INLINE void add_scaled_row(vf *sums, float value, const char *weights, size_t vectors, size_t vl)
{
    LW_EACH(v, vectors) sums[v] = v_multiply_add(sums[v], v_splat(value, vl), v_load(LW_F32, weights, v * LANES, vl));
}

/* The rows of the tile take turns at the channels, so that no sum waits for the one before. */
LW_INLINE void single_row_strip(const lw_gemm *g, size_t row, size_t column, size_t vectors, size_t vl)
{
    const size_t columns = ((vectors - 1) * LANES) + vl;
    tile_sums t;
    begin_tile(&t, UNROLLED, vectors);
    const char *b = g->b + (column * sizeof(float));
    for (size_t tap = 0; tap < g->taps; tap++) {
        const float *a = (const float *)(g->a[(tap * g->a_pitch) + row] + g->a_offset);
        size_t k = 0;
        for (; k + UNROLLED <= g->channels; k += UNROLLED) {
            LW_EACH(r, UNROLLED)
            {
                add_scaled_row(t.at[r], a[k + r], b, vectors, vl);
                b += g->b_pitch;
            }
        }
        for (; k < g->channels; k++, b += g->b_pitch)
            add_scaled_row(t.at[0], a[k], b, vectors, vl);
    }
    LW_EACH(v, vectors) t.at[0][v] = v_add(v_add(t.at[0][v], t.at[1][v], vl), v_add(t.at[2][v], t.at[3][v], vl), vl);
    finish_tile(&g->sums, &t, (tile_place){.row = row, .column = column, .columns = columns}, 1, vectors);
}

LW_INLINE void gemm_single_row(const lw_gemm *g)
{
    for (size_t row = 0; row < g->sums.rows; row++) {
        size_t column = 0;
        for (; column + TILE_COLUMNS <= g->sums.columns; column += TILE_COLUMNS)
            single_row_strip(g, row, column, TILE_VECTORS, LANES);
        for (; column + LANES <= g->sums.columns; column += LANES)
            single_row_strip(g, row, column, 1, LANES);
        if (column < g->sums.columns)
            single_row_strip(g, row, column, 1, g->sums.columns - column);
    }
}

LW_INLINE void gemm_dots(const lw_gemm *g)
{
    assert(g->sums.columns == 1 && g->b_pitch == sizeof(float));
    const size_t channels = g->channels;
    for (size_t row = 0; row < g->sums.rows; row++) {
        vf sums[UNROLLED];
        LW_EACH(v, UNROLLED) sums[v] = v_splat(0, LANES);
        for (size_t tap = 0; tap < g->taps; tap++) {
            const float *a = (const float *)(g->a[(tap * g->a_pitch) + row] + g->a_offset);
            const float *b = (const float *)g->b + (tap * channels);
            size_t k = 0;
            for (; k + (UNROLLED * LANES) <= channels; k += UNROLLED * LANES)
                LW_EACH(v, UNROLLED) sums[v] = v_multiply_add(sums[v], load_vector(a + k, v), load_vector(b + k, v));
            for (; k + LANES <= channels; k += LANES)
                sums[0] = v_multiply_add(sums[0], load_vector(a + k, 0), load_vector(b + k, 0));
            if (k < channels)
                sums[1] = v_multiply_add(sums[1], load_part(a + k, channels - k), load_part(b + k, channels - k));
        }
        const vf all = v_add(v_add(sums[0], sums[1], LANES), v_add(sums[2], sums[3], LANES), LANES);
        finish_dot(&g->sums, row, v_total(all));
    }
}
