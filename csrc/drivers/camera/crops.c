/* Resamples boxes of an image: walks through the strips and rows of each, and fills what is not drawn. */
#include "drivers/camera/strip.h"

static void draw_row(lw_crop_strip *strip, const lw_axis *axis, size_t y, ptrdiff_t at)
{
    const lw_crops *job = strip->job;
    float *weights = (float *)(strip->work->scratch + job->row_taps_at);
    lw_window rows[2] = {lw_window_of(axis, y, weights)};
    if (job->image.is_yuv)
        rows[1] = lw_halved(rows[0], weights + job->longest);
    if (strip->paired_count && rows[0].count <= 2)
        lw_draw_pairs(strip, rows, at);
    else if (lw_drawn_type(strip->work) == LW_I32)
        lw_pick_integers(strip, rows, at);
    else
        lw_draw_in_two_passes(strip, rows, at);
    if (job->image.is_yuv)
        lw_paint_colors(strip->painter, at, strip->n);
}

LW_INLINE size_t clamped(size_t value, size_t low, size_t high)
{
    return lw_min(lw_max(value, low), high);
}

/* The patch is as wide as a strip, and as tall as the thread's share of the item. */
static void draw_strip(lw_painter *painter, const lw_axis *axes, lw_patch whole)
{
    const lw_work *work = painter->work;
    const lw_crops *job = work->parameters;
    const lw_axis *rows = &axes[LW_ROWS];
    const size_t left = clamped(axes[LW_COLUMNS].begin, whole.x, whole.x + whole.n) - whole.x;
    const size_t right = clamped(axes[LW_COLUMNS].end, whole.x, whole.x + whole.n) - whole.x;
    lw_crop_strip strip = {.work = work,
                           .job = job,
                           .painter = painter,
                           .item = whole.item,
                           .n = right - left,
                           .row_taps = lw_most_taps(rows),
                           .rows_apart = lw_pixels_apart(rows)};
    if (strip.n) {
        strip.columns =
            lw_build_columns(work, &job->room, &axes[LW_COLUMNS], whole.x + left, strip.n, job->image.is_yuv);
        lw_prepare_pairs(&strip);
    }
    for (lw_patch band = whole; band.y < whole.y + whole.rows; band.y += band.rows) {
        band.rows = lw_min(whole.y + whole.rows - band.y, painter->is_direct ? whole.rows : job->canvas.band);
        lw_begin_patch(painter, band);
        ptrdiff_t at = 0;
        for (size_t y = band.y; y < band.y + band.rows; y++, at += painter->row) {
            const bool is_drawn = strip.n && y >= rows->begin && y < rows->end;
            if (left || !is_drawn)
                lw_paint_fill(painter, at, is_drawn ? left : band.n);
            if (is_drawn)
                draw_row(&strip, rows, y, at + (ptrdiff_t)left);
            if (is_drawn && right < band.n)
                lw_paint_fill(painter, at + (ptrdiff_t)right, band.n - right);
        }
        lw_end_patch(painter, band);
    }
}

static void place_item(const lw_work *work, size_t item, lw_axis *axes)
{
    const lw_crops *job = work->parameters;
    size_t lengths[2];
    lw_measure(work, &job->image, lengths);
    if (job->tables[LW_ROWS].taps) {
        axes[LW_ROWS] = lw_axis_of_table(&job->tables[LW_ROWS], lengths[LW_ROWS]);
        axes[LW_COLUMNS] = lw_axis_of_table(&job->tables[LW_COLUMNS], lengths[LW_COLUMNS]);
        return;
    }
    double box[] = {0, 0, (double)lengths[LW_COLUMNS], (double)lengths[LW_ROWS]};
    if (job->boxes.rank)
        lw_read_box(work, &job->boxes, item, box);
    lw_place_box(job, box, lengths, axes);
}

void lw_drive_crops(const lw_work *work, size_t begin, size_t end)
{
    const lw_crops *job = work->parameters;
    const lw_canvas *canvas = &job->canvas;
    lw_painter painter = lw_painter_for(work, canvas, &job->image);
    for (size_t unit = begin; unit < end;) {
        lw_patch patch = {.item = unit / canvas->height, .y = unit % canvas->height};
        patch.rows = lw_min(canvas->height - patch.y, end - unit);
        lw_axis axes[2];
        place_item(work, patch.item, axes);
        const size_t blocks = job->room.capacity / lw_most_taps(&axes[LW_COLUMNS]) / LW_OUTPUT_BLOCK;
        for (; patch.x < canvas->width; patch.x += patch.n) {
            patch.n = lw_min(lw_min(canvas->strip, blocks * LW_OUTPUT_BLOCK), canvas->width - patch.x);
            draw_strip(&painter, axes, patch);
        }
        unit += patch.rows;
    }
}
