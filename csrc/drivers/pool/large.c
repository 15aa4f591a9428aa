/* Pooling over windows of any size, a chunk of a row at a time, with totals in 64 bits. */
#include "drivers/pool/windows.h"

#include <math.h>

typedef struct {
    const lw_work *work;
    const lw_pool_large *job;
} state;

/* Takes a candidate into a running maximum: the first of equals wins, and the last NaN. Chunks are folded, so
 * candidates do not come in order. */
LW_INLINE void challenge(double *best, int64_t *best_index, double value, int64_t index)
{
    const bool wins =
        isnan(value) ? !isnan(*best) || index > *best_index : value > *best || (value == *best && index < *best_index);
    if (wins) {
        *best = value;
        *best_index = index;
    }
}

/* Long groups are taken eight at a time with the maxima so far as a ninth, which keeps the reads nearly in order. The
 * maxima alternate between two buffers, since a result may overlap nothing; this returns the last. */
static const void *max_in_order(const state *s, lw_windows w, ptrdiff_t step)
{
    const size_t groups = w.tap_count;
    ptrdiff_t taps[9];
    w.taps = taps;
    for (size_t done = 0; done < groups; done += 8, w.src += 8 * step) {
        w.tap_count = lw_min(groups - done, 8);
        for (size_t t = 0; t < w.tap_count; t++)
            taps[t] = (ptrdiff_t)t * step;
        if (done)
            taps[w.tap_count++] = (intptr_t)w.dst - (intptr_t)w.src;
        w.dst = done % 16 ? SCRATCH(s, winners) : SCRATCH(s, lanes);
        s->work->kernels->pool.max[s->job->pool.type](&w);
    }
    return w.dst;
}

/* Reduces `groups` groups of `pixels` pixels, `step` bytes apart. `index` is that of the first pixel. */
static void reduce_groups(const state *s, const char *src, size_t groups, size_t pixels, ptrdiff_t step, size_t index,
                          double *best, int64_t *best_index)
{
    const lw_pool *pool = &s->job->pool;
    const size_t run = pixels * pool->channels;
    if (pool->operation == LW_POOL_AVERAGE) {
        s->work->kernels->pool.total[pool->type](SCRATCH(s, wide_lanes), src, groups, step, run);
        return;
    }
    const bool has_indices = pool->operation == LW_POOL_ARGMAX;
    const lw_windows w = {.dst = SCRATCH(s, lanes),
                          .src = src,
                          .taps = SCRATCH(s, taps),
                          .tap_count = groups,
                          .rows = 1,
                          .pixels = 1,
                          .run = run,
                          .dst_type = pool->type,
                          .positions = SCRATCH(s, positions),
                          .winners = SCRATCH(s, winners)};
    const void *maxima = w.dst;
    if (!has_indices && step >= LW_LONG_GROUP)
        maxima = max_in_order(s, w, step);
    else
        (has_indices ? s->work->kernels->pool.argmax : s->work->kernels->pool.max)[pool->type](&w);
    double *lanes = SCRATCH(s, wide_lanes);
    lw_convert(s->work->kernels, lanes, LW_F64, maxima, pool->type, run);
    for (size_t c = 0; c < pool->channels; c++) {
        for (size_t p = 0, i = c; p < pixels; p++, i += pool->channels) {
            const size_t tap = has_indices ? (w.winners[i] * s->job->fold) + p : 0;
            if (has_indices)
                challenge(&best[c], &best_index[c], lanes[i],
                          index + (tap * pool->width.dilation * pool->width.index_pitch));
            else
                best[c] = lanes[i] > best[c] || isnan(lanes[i]) ? lanes[i] : best[c];
        }
    }
}

/* One row of a window: `count` taps from flat pixel `first`, whose index is `index`. */
static void reduce_row(const state *s, size_t first, size_t count, size_t index, double *best, int64_t *best_index)
{
    const lw_pool *pool = &s->job->pool;
    const size_t dilation = pool->width.dilation;
    const size_t index_step = dilation * pool->width.index_pitch;
    const ptrdiff_t step = (ptrdiff_t)(s->job->fold * dilation * pool->channels << lw_type_shift(pool->type));
    for (size_t done = 0, taps; done < count; done += taps) {
        taps = lw_min(count - done, s->job->chunk);
        const char *src = lw_view_read(s->work, &pool->source, pool->type, (first + (done * dilation)) * pool->channels,
                                       (((taps - 1) * dilation) + 1) * pool->channels, SCRATCH(s, packed));
        const size_t groups = taps / s->job->fold;
        const size_t grouped = groups * s->job->fold;
        if (groups)
            reduce_groups(s, src, groups, s->job->fold, step, index + (done * index_step), best, best_index);
        if (grouped < taps)
            reduce_groups(s, src + (groups * step), 1, taps - grouped, step, index + ((done + grouped) * index_step),
                          best, best_index);
    }
}

/* To nearest even. A float64 quotient could miss a tie's side once the count passes 2^21. */
static double rounded_quotient(int64_t total, double divisor)
{
    if (divisor >= 0x1p62)
        return (double)total / divisor;
    const int64_t n = (int64_t)divisor;
    const int64_t below = (total / n) - (total % n < 0);
    const int64_t twice_rest = 2 * (total - (below * n));
    return (double)(below + (twice_rest > n || (twice_rest == n && (below & 1))));
}

static void finish_averages(const state *s, double *averages, double divisor)
{
    const size_t channels = s->job->pool.channels;
    const size_t lanes = s->job->fold * channels;
    if (s->job->pool.type == LW_I32) {
        int64_t *totals = SCRATCH(s, wide_lanes);
        for (size_t i = lanes; i-- > channels;)
            totals[i - channels] += totals[i];
        for (size_t c = 0; c < channels; c++)
            averages[c] = s->work->chain->produced_type == LW_I32 ? rounded_quotient(totals[c], divisor)
                                                                  : (double)totals[c] / divisor;
        return;
    }
    double *totals = SCRATCH(s, wide_lanes);
    for (size_t half = lanes / 2; half >= channels; half /= 2) /* `fold` is a power of two */
        for (size_t i = 0; i < half; i++)
            totals[i] += totals[half + i];
    for (size_t c = 0; c < channels; c++)
        averages[c] = totals[c] / divisor;
}

static void reduce_window(const state *s, size_t pixel, double *values, int64_t *indices)
{
    const lw_pool *pool = &s->job->pool;
    const size_t line = pixel / pool->width.count;
    const size_t slice = line / pool->height.count;
    const window width = window_at(pool, &pool->width, pixel % pool->width.count);
    const window height = window_at(pool, &pool->height, line % pool->height.count);
    const window depth = window_at(pool, &pool->depth, slice % pool->depth.count);

    if (pool->operation == LW_POOL_AVERAGE) {
        const int32_t zero = 0; /* each half of a total */
        fill(s->work, SCRATCH(s, wide_lanes), &zero, 2 * s->job->fold * pool->channels, 2);
    } else {
        for (size_t c = 0; c < pool->channels; c++) {
            values[c] = -INFINITY;
            indices[c] = INT64_MAX;
        }
    }
    for (size_t i = 0, d = depth.first; i < depth.count; i++, d += pool->depth.dilation) {
        for (size_t j = 0, h = height.first; j < height.count; j++, h += pool->height.dilation) {
            const size_t row = (((slice / pool->depth.count * pool->depth.length) + d) * pool->height.length) + h;
            const size_t index = (d * pool->depth.index_pitch) + (h * pool->height.index_pitch) +
                                 (width.first * pool->width.index_pitch);
            reduce_row(s, (row * pool->width.length) + width.first, width.count, index, values, indices);
        }
    }
    if (pool->operation == LW_POOL_AVERAGE)
        finish_averages(s, values, (double)depth.divisor * (double)height.divisor * (double)width.divisor);
}

static double reduce_run(const state *s, size_t plane)
{
    const lw_pool *pool = &s->job->pool;
    const size_t n = pool->width.length;
    const char *src = lw_view_locate(s->work, &pool->source, plane * n);
    return pool->operation == LW_POOL_MAX ? s->work->kernels->pool.run_max[pool->type](src, n)
                                          : s->work->kernels->pool.run_sum[pool->type](src, n) / (double)n;
}

void lw_drive_pool_large(const lw_work *work, size_t begin, size_t end)
{
    const lw_pool_large *job = work->parameters;
    const state s = {work, job};
    const lw_pool *pool = &job->pool;
    const size_t channels = pool->channels;
    const size_t step = job->fold * pool->width.dilation * channels << lw_type_shift(pool->type);
    for (size_t group = 0;
         pool->operation != LW_POOL_AVERAGE && group < lw_min(job->chunk / job->fold, LW_LISTED_GROUPS); group++) {
        ((ptrdiff_t *)SCRATCH(&s, taps))[group] = (ptrdiff_t)(group * step);
        ((int32_t *)SCRATCH(&s, positions))[group] = (int32_t)group;
    }
    double *totals = SCRATCH(&s, totals);
    int64_t *indices = SCRATCH(&s, indices);
    for (size_t first = begin * job->batch; first < lw_min(end * job->batch, job->count); first += job->batch) {
        const size_t pixels = lw_min(job->batch, job->count - first);
        for (size_t p = 0; p < pixels; p++) {
            if (job->takes_runs)
                totals[p] = reduce_run(&s, first + p);
            else
                reduce_window(&s, first + p, totals + (p * channels), indices + (p * channels));
        }
        lw_convert(work->kernels, SCRATCH(&s, values), work->chain->produced_type, totals, LW_F64, pixels * channels);
        lw_chain_run(work, SCRATCH(&s, values), first * channels, pixels * channels);
        if (pool->operation == LW_POOL_ARGMAX)
            lw_view_write(work, &pool->indices, LW_I64, first * channels, pixels * channels, indices);
    }
}
