/* A band of a resize that only moves values. */
#include "drivers/resize/strips.h"

void lw_resize_nearest_band(const lw_strip *strip, size_t y, const lw_blend *to)
{
    const lw_work *work = strip->work;
    const lw_resize *job = strip->job;
    const int32_t *indices = job->rows.taps.indices;
    const int shift = lw_type_shift(job->row_type);
    size_t origin = strip->origin;
    for (int a = 0; a < job->outer_count; a++)
        origin += job->outer[a].taps.indices[strip->outer[a]] * job->outer[a].step;

    const char *src[LW_RESIZE_MAX_ROWS];
    char *dst[LW_RESIZE_MAX_ROWS];
    const char *top = lw_view_locate(work, &job->source, origin);
    for (size_t r = 0; r < to->outputs; r++) {
        const size_t row = indices ? (size_t)indices[y + r] : y + r;
        dst[r] = to->dst + ((ptrdiff_t)r * to->dst_pitch);
        if (!job->is_staged) {
            src[r] = top + ((ptrdiff_t)row * job->rows.stride);
        } else if (r && indices && indices[y + r] == indices[y + r - 1]) {
            src[r] = src[r - 1];
        } else {
            char *buffer = work->scratch + job->staged_at + ((r * job->along.span) << shift);
            lw_view_gather(work, &job->source, job->row_type, origin + (row * job->rows.step), strip->span, buffer);
            src[r] = buffer;
        }
    }

    if (job->along.method == LW_ALONG_FILTER) {
        /* Two of the kernels count bytes or pixels, not elements. */
        const size_t n = job->along.kernel == LW_PICK_SHUFFLE  ? to->n << shift
                         : job->along.kernel == LW_PICK_PIXELS ? strip->pixels
                                                               : to->n;
        work->kernels->resize.filter[job->along.kernel](&(lw_filter){dst, src, to->outputs, n, strip->windows, 0});
        return;
    }
    for (size_t r = 0; r < to->outputs; r++)
        work->kernels->copy_rows(&(lw_block){.dst = dst[r], .src = src[r], .rows = 1, .columns = to->n << shift});
}
