/* A band of a resize with up to two taps on each axis, which kernels make straight from the source. */
#include "drivers/resize/strips.h"

void lw_resize_channels_band(lw_strip *strip, const lw_band *band)
{
    const lw_resize *job = strip->job;
    const lw_taps *taps = &job->rows.taps;
    const char *top = lw_view_locate(strip->work, &job->source, strip->origin);
    lw_channels rows = {.pixels = strip->pixels, .n = job->columns.pixel, .taps = job->columns.taps};
    rows.epilogue = band->epilogue;
    rows.taps.starts += strip->x;
    for (size_t done = 0; done < band->rows; done += rows.rows) {
        const int32_t *starts = taps->starts + band->y + done;
        const int32_t *indices = taps->indices + starts[0];
        const int32_t count = starts[1] - starts[0];
        const bool is_shared = done + 1 < band->rows && starts[2] - starts[1] == count && indices[count] == indices[0];
        if (band->epilogue.addend)
            rows.epilogue.addend = band->epilogue.addend + ((ptrdiff_t)done * band->epilogue.addend_pitch);
        rows.source_rows = (size_t)count;
        rows.rows = is_shared ? 2 : 1;
        for (size_t r = 0; r < rows.rows; r++) {
            rows.dst[r] = band->dst + ((ptrdiff_t)(done + r) * band->pitch);
            for (int32_t s = 0; s < count; s++) {
                rows.src[s] = top + (indices[s] * job->rows.stride);
                rows.row_weights[r][s] = ((const float *)taps->weights)[starts[r] + s];
            }
        }
        strip->work->kernels->resize.channels[strip->type](&rows);
    }
}

void lw_resize_color_band(lw_strip *strip, const lw_band *band)
{
    const lw_resize *job = strip->job;
    const lw_taps *taps = &job->rows.taps;
    const char *top = lw_view_locate(strip->work, &job->source, strip->origin);
    lw_color row = {.dst = band->dst,
                    .plane_pitch = band->plane_pitch,
                    .pixels = strip->pixels,
                    .channels = job->columns.pixel,
                    .tables = strip->windows,
                    .epilogue = band->epilogue};
    for (size_t y = band->y; y < band->y + band->rows; y++, row.dst += band->pitch) {
        const int32_t last = taps->starts[y + 1] - 1;
        row.rows[0] = top + (taps->indices[taps->starts[y]] * job->rows.stride);
        row.rows[1] = top + (taps->indices[last] * job->rows.stride);
        row.lower_weight = ((const int16_t *)taps->weights)[last];
        strip->work->kernels->resize.color[strip->type](&row);
    }
}
