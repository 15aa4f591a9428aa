/* What the parts of LW_DRIVER_POOL_SCANS share. */
#pragma once
#include "drivers/pool/windows.h"

/* Rows of a tile, from its first column. */
typedef struct {
    const char *data;
    ptrdiff_t row, pixel;
    enum lw_type type;
} rows;

/* Where `count` rows of results go, and what they are divided by. */
typedef struct {
    size_t slice, top, count; /* the rows are the height's `phases` apart */
    double depth_divisor;
    char *dst; /* in the result, or in scratch on their way to the chain */
    ptrdiff_t dst_row;
} band;

typedef struct {
    const lw_work *work;
    const lw_pool_scans *job;
    enum lw_type type; /* of the accumulator */
    int shift, result_shift;

    /* The tile at hand. */
    size_t plane;
    span height, width;
} state;

/* The windows of one phase of a span. `*origin` is where their grid starts, counted from the span's first position. */
LW_INLINE lw_scan phase_of(const lw_pool_axis *axis, const lw_scanned_axis *scanned, span along, size_t phase,
                           size_t *origin)
{
    const ptrdiff_t dilation = (ptrdiff_t)axis->dilation;
    const ptrdiff_t start = (ptrdiff_t)(((along.begin + phase) * axis->stride) - axis->before - along.first);
    const size_t windows = along.end - along.begin;
    *origin = dilation == 1 ? 0 : (size_t)(((start % dilation) + dilation) % dilation);
    return (lw_scan){
        .runs = 1,
        .start = dilation == 1 ? start : (start - (ptrdiff_t)*origin) / dilation,
        .length = divide_up(along.last - along.first - *origin, axis->dilation),
        .count = phase < windows ? divide_up(windows - phase, scanned->phases) : 0,
        .kernel = axis->kernel,
        .stride = scanned->stride,
        .block = scanned->block,
        .slots = scanned->slots,
    };
}

/* Narrows a phase to one of its strips, which may be empty. */
LW_INLINE void take_strip(lw_scan *scan, const lw_scanned_axis *scanned, size_t strip, bool resumes)
{
    const size_t skipped = lw_min(strip * scanned->strip, scan->count);
    scan->start += (ptrdiff_t)(skipped * scan->stride);
    scan->count = lw_min(scan->count - skipped, scanned->strip);
    scan->resumes = resumes && strip > 0;
}

LW_INLINE void run_scan(const state *s, const lw_scan *scan, int type)
{
    s->work->kernels->pool.scan[s->job->accumulator][type](scan);
}

/* The elements of a row of the tile's source. */
LW_INLINE size_t source_run(const state *s)
{
    return (s->width.last - s->width.first) * s->job->pool.channels;
}

/* The tile's row as `lines` segments that are alike: each has whole blocks, and holds its own padding. */
typedef struct {
    size_t windows, reach; /* of each */
    size_t lead, trail;    /* pixels of padding before and after the tile's source */
} segments;

LW_INLINE segments segments_of(const state *s)
{
    const lw_pool_scans *job = s->job;
    const lw_pool_axis *axis = &job->pool.width;
    const size_t multiple = job->width.phases * job->width.block;
    const size_t windows = divide_up(s->width.end - s->width.begin, job->lines * multiple) * multiple;
    const size_t lead = s->width.first + axis->before - (s->width.begin * axis->stride);
    const size_t total = reach_of(axis, job->lines * windows);
    return (segments){windows, reach_of(axis, windows), lead, total - lead - (s->width.last - s->width.first)};
}

/* Scans a strip's rows along the width, a few at a time, and takes them to the result. */
void lw_scans_along_width(const state *s, rows from, band strip);
