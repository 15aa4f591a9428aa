/* A band of a resize that filters: the outer axes first, then across the rows and along them in either order. */
#include "drivers/resize/strips.h"

enum { CHUNK_BYTES = LW_RESIZE_CHUNK * sizeof(float) };

static void blend(const lw_strip *strip, int kernel, const lw_blend *arguments)
{
    strip->work->kernels->resize.blend[kernel](arguments);
}

/* One float32 run from `count` others. */
static void blend_one(const lw_strip *strip, int kernel, lw_blend arguments, int32_t count)
{
    static const int32_t in_order[LW_RESIZE_GROUP] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    const int32_t starts[] = {0, count};
    arguments.outputs = 1;
    arguments.taps.starts = starts;
    if (!arguments.taps.indices)
        arguments.taps.indices = in_order;
    blend(strip, kernel, &arguments);
}

/* Sums taps [first, end) of an outer axis, and all those of the axes after it, over the n elements from `index`.
 * The depth of the recursion is the logarithm of the number of taps. */
// NOLINTNEXTLINE(misc-no-recursion)
static void sum_outer(const lw_strip *strip, int level, int32_t first, int32_t end, size_t index, size_t n, char *dst,
                      char *spare)
{
    const lw_resize *job = strip->job;
    const lw_resize_axis *axis = &job->outer[level];
    const int32_t count = end - first;
    const int32_t *indices = axis->taps.indices + first;
    const bool is_last = level + 1 == job->outer_count || level + 1 >= LW_RESIZE_MAX_OUTER;
    lw_blend sum = {.dst = dst, .src = spare, .src_pitch = CHUNK_BYTES, .n = n};
    sum.taps.weights = (const float *)axis->taps.weights + first;

    if (count > LW_RESIZE_GROUP) {
        static const float ones[] = {1, 1};
        char *rest = spare + (2 * (size_t)CHUNK_BYTES);
        sum_outer(strip, level, first, first + (count / 2), index, n, spare, rest);
        sum_outer(strip, level, first + (count / 2), end, index, n, spare + CHUNK_BYTES, rest);
        sum.taps.weights = ones;
        blend_one(strip, LW_BLEND_F32_F32, sum, 2);
    } else if (is_last && job->is_dense) {
        sum.src = lw_view_locate(strip->work, &job->source, index);
        sum.src_pitch = axis->stride;
        sum.taps.indices = indices;
        blend_one(strip, job->outer_kernel, sum, count);
    } else if (is_last && count && n == axis->step && indices[count - 1] - indices[0] == count - 1) {
        /* Adjacent whole rows are gathered as one run, since they may be as short as one element. */
        lw_view_gather(strip->work, &job->source, LW_F32, index + (indices[0] * n), count * n, spare);
        sum.src_pitch = (ptrdiff_t)(n * sizeof(float));
        blend_one(strip, LW_BLEND_F32_F32, sum, count);
    } else {
        for (int32_t k = 0; k < count; k++) {
            const size_t at = index + (indices[k] * axis->step);
            char *part = spare + ((size_t)k * CHUNK_BYTES);
            if (is_last) {
                lw_view_gather(strip->work, &job->source, LW_F32, at, n, part);
                continue;
            }
            const int32_t *starts = axis[1].taps.starts + strip->outer[level + 1];
            sum_outer(strip, level + 1, starts[0], starts[1], at, n, part, part + CHUNK_BYTES);
        }
        blend_one(strip, LW_BLEND_F32_F32, sum, count);
    }
}

static ptrdiff_t staged_pitch(const lw_resize *job)
{
    return (ptrdiff_t)(job->along.span << lw_type_shift(job->row_type));
}

/* Puts source rows [row, row + count) in a buffer, back to back, with the outer axes summed. */
static void stage_rows(const lw_strip *strip, size_t row, size_t count, char *buffer)
{
    const lw_resize *job = strip->job;
    const size_t together = job->joins_rows ? count : 1;
    const size_t n = together * strip->span;
    for (size_t r = row; r < row + count; r += together, buffer += staged_pitch(job)) {
        const size_t index = strip->origin + (r * job->rows.step);
        if (!job->outer_count) {
            lw_view_gather(strip->work, &job->source, job->row_type, index, n, buffer);
            continue;
        }
        const int32_t *starts = job->outer[0].taps.starts + strip->outer[0];
        for (size_t at = 0; at < n; at += LW_RESIZE_CHUNK)
            sum_outer(strip, 0, starts[0], starts[1], index + at, lw_min(n - at, LW_RESIZE_CHUNK),
                      buffer + (at * sizeof(float)), strip->work->scratch + job->sums_at);
    }
}

static void filter(const lw_strip *strip, char *const *dst, const char *const *src, size_t rows, ptrdiff_t ahead)
{
    const lw_filter arguments = {dst, src, rows, strip->pixels * strip->job->along.pixel, strip->windows, ahead};
    strip->work->kernels->resize.filter[strip->job->along.kernel](&arguments);
}

/* The pass along one row of large pixels. `to` has the row's addend, if there is one. */
static void blend_pixels(const lw_strip *strip, int kernel, lw_blend to, int src_type, int dst_type)
{
    const lw_resize_row *along = &strip->job->along;
    to.src_pitch = (ptrdiff_t)(along->pixel << lw_type_shift(src_type));
    to.dst_pitch = to.addend_pitch = (ptrdiff_t)(along->pixel << lw_type_shift(dst_type));
    to.outputs = strip->pixels;
    to.n = along->pixel;
    to.taps = along->taps;
    to.taps.starts += strip->x;
    blend(strip, kernel, &to);
}

/* Gives the ring its rows [first, end), with the pass along them done if it comes first. */
static void prepare(const lw_strip *strip, size_t first, size_t end)
{
    const lw_resize *job = strip->job;
    const int32_t *rows = job->ring.rows + first;
    const size_t count = end - first;
    char *ring = strip->work->scratch + job->ring_at;
    char *dst[LW_RESIZE_MAX_ROWS];
    for (size_t r = 0, slot = first % job->ring.size; r < count; r++, slot = slot + 1 < job->ring.size ? slot + 1 : 0)
        dst[r] = ring + (slot * job->ring.pitch);

    const bool filters = job->along.method != LW_ALONG_NOTHING && !job->along.comes_last;
    const char *src[LW_RESIZE_MAX_ROWS];
    ptrdiff_t ahead = 0;
    if (job->is_staged) {
        char *staged = strip->work->scratch + job->staged_at;
        for (size_t r = 0, from = 0; r < count; r++) {
            src[r] = staged + (r * staged_pitch(job));
            if (r + 1 < count && rows[r + 1] == rows[r] + 1 && (filters || dst[r + 1] > dst[r]))
                continue;
            stage_rows(strip, rows[from], r + 1 - from, filters ? (char *)src[from] : dst[from]);
            from = r + 1;
        }
    } else {
        const char *top = lw_view_locate(strip->work, &job->source, strip->origin);
        for (size_t r = 0; r < count; r++)
            src[r] = top + (rows[r] * job->rows.stride);
        if (end < job->ring.row_count)
            ahead = (rows[count] - rows[(count - 1) / 2 * 2]) * job->rows.stride;
    }

    if (filters && job->along.method == LW_ALONG_FILTER)
        filter(strip, dst, src, count, ahead);
    else if (filters)
        for (size_t r = 0; r < count; r++)
            blend_pixels(strip, job->along.kernel, (lw_blend){.dst = dst[r], .src = src[r]}, job->row_type, LW_F32);
}

static void blend_rows(lw_strip *strip, size_t y, int kernel, lw_blend to)
{
    const lw_resize *job = strip->job;
    const lw_resize_ring *ring = &job->ring;
    if (ring->size) {
        const size_t first = lw_max(strip->prepared, ring->lows[y]);
        const size_t needed = ring->highs[y + to.outputs - 1];
        if (first < needed) {
            /* Filters share their tables' loads between two rows. */
            strip->prepared =
                lw_min(needed + ((needed - first) % 2), lw_min(ring->row_count, ring->lows[y] + ring->size));
            prepare(strip, first, strip->prepared);
        }
        to.src = strip->work->scratch + job->ring_at;
        to.src_pitch = (ptrdiff_t)ring->pitch;
    } else {
        to.src = lw_view_locate(strip->work, &job->source, strip->origin);
        to.src_pitch = job->rows.stride;
        to.is_cold = true;
    }
    to.taps = job->rows.taps;
    to.taps.starts += y;
    blend(strip, kernel, &to);
}

static lw_blend row_of(const lw_blend *band, size_t r)
{
    lw_blend row = *band;
    row.dst += (ptrdiff_t)r * band->dst_pitch;
    row.addend = band->addend ? band->addend + ((ptrdiff_t)r * band->addend_pitch) : NULL;
    return row;
}

/* Ends with the pass along the rows at `to.src`, which are of `type`. */
static void finish_along(const lw_strip *strip, lw_blend to, int type)
{
    const lw_resize *job = strip->job;
    if (job->along.method == LW_ALONG_BLEND) {
        for (size_t r = 0; r < to.outputs; r++) {
            lw_blend row = row_of(&to, r);
            row.src += (ptrdiff_t)r * to.src_pitch;
            blend_pixels(strip, strip->ending.kernel, row, type, strip->ending.type);
        }
        return;
    }
    if (job->along.method == LW_ALONG_FILTER) {
        const char *src[LW_RESIZE_MAX_ROWS];
        char *dst[LW_RESIZE_MAX_ROWS];
        char *filtered = strip->work->scratch + job->filtered_at;
        for (size_t r = 0; r < to.outputs; r++) {
            src[r] = to.src + ((ptrdiff_t)r * to.src_pitch);
            dst[r] = filtered + (r * job->filtered_pitch);
        }
        filter(strip, dst, src, to.outputs, to.src_pitch * 2);
        to.src = filtered;
        to.src_pitch = (ptrdiff_t)job->filtered_pitch;
    }
    to.taps = job->identity;
    blend(strip, strip->ending.kernel, &to);
}

void lw_resize_filter_band(lw_strip *strip, size_t y, const lw_blend *to)
{
    const lw_resize *job = strip->job;
    if (!job->along.comes_last) {
        blend_rows(strip, y, strip->ending.kernel, *to);
        return;
    }
    lw_blend last = *to;
    if (job->rows.taps.indices) {
        char *blended = strip->work->scratch + job->blended_at;
        const size_t n = job->along.span;
        last.src = blended;
        last.src_pitch = (ptrdiff_t)job->blended_pitch;
        blend_rows(strip, y, job->rows_kernel,
                   (lw_blend){.dst = blended, .dst_pitch = last.src_pitch, .outputs = to->outputs, .n = n});
        finish_along(strip, last, LW_F32);
        return;
    }
    if (job->is_staged) {
        stage_rows(strip, y, to->outputs, strip->work->scratch + job->staged_at);
        last.src = strip->work->scratch + job->staged_at;
        last.src_pitch = staged_pitch(job);
    } else {
        last.src = lw_view_locate(strip->work, &job->source, strip->origin + (y * job->rows.step));
        last.src_pitch = job->rows.stride;
    }
    finish_along(strip, last, job->row_type);
}
