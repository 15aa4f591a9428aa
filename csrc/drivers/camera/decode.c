/* A YUV frame at full size. */
#include "drivers/driver.h"

#include <math.h>

static int16_t fixed(float value, int bits)
{
    return (int16_t)lrintf(ldexpf(value, bits));
}

static lw_yuv_row kernel_arguments(const lw_decode *job)
{
    const lw_yuv_matrix *m = &job->matrix;
    lw_yuv_row row = {.packing = job->packing,
                      .is_swapped = job->is_swapped,
                      .floor = (uint8_t)m->floor,
                      .scale = fixed(m->scale, 14)};
    row.own[job->is_swapped] = fixed(m->own_first, 13);
    row.own[!job->is_swapped] = fixed(m->own_last, 13);
    row.green[job->is_swapped] = fixed(m->green_first, 13);
    row.green[!job->is_swapped] = fixed(m->green_last, 13);
    return row;
}

/* The scratch has room for a strip's colours, and after them for two bytes a pixel of each plane. */
static void find_rows(const lw_work *work, size_t y, size_t x, lw_yuv_row *row)
{
    const lw_decode *job = work->parameters;
    for (size_t p = 0; p < 3 && job->planes[p].rank; p++) {
        const size_t bytes = lw_yuv_pair_bytes(job->packing, p);
        const size_t start = (((p ? y / 2 : y) * job->width) + x) / 2 * bytes;
        char *staged = work->scratch + ((3 + (2 * p)) * LW_DECODE_STRIP);
        row->rows[p] = lw_view_read(work, &job->planes[p], LW_U8, start, row->n / 2 * bytes, staged);
    }
}

static void decode_as_pixels(const lw_work *work, lw_yuv_row *row, size_t pixel)
{
    uint8_t *direct = lw_chain_direct(work, 3 * pixel, 3 * row->n);
    row->dst = direct ? direct : (uint8_t *)work->scratch;
    work->kernels->camera.decode(row);
    if (!direct)
        lw_chain_run(work, row->dst, 3 * pixel, 3 * row->n);
}

static void decode_as_planes(const lw_work *work, lw_yuv_row *row, size_t pixel)
{
    const lw_decode *job = work->parameters;
    const size_t plane = job->height * job->width;
    uint8_t *direct = lw_chain_direct(work, pixel, row->n);
    row->dst = direct ? direct : (uint8_t *)work->scratch;
    row->plane_pitch =
        direct ? (uint8_t *)lw_view_locate(work, &work->chain->result, plane + pixel) - direct : LW_DECODE_STRIP;
    work->kernels->camera.decode(row);
    for (size_t c = 0; c < 3 && !direct; c++)
        lw_chain_run(work, row->dst + (c * LW_DECODE_STRIP), (c * plane) + pixel, row->n);
}

void lw_drive_decode(const lw_work *work, size_t begin, size_t end)
{
    const lw_decode *job = work->parameters;
    lw_yuv_row row = kernel_arguments(job);
    for (size_t y = begin; y < end; y++) {
        for (size_t x = 0; x < job->width; x += row.n) {
            row.n = lw_min(job->width - x, LW_DECODE_STRIP);
            find_rows(work, y, x, &row);
            (job->has_channels_last ? decode_as_pixels : decode_as_planes)(work, &row, (y * job->width) + x);
        }
    }
}
