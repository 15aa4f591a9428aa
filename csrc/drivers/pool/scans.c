/* Pooling by a scan along each axis in turn: the depth into a few planes, the height into a strip of rows, and the
 * width of those. */
#include "drivers/pool/scans.h"

enum { AHEAD_BYTES = 256 }; /* along a row: a few strips of lanes */

static span tile_at(const lw_pool *pool, const lw_pool_axis *axis, size_t tile, size_t index)
{
    return span_of(pool, axis, index * tile, lw_min((index + 1) * tile, axis->count));
}

static size_t clamped(const lw_scan *scan, ptrdiff_t position)
{
    return position < 0 ? 0 : lw_min((size_t)position, scan->length);
}

/* Gathers positions [begin, end) of a scan, which lie `step` apart from the source's element `first` on. */
static void gather(const state *s, const lw_scan *scan, size_t first, size_t step, size_t begin, size_t end)
{
    const lw_pool *pool = &s->job->pool;
    const size_t together = step == scan->n ? end - begin : 1;
    for (size_t p = begin; p < end; p += together)
        lw_view_gather(s->work, &pool->source, pool->type, first + (p * step), together * scan->n,
                       (char *)scan->src + ((ptrdiff_t)p * scan->src_step));
}

/* Scans n elements at each position through a copy. A scan that resumes reads only the two ends of its windows. */
static void scan_packed(const state *s, lw_scan scan, size_t first, size_t step, size_t n)
{
    const lw_pool_scans *job = s->job;
    const bool is_running = lw_is_running_sum(job->accumulator);
    const ptrdiff_t start = scan.start - (ptrdiff_t)(is_running && scan.resumes ? scan.stride : 0);
    size_t trailing = scan.count * scan.stride;
    if (!is_running) {
        const size_t block_span = scan.block * scan.stride;
        const size_t from_ring = lw_scan_history(&scan) * block_span;
        trailing = ((divide_up(scan.count, scan.block) - 1) * block_span) + scan.kernel - from_ring;
    }
    const size_t begin = clamped(&scan, start);
    const size_t gap_begin = clamped(&scan, start + (ptrdiff_t)trailing);
    const size_t gap_end = clamped(&scan, start + (ptrdiff_t)scan.kernel);
    const size_t end = clamped(&scan, start + (ptrdiff_t)(scan.kernel + (scan.count * scan.stride)));
    const bool has_gap = scan.resumes && gap_begin < gap_end;
    for (size_t done = 0; done < n; done += scan.n) {
        scan.n = lw_min(n - done, job->packed_run);
        scan.src_step = (ptrdiff_t)(scan.n << lw_type_shift(job->pool.type));
        scan.src = (char *)SCRATCH(s, packed) - ((ptrdiff_t)begin * scan.src_step);
        gather(s, &scan, first + done, step, begin, has_gap ? gap_begin : end);
        if (has_gap)
            gather(s, &scan, first + done, step, gap_end, end);
        run_scan(s, &scan, job->pool.type);
        scan.dst += scan.n << s->shift;
        scan.state += scan.n << s->shift;
    }
}

/* The flat index in the source of a row's first element within the tile. */
static size_t source_index(const state *s, size_t d, size_t y)
{
    const lw_pool *pool = &s->job->pool;
    const size_t row = (((s->plane * pool->depth.length) + d) * pool->height.length) + y;
    return ((row * pool->width.length) + s->width.first) * pool->channels;
}

/* Scans the source along `axis`. Each position is `height` rows of the tile, and the first starts at `first`. */
static void scan_source(const state *s, lw_scan scan, const lw_pool_axis *axis, size_t first, size_t height)
{
    const lw_pool *pool = &s->job->pool;
    const int shift = lw_type_shift(pool->type);
    const size_t line = pool->width.length * pool->channels;
    const size_t step = axis->dilation * line * (axis == &pool->depth ? pool->height.length : 1);
    const bool packs = s->job->packed_run;
    const bool has_dense_rows = pool->width.source_stride == (ptrdiff_t)(pool->channels << shift);
    size_t run = source_run(s);
    if (run == line && (packs || (has_dense_rows && pool->height.source_stride == (ptrdiff_t)(run << shift)))) {
        run *= height;
        height = 1;
    }
    scan.src_step = (ptrdiff_t)axis->dilation * axis->source_stride;
    scan.src_run = pool->width.source_stride;
    scan.entering_ahead = scan.leaving_ahead = packs ? 0 : has_dense_rows ? AHEAD_BYTES : 2 * scan.src_run;
    scan.runs = packs || has_dense_rows ? 1 : run / pool->channels;
    scan.n = packs || has_dense_rows ? run : pool->channels;
    for (size_t y = 0; y < height; y++, first += line, scan.dst += run << s->shift, scan.state += run << s->shift) {
        if (packs) {
            scan_packed(s, scan, first, step, run);
        } else {
            scan.src = lw_view_locate(s->work, &pool->source, first);
            run_scan(s, &scan, pool->type);
        }
    }
}

/* One strip of one phase of the tile's rows, from a plane of the depth's sums or, if that is NULL, from the source. */
static void scan_strip(const state *s, const char *plane, band b, size_t phase, size_t strip, bool resumes)
{
    const lw_pool_scans *job = s->job;
    const lw_pool *pool = &job->pool;
    size_t origin;
    lw_scan scan = phase_of(&pool->height, &job->height, s->height, phase, &origin);
    take_strip(&scan, &job->height, strip, resumes);
    if (!scan.count)
        return;
    b.top = s->height.begin + phase + (strip * job->height.strip * job->height.phases);
    b.count = scan.count;

    const segments cut = job->lanes == LW_LANES_OF_SEGMENTS ? segments_of(s) : (segments){0};
    if (job->skips_height && !job->packed_run && !cut.lead && !cut.trail) {
        const char *data = lw_view_locate(s->work, &pool->source, source_index(s, 0, b.top));
        lw_scans_along_width(s, (rows){data, pool->height.source_stride, pool->width.source_stride, pool->type}, b);
        return;
    }
    const size_t pixel = pool->channels << s->shift;
    scan.dst = (char *)SCRATCH(s, rows) + (cut.lead * pixel);
    scan.state = SCRATCH(s, height_state);
    scan.dst_step = scan.state_step = (ptrdiff_t)job->row_pitch;
    if (plane) {
        scan.n = source_run(s);
        scan.src = plane + (origin * scan.n << s->shift);
        scan.src_step = (ptrdiff_t)(pool->height.dilation * scan.n << s->shift);
        run_scan(s, &scan, s->type);
    } else if (job->skips_height && s->type == LW_F32) {
        for (size_t r = 0; r < b.count; r++)
            lw_view_gather(s->work, &pool->source, LW_F32, source_index(s, 0, b.top + r), source_run(s),
                           scan.dst + (r * job->row_pitch));
    } else {
        scan_source(s, scan, &pool->height, source_index(s, 0, s->height.first + origin), 1);
    }
    lw_scans_along_width(s, (rows){scan.dst, scan.dst_step, (ptrdiff_t)pixel, s->type}, b);
}

/* How many strips the longest phase of a tile has. */
static size_t strips_of(const lw_scanned_axis *scanned)
{
    return divide_up(scanned->tile, scanned->phases * scanned->strip);
}

/* One strip of one phase of the tile's slices. */
static void scan_slices(const state *s, size_t phase, size_t strip, bool resumes)
{
    const lw_pool_scans *job = s->job;
    const lw_pool *pool = &job->pool;
    const span depth = tile_at(pool, &pool->depth, job->depth.tile, 0);
    size_t origin;
    lw_scan scan = phase_of(&pool->depth, &job->depth, depth, phase, &origin);
    take_strip(&scan, &job->depth, strip, resumes);
    if (!scan.count)
        return;
    scan.dst = SCRATCH(s, planes);
    scan.state = SCRATCH(s, depth_state);
    scan.dst_step = scan.state_step = (ptrdiff_t)job->plane_pitch;
    const size_t first = source_index(s, depth.first + origin, s->height.first);
    scan_source(s, scan, &pool->depth, first, s->height.last - s->height.first);

    const size_t row_strips = strips_of(&job->height);
    for (size_t i = 0; i < scan.count; i++) {
        const size_t d = phase + (((strip * job->depth.strip) + i) * job->depth.phases);
        const band b = {.slice = (s->plane * pool->depth.count) + d,
                        .depth_divisor = (double)window_at(pool, &pool->depth, d).divisor};
        for (size_t row_phase = 0; row_phase < job->height.phases; row_phase++)
            for (size_t row_strip = 0; row_strip < row_strips; row_strip++)
                scan_strip(s, scan.dst + (i * job->plane_pitch), b, row_phase, row_strip, true);
    }
}

void lw_drive_pool_scans(const lw_work *work, size_t begin, size_t end)
{
    const lw_pool_scans *job = work->parameters;
    const lw_pool *pool = &job->pool;
    const enum lw_type type = lw_accumulator_type(job->accumulator);
    state s = {.work = work,
               .job = job,
               .type = type,
               .shift = lw_type_shift(type),
               .result_shift = lw_type_shift(work->chain->produced_type)};
    const lw_scanned_axis *outermost = job->is_volume ? &job->depth : &job->height;
    const size_t strips = strips_of(outermost);
    const size_t down = divide_up(pool->height.count, job->height.tile);
    const size_t across = divide_up(pool->width.count, job->width.tile);
    const size_t first = begin * job->unit_strips;
    for (size_t index = first; index < lw_min(end * job->unit_strips, job->strips); index++) {
        const size_t phase = index / strips % outermost->phases;
        const size_t tile = index / strips / outermost->phases;
        s.plane = tile / across / down;
        s.height = tile_at(pool, &pool->height, job->height.tile, tile / across % down);
        s.width = tile_at(pool, &pool->width, job->width.tile, tile % across);
        /* A strip that skips the height leaves no state. */
        const bool resumes = index > first && !job->skips_height;
        if (job->is_volume)
            scan_slices(&s, phase, index % strips, resumes);
        else
            scan_strip(&s, NULL, (band){.slice = s.plane, .depth_divisor = 1}, phase, index % strips, resumes);
    }
}
