/* The strips of sliding depthwise windows. A line's weights stay in registers, and each of its pixels is loaded once
 * for all the windows that hold it. Three taps at a step of 2 share too little to gain on groups of four registers. */
#pragma once
#include "kernels/rvv/product/sums.h"

#if LW_LMUL <= 2

#define WEIGHTS_AT(k) ((k) < width ? load_part(row_of(weights, weights_pitch, k), vl) : w0)

LW_INLINE vf weights_of_tap(size_t k, vf w0, vf w1, vf w2, vf w3, vf w4, vf w5, vf w6)
{
    switch (k) {
    case 0: return w0;
    case 1: return w1;
    case 2: return w2;
    case 3: return w3;
    case 4: return w4;
    case 5: return w5;
    default: return w6;
    }
}

/* Bit i of `inside` says whether pixel i of the tile's lines is read. One that `is_whole` reads all. */
LW_INLINE void sliding_tile(const lw_tap_sums *run, size_t step, size_t width, size_t column, size_t vl, size_t row,
                            bool is_whole, size_t inside)
{
    const size_t rows = TILE_ROWS, byte = column * sizeof(element);
    const ptrdiff_t pitch = run->src_pitch, weights_pitch = run->weights_pitch;
    const char *src = row_of(run->src + byte, pitch, row * step), *panel = run->weights + byte;
    DECLARE_SUMS(v_zeros(vl));
    const lw_tap *tap = run->taps;
    LW_ASSUME(run->tap_count > 0);
    for (size_t left = run->tap_count; left; left--, tap++) {
        const char *weights = panel + tap->weights, *pixel = src + tap->source;
        const vf w0 = load_part(weights, vl), w1 = WEIGHTS_AT(1), w2 = WEIGHTS_AT(2), w3 = WEIGHTS_AT(3);
        const vf w4 = WEIGHTS_AT(4), w5 = WEIGHTS_AT(5), w6 = WEIGHTS_AT(6);
        _Pragma("GCC unroll 20") for (size_t i = 0; i < ((rows - 1) * step) + width; i++, pixel += pitch)
        {
            if (!is_whole && !(inside >> i & 1))
                continue;
            const vf x = load_part(pixel, vl);
            EACH_ROW(if (i - (r * step) < width) sum =
                         __riscv_vfmacc(sum, weights_of_tap(i - (r * step), w0, w1, w2, w3, w4, w5, w6), x, vl));
        }
    }
    if (is_whole || run->sums.rows - row >= rows)
        finish_tile(&run->sums, row, rows, column, vl, SUMS);
    else
        finish_tile(&run->sums, row, run->sums.rows - row, column, vl, SUMS);
}

/* Bits [0, count) of those that a tile can have. */
LW_INLINE size_t bits_before(size_t count, size_t behind)
{
    return ((size_t)1 << lw_min(count - lw_min(count, behind), 32)) - 1;
}

LW_INLINE void sliding_strip(const lw_sliding_sums *run, size_t step, size_t width, size_t column, size_t vl)
{
    const lw_tap_sums *lines = &run->lines;
    const size_t span = ((TILE_ROWS - 1) * step) + width;
    const size_t first = run->first, end = lw_min(run->end, ((lines->sums.rows - 1) * step) + width);
    for (size_t row = 0; row < lines->sums.rows; row += TILE_ROWS) {
        const size_t behind = row * step;
        if (first <= behind && behind + span <= end)
            sliding_tile(lines, step, width, column, vl, row, true, 0);
        else
            sliding_tile(lines, step, width, column, vl, row, false,
                         bits_before(end, behind) & ~bits_before(first, behind));
    }
}

#define SLIDING(name, step, width)                                                                                     \
    static void name(const lw_sliding_sums *run, size_t column, size_t vl)                                             \
    {                                                                                                                  \
        sliding_strip(run, step, width, column, vl);                                                                   \
    }

SLIDING(sliding_3_step_1, 1, 3)
SLIDING(sliding_5_step_1, 1, 5)
SLIDING(sliding_7_step_1, 1, 7)
SLIDING(sliding_5_step_2, 2, 5)
SLIDING(sliding_7_step_2, 2, 7)

#endif
