#include "drivers/camera/canvas.h"

#include "drivers/resize/strips.h"

/* Returns false, for the chain to run instead, if the operands are extreme. */
static bool fold_post_ops(const lw_work *work, size_t channels, lw_scaling_of_channels *ending, float *fills)
{
    lw_affine_table table;
    if (!lw_resize_fold(work, channels, &table))
        return false;
    for (size_t c = 0; c < channels; c++) {
        ending->scales[c] = table.scales[c];
        ending->biases[c] = table.biases[c];
        fills[c] = (fills[c] * table.scales[c]) + table.biases[c];
    }
    return true;
}

lw_painter lw_painter_for(const lw_work *work, const lw_canvas *canvas, const lw_image *image)
{
    float *fills = (float *)(work->scratch + canvas->fill_at);
    if (canvas->fill.rank)
        lw_view_gather(work, &canvas->fill, lw_drawn_type(work), 0, canvas->channels, fills);
    else
        memset(fills, 0, canvas->channels * sizeof(float));
    lw_painter painter = {
        .work = work, .canvas = canvas, .image = image, .ending = {.scales = {1, 1, 1, 1}}, .fills = fills};
    painter.is_direct = work->epilogue->affine_count ? fold_post_ops(work, canvas->channels, &painter.ending, fills)
                                                     : canvas->may_be_direct;
    const lw_yuv_matrix *m = &image->matrix;
    painter.read =
        image->is_yuv ? (lw_scaling_of_channels){{1, m->scale, 1}, {-128, -m->floor * m->scale, -128}} : painter.ending;
    return painter;
}

/* The patch's first pixel, if `plane` planes come before its own. */
static size_t pixel_of(const lw_canvas *canvas, lw_patch patch, size_t plane)
{
    return (((plane * canvas->height) + patch.y) * canvas->width) + patch.x;
}

void lw_begin_patch(lw_painter *painter, lw_patch patch)
{
    const lw_work *work = painter->work;
    const lw_canvas *canvas = painter->canvas;
    if (painter->is_direct) {
        painter->corner =
            (float *)lw_view_locate(work, &work->chain->result, pixel_of(canvas, patch, patch.item * canvas->channels));
        painter->row = canvas->result_row;
        painter->plane = canvas->result_plane;
    } else {
        painter->corner = (float *)(work->scratch + canvas->planes_at);
        painter->row = (ptrdiff_t)patch.n;
        painter->plane = (ptrdiff_t)canvas->plane_pitch;
    }
}

/* A pixel has `elements` in the stage's numbering. */
static void run_chain(const lw_painter *painter, lw_patch patch, const void *data, size_t plane, size_t elements)
{
    lw_chain_run_rows(painter->work, (lw_produced){.data = data,
                                                   .pitch = (ptrdiff_t)(patch.n * elements * sizeof(float)),
                                                   .start = pixel_of(painter->canvas, patch, plane) * elements,
                                                   .step = painter->canvas->width * elements,
                                                   .rows = patch.rows,
                                                   .n = patch.n * elements});
}

static void end_as_bytes(const lw_painter *painter, lw_patch patch)
{
    const lw_work *work = painter->work;
    const lw_canvas *canvas = painter->canvas;
    const bool are_whole_rows = patch.n == canvas->width;
    const size_t n = are_whole_rows ? patch.rows * patch.n : patch.n;
    for (size_t row = 0; row < (are_whole_rows ? 1 : patch.rows); row++) {
        const size_t start = (pixel_of(canvas, patch, patch.item) + (row * canvas->width)) * canvas->channels;
        uint8_t *direct = lw_chain_direct(work, start, n * canvas->channels);
        uint8_t *dst = direct ? direct : (uint8_t *)work->scratch + canvas->pixels_at;
        work->kernels->camera.to_pixels(dst, painter->corner + (row * patch.n), canvas->plane_pitch, canvas->channels,
                                        n);
        if (!direct)
            lw_chain_run(work, dst, start, n * canvas->channels);
    }
}

void lw_end_patch(const lw_painter *painter, lw_patch patch)
{
    const lw_canvas *canvas = painter->canvas;
    if (painter->is_direct)
        return;
    if (!canvas->has_channels_last) {
        for (size_t c = 0; c < canvas->channels; c++)
            run_chain(painter, patch, lw_plane_at(painter, c, 0), (patch.item * canvas->channels) + c, 1);
        return;
    }
    if (canvas->makes_bytes) {
        end_as_bytes(painter, patch);
        return;
    }
    const lw_block block = {.dst = painter->work->scratch + canvas->pixels_at,
                            .src = (const char *)painter->corner,
                            .rows = patch.rows * patch.n,
                            .columns = canvas->channels,
                            .dst_row = (ptrdiff_t)(canvas->channels * sizeof(float)),
                            .dst_column = sizeof(float),
                            .src_row = sizeof(float),
                            .src_column = painter->plane * (ptrdiff_t)sizeof(float)};
    lw_move_block(painter->work->kernels, block, 2, false, false);
    run_chain(painter, patch, block.dst, patch.item, canvas->channels);
}

void lw_paint_colors(const lw_painter *painter, ptrdiff_t at, size_t n)
{
    const lw_lanes lanes = lw_lanes_at(painter, &painter->ending, (const int32_t[]){0, 1, 2, -1}, at);
    painter->work->kernels->camera.to_colors(&lanes, n, &painter->image->matrix);
}

void lw_paint_fill(const lw_painter *painter, ptrdiff_t at, size_t n)
{
    const lw_block block = {.dst = (char *)lw_plane_at(painter, 0, at),
                            .src = (const char *)painter->fills,
                            .rows = painter->canvas->channels,
                            .columns = n,
                            .dst_row = painter->plane * (ptrdiff_t)sizeof(float),
                            .dst_column = sizeof(float),
                            .src_row = sizeof(float)};
    lw_move_block(painter->work->kernels, block, 2, false, false);
}
