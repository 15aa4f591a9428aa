/* Walks through the strips and bands of a resize, and hands each band on to the result. */
#include "drivers/resize/strips.h"

/* `start` numbers the band's first element, and `row` elements lie between its rows. */
static void run_rows(const lw_work *work, const char *tile, size_t start, size_t row, size_t rows, size_t n)
{
    if (n == row) {
        lw_chain_run(work, tile, start, rows * n);
        return;
    }
    for (size_t r = 0; r < rows; r++)
        lw_chain_run(work, tile + ((r * n) << lw_type_shift(work->chain->produced_type)), start + (r * row), n);
}

/* Deinterleaves before the post-ops, whose per-channel operands are then scalars. */
static void run_planes(const lw_strip *strip, size_t start, size_t rows)
{
    const lw_work *work = strip->work;
    const lw_resize *job = strip->job;
    const int shift = lw_type_shift(strip->ending.type);
    const ptrdiff_t row_bytes = (ptrdiff_t)(strip->pixels << shift);
    lw_block block = {
        .dst = work->scratch + job->planes_at,
        .src = work->scratch + job->tile_at,
        .rows = job->along.pixel,
        .columns = rows * strip->pixels,
        .dst_row = (ptrdiff_t)rows * row_bytes,
        .dst_column = (ptrdiff_t)1 << shift,
        .src_row = (ptrdiff_t)1 << shift,
        .src_column = (ptrdiff_t)(job->along.pixel << shift),
    };
    if (strip->ending.outlet == LW_OUTLET_PLANES) {
        const size_t together = job->result_pitch == row_bytes ? rows : 1;
        char *top = lw_view_locate(work, &work->chain->result, start);
        block.dst_row = job->channel_pitch;
        block.columns = together * strip->pixels;
        for (size_t r = 0; r < rows; r += together, block.src += block.columns * block.src_column) {
            block.dst = top + ((ptrdiff_t)r * job->result_pitch);
            work->kernels->transpose[shift](&block);
        }
        return;
    }
    if (job->along.method != LW_ALONG_CORNERS)
        work->kernels->transpose[shift](&block);
    const size_t plane = job->outer_size * job->rows.size * job->along.width;
    for (size_t c = 0; c < block.rows; c++)
        run_rows(work, block.dst + (c * block.dst_row), start + (c * plane), job->along.width, rows, strip->pixels);
}

static void run_strip(lw_strip *strip, size_t plane, size_t outer, size_t y, size_t end)
{
    const lw_work *work = strip->work;
    const lw_resize *job = strip->job;
    const int outlet = strip->ending.outlet;
    const bool is_planar = outlet == LW_OUTLET_PLANES || outlet == LW_OUTLET_PLANES_CHAIN;
    const bool writes_planes = is_planar && job->along.method == LW_ALONG_CORNERS;
    const size_t pixel = job->along.pixel;
    const size_t width = job->along.width;
    const size_t top = (((plane * (is_planar ? pixel : 1)) * job->outer_size) + outer) * job->rows.size;
    lw_blend to = {.n = strip->pixels * pixel, .relu = job->has_relu, .affine = strip->affine};
    for (; y < end; y += to.outputs) {
        to.outputs = lw_min(job->band, end - y);
        const size_t first_pixel = ((top + y) * width) + strip->x;
        if (outlet == LW_OUTLET_RESULT) {
            to.dst = lw_view_locate(work, &work->chain->result, first_pixel * pixel);
            to.dst_pitch = job->result_pitch;
            to.addend = job->has_addend ? lw_view_locate(work, &job->addend, first_pixel * pixel) : NULL;
            to.addend_pitch = job->addend_pitch;
        } else if (writes_planes && outlet == LW_OUTLET_PLANES) {
            to.dst = lw_view_locate(work, &work->chain->result, first_pixel);
            to.dst_pitch = job->result_pitch;
            to.plane_pitch = job->channel_pitch;
        } else if (writes_planes) {
            to.dst = work->scratch + job->planes_at;
            to.dst_pitch = (ptrdiff_t)(strip->pixels << lw_type_shift(strip->ending.type));
            to.plane_pitch = (ptrdiff_t)to.outputs * to.dst_pitch;
        } else {
            to.dst = work->scratch + job->tile_at;
            to.dst_pitch = (ptrdiff_t)(to.n << lw_type_shift(strip->ending.type));
        }

        if (job->is_nearest)
            lw_resize_nearest_band(strip, y, &to);
        else if (job->along.method == LW_ALONG_CELLS)
            lw_resize_cells_band(strip, y, &to);
        else if (job->along.method == LW_ALONG_CORNERS)
            lw_resize_corners_band(strip, y, &to);
        else
            lw_resize_filter_band(strip, y, &to);

        if (is_planar && !(writes_planes && outlet == LW_OUTLET_PLANES))
            run_planes(strip, first_pixel, to.outputs);
        else if (outlet == LW_OUTLET_CHAIN)
            run_rows(work, to.dst, first_pixel * pixel, width * pixel, to.outputs, to.n);
    }
}

static lw_filter_tables windows_of(const lw_resize_row *along, size_t strip)
{
    lw_filter_tables windows = along->windows;
    if (windows.offsets)
        windows.offsets += strip * along->offset_count;
    if (windows.picks)
        windows.picks += strip * along->pick_count;
    if (windows.weights)
        windows.weights = (const char *)windows.weights + (strip * along->weight_bytes);
    return windows;
}

void lw_drive_resize(const lw_work *work, size_t begin, size_t end)
{
    const lw_resize *job = work->parameters;
    const lw_resize_row *along = &job->along;
    const size_t height = job->rows.size;
    const size_t strips = (along->width + along->strip - 1) / along->strip;
    size_t y = begin % height;
    size_t index = begin / height % strips;
    size_t outer = begin / height / strips % job->outer_size;
    size_t plane = begin / height / strips / job->outer_size;

    lw_affine_table affine;
    const bool is_folded = job->affine.count && lw_resize_fold(work, job, &affine);
    lw_strip strip = {.work = work, .job = job, .ending = is_folded ? job->affine.ending : job->ending};
    strip.affine = is_folded ? &affine : NULL;
    for (size_t left = end - begin; left; y = 0) {
        strip.x = index * along->strip;
        strip.pixels = lw_min(along->strip, along->width - strip.x);
        strip.span = along->method == LW_ALONG_NOTHING ? strip.pixels * along->pixel : along->span;
        strip.origin = (plane * job->plane_step) + (size_t)along->begins[index];
        strip.windows = windows_of(along, index);
        strip.prepared = 0;
        for (size_t a = job->outer_count, rest = outer; a--; rest /= job->outer[a].size)
            strip.outer[a] = rest % job->outer[a].size;

        const size_t rows = lw_min(height - y, left);
        run_strip(&strip, plane, outer, y, y + rows);
        left -= rows;
        if (++index < strips)
            continue;
        index = 0;
        if (++outer == job->outer_size) {
            outer = 0;
            plane++;
        }
    }
}
