/* What the pooling drivers share: where windows lie along one axis, and their scratch. */
#pragma once
#include "drivers/driver.h"

typedef struct {
    size_t first;   /* the first tap that holds input */
    size_t count;   /* the taps that hold input, `dilation` apart */
    size_t divisor; /* this axis's factor of an average's divisor */
} window;

/* Consecutive windows. */
typedef struct {
    size_t begin, end;  /* results */
    size_t first, last; /* the source positions that they read lie within [first, last) */
} span;

LW_INLINE void *scratch_at(const lw_work *work, size_t offset)
{
    return work->scratch + offset;
}

/* `s` has the thread's `work`, and the `job` that is its parameters. */
#define SCRATCH(s, field) scratch_at((s)->work, (s)->job->at.field)

/* Sets n elements of `1 << shift` bytes to the one at `value`. */
LW_INLINE void fill(const lw_work *work, void *dst, const void *value, size_t n, int shift)
{
    if (n)
        work->kernels->fill_rows[shift](
            &(lw_block){.dst = dst, .src = value, .rows = 1, .columns = n, .dst_column = 1 << shift});
}

/* The positions, padding included, that so many consecutive windows of one length cover. */
LW_INLINE size_t reach_of(const lw_pool_axis *axis, size_t windows)
{
    return ((windows - 1) * axis->stride) + ((axis->kernel - 1) * axis->dilation) + 1;
}

/* Whether windows [begin, end) hold no padding. */
LW_INLINE bool are_whole(const lw_pool_axis *axis, size_t begin, size_t end)
{
    return begin >= axis->whole_begin && end <= axis->whole_end;
}

LW_INLINE window window_at(const lw_pool *pool, const lw_pool_axis *axis, size_t index)
{
    const size_t start = index * axis->stride; /* counted from the start of the padding */
    if (are_whole(axis, index, index + 1))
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

LW_INLINE span span_of(const lw_pool *pool, const lw_pool_axis *axis, size_t begin, size_t end)
{
    if (!axis->kernel) {
        const window final = window_at(pool, axis, end - 1);
        return (span){begin, end, window_at(pool, axis, begin).first, final.first + final.count};
    }
    const size_t first = lw_max(begin * axis->stride, axis->before) - axis->before;
    return (span){begin, end, first, lw_min(reach_of(axis, end) - axis->before, axis->length)};
}
