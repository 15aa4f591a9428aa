/* A band of a resize that only moves values. */
#include "drivers/resize/strips.h"

void lw_resize_nearest_band(lw_strip *strip, const lw_band *band)
{
    const lw_work *work = strip->work;
    const lw_resize *job = strip->job;
    const int32_t *indices = job->rows.taps.indices;
    const int shift = lw_type_shift(strip->type);
    size_t origin = strip->origin;
    for (size_t a = 0; a < job->outer_count; a++)
        origin += job->outer[a].taps.indices[strip->outer[a]] * job->outer[a].step;

    const char *src[LW_RESIZE_MAX_ROWS];
    char *dst[LW_RESIZE_MAX_ROWS];
    const char *top = lw_view_locate(work, &job->source, origin);
    for (size_t r = 0, y = band->y; r < band->rows; r++, y++) {
        const size_t row = indices ? (size_t)indices[y] : y;
        dst[r] = band->dst + ((ptrdiff_t)r * band->pitch);
        if (!job->nearest.is_staged) {
            src[r] = top + ((ptrdiff_t)row * job->rows.stride);
        } else if (r && indices && indices[y] == indices[y - 1]) {
            src[r] = src[r - 1];
        } else {
            char *buffer = work->scratch + job->nearest.staged_at + ((r * job->columns.span) << shift);
            lw_view_gather(work, &job->source, strip->type, origin + (row * job->rows.step), strip->span, buffer);
            src[r] = buffer;
        }
    }

    const size_t n = strip->pixels * job->columns.pixel;
    if (strip->windows.offsets) {
        const enum lw_filter_id pick = job->nearest.pick;
        /* Two of the kernels count bytes or pixels, not elements. */
        const size_t count = pick == LW_PICK_SHUFFLE ? n << shift : pick == LW_PICK_PIXELS ? strip->pixels : n;
        work->kernels->resize.filter[pick](&(lw_filter){dst, src, band->rows, count, strip->windows, 0});
        return;
    }
    for (size_t r = 0; r < band->rows; r++)
        work->kernels->copy_rows(&(lw_block){.dst = dst[r], .src = src[r], .rows = 1, .columns = n << shift});
}
