/* The body of lw_product_kernels.sliding, for vectors of a fixed size. A line's weights stay in registers, and each of
 * its pixels is loaded once for all the windows that hold it. The including file gives SLIDING_VECTORS. */
#pragma once
#include "kernels/shared/product/tile.h"

enum { SLIDING_ROWS = MOST_ROWS, WIDEST_WINDOW = 7 };

/* The pixels of a tile's lines that are inside the source and are needed. */
typedef struct {
    size_t first, end;
} pixel_range;

LW_INLINE void sliding_strip(const lw_tap_sums *run, size_t step, size_t width, pixel_range inside, tile_place place,
                             size_t vectors, size_t vl)
{
    const size_t rows = SLIDING_ROWS, byte = (place.column - place.skipped) * sizeof(float);
    const ptrdiff_t pitch = run->src_pitch;
    const char *src = row_of(run->src + byte, pitch, place.row * step);
    tile_sums t;
    begin_tile(&t, rows, vectors);
    for (const lw_tap *tap = run->taps, *end = tap + run->tap_count; tap < end; tap++) {
        const char *weights = run->weights + byte + tap->weights, *pixel = src + tap->source;
        vf w[WIDEST_WINDOW][SLIDING_VECTORS], x[SLIDING_VECTORS];
        LW_EACH(k, width)
        LW_EACH(v, vectors) w[k][v] = v_load(LW_F32, row_of(weights, run->weights_pitch, k), v * LANES, vl);
        _Pragma("GCC unroll 20") for (size_t i = 0; i < ((rows - 1) * step) + width; i++, pixel += pitch)
        {
            if (__builtin_expect(i >= inside.end, false))
                break;
            if (__builtin_expect(i < inside.first, false))
                continue;
            LW_EACH(v, vectors) x[v] = v_load(LW_F32, pixel, v * LANES, vl);
            EACH_SUM if (i - (r * step) < width) t.at[r][v] = v_multiply_add(t.at[r][v], w[i - (r * step)][v], x[v]);
        }
    }
    finish_rows(&run->sums, &t, place, lw_min(rows, run->sums.rows - place.row), rows, vectors);
}

LW_INLINE void sliding(const lw_sliding_sums *run, size_t step, size_t width)
{
    enum { STRIP = SLIDING_VECTORS * LANES };
    const lw_tap_sums *lines = &run->lines;
    const size_t columns = lines->sums.columns, end = lw_min(run->end, ((lines->sums.rows - 1) * step) + width);
    assert(columns >= LANES && lines->length == width);
    for (size_t row = 0; row < lines->sums.rows; row += SLIDING_ROWS) {
        const size_t behind = row * step;
        const pixel_range inside = {run->first - lw_min(run->first, behind), end - lw_min(end, behind)};
        size_t column = 0;
        look_ahead(&lines->sums);
        for (; SLIDING_VECTORS > 1 && column + STRIP <= columns; column += STRIP)
            sliding_strip(lines, step, width, inside, (tile_place){row, column, STRIP, 0}, SLIDING_VECTORS, LANES);
        for (; column < columns; column += LANES) { /* without masks the last vector steps back, so as to be whole */
            const size_t count = lw_min(columns - column, LANES);
            const tile_place place = {row, column, count, HAS_MASKS ? 0 : LANES - count};
            sliding_strip(lines, step, width, inside, place, 1, HAS_MASKS ? count : LANES);
        }
    }
}
