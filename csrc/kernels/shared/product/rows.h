/* How every tier's product kernels go through rows. The including file gives `element`, the type of the values. */
#pragma once
#include "kernels/kernels.h"

/* The last two tiles share their rows evenly, since a tile of one or two has too few sums to hide latency. */
LW_INLINE size_t next_tile_rows(size_t left, size_t most)
{
    if (left >= 2 * most)
        return most;
    return left > most ? (left + 1) / 2 : left;
}

/* Calls tile(..., row, rows) for tiles that cover `total` rows. `rows` is a constant of at most `most`, itself at most
 * 7, so that each size of tile is compiled with its sums in registers. */
#define FOR_TILES(total, most, tile, ...)                                                                              \
    for (size_t row = 0, rows; row < (total); row += rows) {                                                           \
        rows = next_tile_rows((total) - row, most);                                                                    \
        if (rows == (most))                                                                                            \
            tile(__VA_ARGS__, row, most);                                                                              \
        else if ((most) > 6 && rows == 6)                                                                              \
            tile(__VA_ARGS__, row, 6);                                                                                 \
        else if (rows == 5)                                                                                            \
            tile(__VA_ARGS__, row, 5);                                                                                 \
        else if (rows == 4)                                                                                            \
            tile(__VA_ARGS__, row, 4);                                                                                 \
        else if (rows == 3)                                                                                            \
            tile(__VA_ARGS__, row, 3);                                                                                 \
        else if (rows == 2)                                                                                            \
            tile(__VA_ARGS__, row, 2);                                                                                 \
        else                                                                                                           \
            tile(__VA_ARGS__, row, 1);                                                                                 \
    }

LW_INLINE bool is_all_padding(const char *const *a, size_t rows, const char *zeros)
{
    LW_EACH(r, rows) if (a[r] != zeros) return false;
    return true;
}

LW_INLINE char *row_of(const char *base, ptrdiff_t pitch, size_t row)
{
    return (char *)base + ((ptrdiff_t)row * pitch);
}

/* Takes the sum of a row's only column through the epilogue. */
LW_INLINE void finish_dot(const lw_sums *sums, size_t row, element sum)
{
    const lw_epilogue *epilogue = &sums->epilogue;
    if (epilogue->biases)
        sum += *(const element *)epilogue->biases;
    if (epilogue->addend)
        sum += *(const element *)row_of(epilogue->addend, epilogue->addend_pitch, row);
    if (epilogue->clamps) {
        const element low = epilogue->low, high = epilogue->high;
        sum = sum < low ? low : sum;
        sum = sum > high ? high : sum;
    }
    *(element *)row_of(sums->dst, sums->pitch, row) = sum;
}
