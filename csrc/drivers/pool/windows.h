/* Where pooling windows lie along one axis. */
#pragma once
#include "drivers/driver.h"

typedef struct {
    size_t first;   /* the first tap that holds input */
    size_t count;   /* the taps that hold input, `dilation` apart */
    size_t divisor; /* this axis's factor of an average's divisor */
} window;

LW_INLINE void *scratch_at(const lw_work *work, size_t offset)
{
    return work->scratch + offset;
}

LW_INLINE size_t divide_up(size_t a, size_t b)
{
    return b == 1 ? a : (a + b - 1) / b;
}

LW_INLINE window window_at(const lw_pool *pool, const lw_pool_axis *axis, size_t index)
{
    const size_t start = index * axis->stride; /* counted from the start of the padding */
    if (index >= axis->whole_begin && index < axis->whole_end)
        return (window){start - axis->before, axis->kernel, axis->kernel};
    if (!axis->kernel) {
        const size_t first = index * axis->length / axis->count;
        const size_t count = divide_up((index + 1) * axis->length, axis->count) - first;
        return (window){first, count, count};
    }
    const size_t skipped = start < axis->before ? divide_up(axis->before - start, axis->dilation) : 0;
    const size_t to_end = axis->before + axis->length - start;
    const size_t count = lw_min(axis->kernel, divide_up(to_end, axis->dilation)) - skipped;
    const size_t padded = lw_min(axis->kernel, divide_up(to_end + axis->after, axis->dilation));
    return (window){start + (skipped * axis->dilation) - axis->before, count, pool->include_padding ? padded : count};
}

/* How many windows from `index` on, short of `end`, are the same window moved by the stride. */
LW_INLINE size_t windows_alike(const lw_pool_axis *axis, size_t index, size_t end)
{
    return index >= axis->whole_begin && index < axis->whole_end ? lw_min(end, axis->whole_end) - index : 1;
}

/* The source positions that windows [begin, end) read lie within [*first, *last). */
LW_INLINE void extent(const lw_pool *pool, const lw_pool_axis *axis, size_t begin, size_t end, size_t *first,
                      size_t *last)
{
    if (!axis->kernel) {
        const window final = window_at(pool, axis, end - 1);
        *first = window_at(pool, axis, begin).first;
        *last = final.first + final.count;
        return;
    }
    const size_t reach = ((end - 1) * axis->stride) + ((axis->kernel - 1) * axis->dilation) + 1;
    *first = lw_max(begin * axis->stride, axis->before) - axis->before;
    *last = lw_min(reach - axis->before, axis->length);
}
