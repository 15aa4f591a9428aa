/* Walks through the strips and bands of a resize, and hands each band on to the result. */
#include "drivers/resize/strips.h"

static lw_band_maker *const BAND_MAKERS[] = {
    [LW_RESIZE_ONE_PASS_CHANNELS] = lw_resize_channels_band,
    [LW_RESIZE_ONE_PASS_COLOR] = lw_resize_color_band,
    [LW_RESIZE_NEAREST] = lw_resize_nearest_band,
    [LW_RESIZE_SEPARABLE] = lw_resize_separable_band,
};

/* Points a band at the result's element `start`, or else at the tile or the planes in the scratch. */
static void place(const lw_strip *strip, lw_band *band, size_t start, bool as_planes)
{
    const lw_work *work = strip->work;
    const lw_resize *job = strip->job;
    if (strip->is_direct && as_planes == job->is_planar) {
        band->dst = lw_view_locate(work, &work->chain->result, start);
        band->pitch = job->result_pitch;
        band->plane_pitch = job->channel_pitch;
        if (work->epilogue->addend.rank)
            band->epilogue.addend = lw_view_locate(work, &work->epilogue->addend, start);
        return;
    }
    band->dst = work->scratch + (as_planes ? job->planes_at : job->tile_at);
    band->pitch = (ptrdiff_t)((strip->pixels * (as_planes ? 1 : job->columns.pixel)) << lw_type_shift(strip->type));
    band->plane_pitch = (ptrdiff_t)band->rows * band->pitch;
}

/* Moves a band from its tile into planes. Post-ops come after that, when their per-channel operands are scalars. */
static void deinterleave(const lw_strip *strip, lw_band *band, size_t start)
{
    const int shift = lw_type_shift(strip->type);
    const size_t pixel = strip->job->columns.pixel;
    const char *tile = band->dst;
    const ptrdiff_t tile_pitch = band->pitch;
    place(strip, band, start, true);
    const size_t together = band->pitch == (ptrdiff_t)(strip->pixels << shift) ? band->rows : 1;
    for (size_t r = 0; r < band->rows; r += together)
        strip->work->kernels->transpose[shift](&(lw_block){
            .dst = band->dst + ((ptrdiff_t)r * band->pitch),
            .src = tile + ((ptrdiff_t)r * tile_pitch),
            .rows = pixel,
            .columns = together * strip->pixels,
            .dst_row = band->plane_pitch,
            .dst_column = (ptrdiff_t)1 << shift,
            .src_row = (ptrdiff_t)1 << shift,
            .src_column = (ptrdiff_t)(pixel << shift),
        });
}

static void run_strip(lw_strip *strip, lw_band *band, size_t plane, size_t outer, size_t end)
{
    const lw_resize *job = strip->job;
    const bool writes_planes = job->is_planar && job->algorithm == LW_RESIZE_ONE_PASS_COLOR;
    /* The result has a pixel's elements in as many planes, or side by side. */
    const size_t planes = job->is_planar ? job->columns.pixel : 1;
    const size_t pixel = job->is_planar ? 1 : job->columns.pixel;
    const size_t row = job->columns.width * pixel;
    const size_t top = ((plane * planes * job->outer_size) + outer) * job->rows.size;
    for (; band->y < end; band->y += band->rows) {
        const size_t start = ((top + band->y) * row) + (strip->x * pixel);
        band->rows = lw_min(job->band, end - band->y);
        place(strip, band, start, writes_planes);
        BAND_MAKERS[job->algorithm](strip, band);
        if (job->is_planar && !writes_planes)
            deinterleave(strip, band, start);
        for (size_t c = 0; c < planes && !strip->is_direct; c++)
            lw_chain_run_rows(strip->work, (lw_produced){.data = band->dst + ((ptrdiff_t)c * band->plane_pitch),
                                                         .pitch = band->pitch,
                                                         .start = start + (c * job->outer_size * job->rows.size * row),
                                                         .step = row,
                                                         .rows = band->rows,
                                                         .n = strip->pixels * pixel});
    }
}

static lw_filter_tables windows_of(const lw_strip_tables *tables, size_t strip)
{
    lw_filter_tables windows = tables->first;
    if (windows.offsets)
        windows.offsets += strip * tables->offset_count;
    if (windows.picks)
        windows.picks += strip * tables->pick_count;
    if (windows.weights)
        windows.weights = (const char *)windows.weights + (strip * tables->weight_bytes);
    return windows;
}

void lw_drive_resize(const lw_work *work, size_t begin, size_t end)
{
    const lw_resize *job = work->parameters;
    const lw_resize_columns *columns = &job->columns;
    const size_t height = job->rows.size;
    const size_t strips = (columns->width + columns->strip - 1) / columns->strip;
    size_t y = begin % height;
    size_t index = begin / height % strips;
    size_t outer = begin / height / strips % job->outer_size;
    size_t plane = begin / height / strips / job->outer_size;

    lw_strip strip = {.work = work, .job = job, .is_direct = job->is_direct};
    lw_band band = {.epilogue = lw_epilogue_begin(work)};
    band.epilogue.addend_pitch = job->addend_pitch;
    lw_affine_table affine;
    if (work->epilogue->affine_count && lw_resize_fold(work, columns->pixel, &affine)) {
        band.epilogue.scales = affine.scales;
        band.epilogue.biases = affine.biases;
        strip.is_direct = true;
    }
    strip.type = strip.is_direct ? work->chain->result.type : work->chain->produced_type;
    const bool resamples_columns = columns->taps.starts || columns->tables.first.offsets;
    for (size_t left = end - begin; left; y = 0) {
        strip.x = index * columns->strip;
        strip.pixels = lw_min(columns->strip, columns->width - strip.x);
        strip.span = resamples_columns ? columns->span : strip.pixels * columns->pixel;
        strip.origin = (plane * job->plane_step) + (size_t)columns->begins[index];
        strip.windows = windows_of(&columns->tables, index);
        strip.prepared = 0;
        for (size_t a = job->outer_count, rest = outer; a--; rest /= job->outer[a].size)
            strip.outer[a] = rest % job->outer[a].size;

        const size_t rows = lw_min(height - y, left);
        band.y = y;
        run_strip(&strip, &band, plane, outer, y + rows);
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
