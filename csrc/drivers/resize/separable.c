/* A band of a separable resize: the outer axes first, then the vertical and horizontal passes in either order. */
#include "drivers/resize/strips.h"

enum { CHUNK_BYTES = LW_RESIZE_CHUNK * sizeof(float) };

static void blend(const lw_strip *strip, enum lw_blend_id kernel, const lw_blend *arguments)
{
    strip->work->kernels->resize.blend[kernel](arguments);
}

/* One float32 run from `count` others. */
static void blend_one(const lw_strip *strip, enum lw_blend_id kernel, lw_blend arguments, int32_t count)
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
static void sum_outer(const lw_strip *strip, size_t level, int32_t first, int32_t end, size_t index, size_t n,
                      char *dst, char *spare)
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
    } else if (is_last && job->separable.sums_in_place) {
        sum.src = lw_view_locate(strip->work, &job->source, index);
        sum.src_pitch = axis->stride;
        sum.taps.indices = indices;
        blend_one(strip, job->separable.outer_blend, sum, count);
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
    return (ptrdiff_t)(job->columns.span << lw_type_shift(job->separable.row_type));
}

/* Puts source rows [row, row + count) in a buffer, back to back, with the outer axes summed. */
static void stage_rows(const lw_strip *strip, size_t row, size_t count, char *buffer)
{
    const lw_resize *job = strip->job;
    const size_t together = job->separable.joins_rows ? count : 1;
    const size_t n = together * strip->span;
    for (size_t r = row; r < row + count; r += together, buffer += staged_pitch(job)) {
        const size_t index = strip->origin + (r * job->rows.step);
        if (!job->outer_count) {
            lw_view_gather(strip->work, &job->source, job->separable.row_type, index, n, buffer);
            continue;
        }
        const int32_t *starts = job->outer[0].taps.starts + strip->outer[0];
        for (size_t at = 0; at < n; at += LW_RESIZE_CHUNK)
            sum_outer(strip, 0, starts[0], starts[1], index + at, lw_min(n - at, LW_RESIZE_CHUNK),
                      buffer + (at * sizeof(float)), strip->work->scratch + job->separable.sums_at);
    }
}

static void filter(const lw_strip *strip, char *const *dst, const char *const *src, size_t rows, ptrdiff_t ahead)
{
    const lw_filter arguments = {dst, src, rows, strip->pixels * strip->job->columns.pixel, strip->windows, ahead};
    strip->work->kernels->resize.filter[strip->job->separable.filter](&arguments);
}

/* The horizontal pass over one row of large pixels, but for where the row is read and written. */
static lw_blend pixel_blend(const lw_strip *strip, enum lw_type from, enum lw_type to)
{
    const lw_resize_columns *columns = &strip->job->columns;
    lw_blend row = {.outputs = strip->pixels, .n = columns->pixel, .taps = columns->taps};
    row.src_pitch = (ptrdiff_t)(columns->pixel << lw_type_shift(from));
    row.dst_pitch = (ptrdiff_t)(columns->pixel << lw_type_shift(to));
    row.taps.starts += strip->x;
    return row;
}

/* Gives the ring its rows [first, end), with the horizontal pass done if it comes first. */
static void prepare(const lw_strip *strip, size_t first, size_t end)
{
    const lw_resize *job = strip->job;
    const lw_resize_ring *ring = &job->separable.ring;
    const int32_t *rows = ring->rows + first;
    const size_t count = end - first;
    char *dst[LW_RESIZE_MAX_ROWS];
    for (size_t r = 0, slot = first % ring->size; r < count; r++, slot = slot + 1 < ring->size ? slot + 1 : 0)
        dst[r] = strip->work->scratch + ring->at + (slot * ring->pitch);

    const bool filters = (strip->windows.offsets || job->columns.taps.starts) && !job->separable.ends_horizontally;
    const char *src[LW_RESIZE_MAX_ROWS];
    ptrdiff_t ahead = 0;
    if (job->separable.is_staged) {
        char *staged = strip->work->scratch + job->separable.staged_at;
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
        if (end < ring->row_count)
            ahead = (rows[count] - rows[(count - 1) / 2 * 2]) * job->rows.stride;
    }

    if (filters && strip->windows.offsets) {
        filter(strip, dst, src, count, ahead);
    } else if (filters) {
        lw_blend row = pixel_blend(strip, job->separable.row_type, LW_F32);
        for (size_t r = 0; r < count; r++) {
            row.dst = dst[r];
            row.src = src[r];
            blend(strip, job->separable.first_blend, &row);
        }
    }
}

/* Makes rows from y on. `to` has all but its source and its taps. */
static void vertical_pass(lw_strip *strip, size_t y, enum lw_blend_id kernel, lw_blend *to)
{
    const lw_resize *job = strip->job;
    const lw_resize_ring *ring = &job->separable.ring;
    if (ring->size) {
        const size_t first = lw_max(strip->prepared, ring->lows[y]);
        const size_t needed = ring->highs[y + to->outputs - 1];
        if (first < needed) {
            /* Filters share their tables' loads between two rows. */
            strip->prepared =
                lw_min(needed + ((needed - first) % 2), lw_min(ring->row_count, ring->lows[y] + ring->size));
            prepare(strip, first, strip->prepared);
        }
        to->src = strip->work->scratch + ring->at;
        to->src_pitch = (ptrdiff_t)ring->pitch;
    } else {
        to->src = lw_view_locate(strip->work, &job->source, strip->origin);
        to->src_pitch = job->rows.stride;
        to->is_cold = true;
    }
    to->taps = job->rows.taps;
    to->taps.starts += y;
    blend(strip, kernel, to);
}

/* Ends with the horizontal pass, if there is one, over the rows at `to->src`, which are of `type`. */
static void finish_horizontally(const lw_strip *strip, enum lw_blend_id kernel, lw_blend *to, enum lw_type type)
{
    const lw_resize *job = strip->job;
    if (job->columns.taps.starts) {
        lw_blend row = pixel_blend(strip, type, strip->type);
        row.epilogue = to->epilogue;
        row.epilogue.addend_pitch = row.dst_pitch;
        for (ptrdiff_t r = 0; r < (ptrdiff_t)to->outputs; r++) {
            row.dst = to->dst + (r * to->dst_pitch);
            row.src = to->src + (r * to->src_pitch);
            if (to->epilogue.addend)
                row.epilogue.addend = to->epilogue.addend + (r * to->epilogue.addend_pitch);
            blend(strip, kernel, &row);
        }
        return;
    }
    if (strip->windows.offsets) {
        const char *src[LW_RESIZE_MAX_ROWS];
        char *dst[LW_RESIZE_MAX_ROWS];
        char *filtered = strip->work->scratch + job->separable.filtered_at;
        for (size_t r = 0; r < to->outputs; r++) {
            src[r] = to->src + ((ptrdiff_t)r * to->src_pitch);
            dst[r] = filtered + (r * job->separable.filtered_pitch);
        }
        filter(strip, dst, src, to->outputs, to->src_pitch * 2);
        to->src = filtered;
        to->src_pitch = (ptrdiff_t)job->separable.filtered_pitch;
    }
    to->taps = job->separable.identity;
    blend(strip, kernel, to);
}

void lw_resize_separable_band(lw_strip *strip, const lw_band *band)
{
    const lw_resize *job = strip->job;
    const enum lw_blend_id kernel = band->epilogue.scales ? job->separable.affine_blend : job->separable.last_blend;
    lw_blend last = {.dst = band->dst, .dst_pitch = band->pitch, .outputs = band->rows, .epilogue = band->epilogue};
    last.n = strip->pixels * job->columns.pixel;
    if (!job->separable.ends_horizontally) {
        vertical_pass(strip, band->y, kernel, &last);
        return;
    }
    if (job->rows.taps.indices) {
        lw_blend first = {
            .dst = strip->work->scratch + job->separable.blended_at, .outputs = band->rows, .n = job->columns.span};
        last.src = first.dst;
        last.src_pitch = first.dst_pitch = (ptrdiff_t)job->separable.blended_pitch;
        vertical_pass(strip, band->y, job->separable.first_blend, &first);
    } else if (job->separable.is_staged) {
        stage_rows(strip, band->y, band->rows, strip->work->scratch + job->separable.staged_at);
        last.src = strip->work->scratch + job->separable.staged_at;
        last.src_pitch = staged_pitch(job);
    } else {
        last.src = lw_view_locate(strip->work, &job->source, strip->origin + (band->y * job->rows.step));
        last.src_pitch = job->rows.stride;
    }
    finish_horizontally(strip, kernel, &last, job->rows.taps.indices ? LW_F32 : job->separable.row_type);
}
