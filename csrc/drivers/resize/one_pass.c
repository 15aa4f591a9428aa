/* A band of a resize with up to two taps each way, which kernels make straight from the source. */
#include "drivers/resize/strips.h"

void lw_resize_cells_band(const lw_strip *strip, size_t y, const lw_blend *to)
{
    const lw_resize *job = strip->job;
    const lw_taps *taps = &job->rows.taps;
    const char *top = lw_view_locate(strip->work, &job->source, strip->origin);
    lw_cells cells = {.pixels = strip->pixels, .n = job->along.pixel, .taps = job->along.taps, .relu = to->relu};
    cells.taps.starts += strip->x;
    for (size_t done = 0; done < to->outputs; done += cells.rows) {
        const int32_t *starts = taps->starts + y + done;
        const int32_t *indices = taps->indices + starts[0];
        const int32_t count = starts[1] - starts[0];
        const bool is_shared = done + 1 < to->outputs && starts[2] - starts[1] == count && indices[count] == indices[0];
        cells.source_rows = (size_t)count;
        cells.rows = is_shared ? 2 : 1;
        for (size_t r = 0; r < cells.rows; r++) {
            cells.dst[r] = to->dst + ((ptrdiff_t)(done + r) * to->dst_pitch);
            cells.addend[r] = to->addend ? to->addend + ((ptrdiff_t)(done + r) * to->addend_pitch) : NULL;
            for (int32_t s = 0; s < count; s++) {
                cells.src[s] = top + (indices[s] * job->rows.stride);
                cells.row_weights[r][s] = ((const float *)taps->weights)[starts[r] + s];
            }
        }
        strip->work->kernels->resize.cells[strip->ending.kernel](&cells);
    }
}

void lw_resize_corners_band(const lw_strip *strip, size_t y, const lw_blend *to)
{
    const lw_resize *job = strip->job;
    const lw_taps *taps = &job->rows.taps;
    const char *top = lw_view_locate(strip->work, &job->source, strip->origin);
    lw_corners row = {.dst = to->dst, .plane_pitch = to->plane_pitch, .pixels = strip->pixels};
    row.channels = job->along.pixel;
    row.tables = strip->windows;
    for (size_t c = 0; c < row.channels; c++) {
        row.scales[c] = (to->affine ? to->affine->scales[c] : 1) / (1 << LW_ROW_BITS);
        row.shifts[c] = to->affine ? to->affine->shifts[c] : 0;
    }
    for (size_t r = 0; r < to->outputs; r++, row.dst += to->dst_pitch) {
        const int32_t last = taps->starts[y + r + 1] - 1;
        row.rows[0] = top + (taps->indices[taps->starts[y + r]] * job->rows.stride);
        row.rows[1] = top + (taps->indices[last] * job->rows.stride);
        row.lower_weight = ((const int16_t *)taps->weights)[last];
        strip->work->kernels->resize.corners[strip->ending.kernel](&row);
    }
}
