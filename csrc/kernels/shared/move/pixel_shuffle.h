/* Copies of narrow pixels as a byte shuffle: reversed or dropped channels, mirrored rows, every other element. */
#pragma once
#include "kernels/portable/strided.h"

enum { SHUFFLE_BYTES = 16 };

/* The tier's loop. For each of `count` groups, dst[i] = src[order[i]] for i < SHUFFLE_BYTES, and both then step on. */
LW_INLINE void shuffle_groups(char *dst, size_t dst_step, const char *src, ptrdiff_t src_step, const uint8_t *order,
                              size_t count);

LW_INLINE size_t magnitude_of(ptrdiff_t stride)
{
    return (size_t)(stride < 0 ? -stride : stride);
}

/* Copies the block and returns true if it is many rows that are dense in the result and close in the source.
 * Reads the bytes between the source's elements. */
static bool shuffle_rows(lw_block b, size_t size)
{
    const size_t pixel = b.columns * size;
    const size_t pitch = magnitude_of(b.src_row);
    const size_t reach = ((b.columns - 1) * magnitude_of(b.src_column)) + size;
    if (b.rows < 48 || pixel > SHUFFLE_BYTES || b.dst_row != (ptrdiff_t)pixel ||
        (b.columns > 1 && b.dst_column != (ptrdiff_t)size) || reach > SHUFFLE_BYTES || !pitch)
        return false;
    const size_t group = lw_min(SHUFFLE_BYTES / pixel, ((SHUFFLE_BYTES - reach) / pitch) + 1);
    if (group * b.columns < 2 || pitch > 2 * (size_t)SHUFFLE_BYTES)
        return false;

    /* A group's bytes start with its first pixel, or end with it if rows run backwards. */
    const ptrdiff_t lowest = b.src_column < 0 ? (ptrdiff_t)size - (ptrdiff_t)reach : 0;
    const ptrdiff_t window = b.src_row > 0 ? lowest : lowest + (ptrdiff_t)reach - SHUFFLE_BYTES;
    uint8_t order[SHUFFLE_BYTES] = {0};
    uint8_t *next = order;
    for (ptrdiff_t r = 0; r < (ptrdiff_t)group; r++)
        for (ptrdiff_t c = 0; c < (ptrdiff_t)b.columns; c++)
            for (ptrdiff_t i = 0; i < (ptrdiff_t)size; i++)
                *next++ = (uint8_t)((r * b.src_row) + (c * b.src_column) + i - window);

    /* Groups touch more bytes than they hold, so the last rows are left to a plain loop. */
    const size_t count = (b.rows - (SHUFFLE_BYTES / lw_min(pixel, pitch)) - 1) / group;
    shuffle_groups(b.dst, group * pixel, b.src + window, (ptrdiff_t)group * b.src_row, order, count);
    b.dst += count * group * pixel;
    b.src += (ptrdiff_t)(count * group) * b.src_row;
    b.rows -= count * group;
    if (size == 1)
        copy_elements(&b, 1);
    else if (size == 2)
        copy_elements(&b, 2);
    else
        copy_elements(&b, 4);
    return true;
}

/* The same for a block either way round, or for each of its rows as pixels of one element. */
LW_INLINE bool shuffle_pixels(const lw_block *block, size_t size)
{
    if (shuffle_rows(*block, size) || shuffle_rows(lw_block_turned(*block), size))
        return true;
    lw_block line = {block->dst, block->src, block->columns, 1, block->dst_column, 0, block->src_column, 0};
    for (size_t r = 0; r < block->rows; r++, line.dst += block->dst_row, line.src += block->src_row)
        if (!shuffle_rows(line, size))
            return false;
    return true;
}

/* For copy_rows, whose column strides are not set. */
LW_INLINE bool shuffle_short_rows(lw_block b)
{
    b.dst_column = b.src_column = 1;
    return b.columns < SHUFFLE_BYTES && shuffle_rows(b, 1);
}
