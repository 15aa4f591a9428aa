/* The last scan, along the width, and the results that are made from it. Pixels that would not fill the lanes are first
 * transposed, several lines together. */
#include "drivers/pool/scans.h"

enum { AHEAD_PIXELS = 16, TRANSPOSED_PIXELS = 16 }; /* the latter are a whole square of bytes */

/* As in lw_scan. */
typedef struct {
    ptrdiff_t entering, leaving;
} hints;

static hints along_line(ptrdiff_t pixel)
{
    return (hints){AHEAD_PIXELS * pixel, AHEAD_PIXELS * pixel};
}

/* Scans one chunk of a span of the width, in which a pixel is n elements. Those of the result are dense. */
static void scan_chunk(const state *s, span along, size_t chunk, char *dst, rows from, size_t n, hints ahead)
{
    const lw_pool_axis *axis = &s->job->pool.width;
    const lw_scanned_axis *scanned = &s->job->width;
    const size_t pixel = n << s->shift;
    for (size_t phase = 0; phase < scanned->phases; phase++) {
        size_t origin;
        lw_scan scan = phase_of(axis, scanned, along, phase, &origin);
        take_strip(&scan, scanned, chunk, true);
        scan.n = n;
        scan.src = from.data + ((ptrdiff_t)origin * from.pixel);
        scan.src_step = (ptrdiff_t)axis->dilation * from.pixel;
        scan.entering_ahead = ahead.entering;
        scan.leaving_ahead = ahead.leaving;
        scan.dst = dst + (phase * pixel);
        scan.dst_step = (ptrdiff_t)(scanned->phases * pixel);
        scan.state = (char *)SCRATCH(s, width_state) + (phase * scanned->slots * pixel);
        scan.state_step = (ptrdiff_t)pixel;
        if (scan.count)
            run_scan(s, &scan, from.type);
    }
}

/* dst[i * dst_pitch + j] = src[j * src_pitch + i], for i < length and j < count. Pitches are bytes. */
static void transpose(const state *s, char *dst, size_t dst_pitch, const char *src, ptrdiff_t src_pitch, size_t length,
                      size_t count, int shift)
{
    const ptrdiff_t size = (ptrdiff_t)1 << shift;
    s->work->kernels->transpose[shift](
        &(lw_block){dst, src, length, count, (ptrdiff_t)dst_pitch, size, size, src_pitch});
}

/* Dense lines that are scanned side by side. They are transposed only as far as the scan has come, so that what it
 * reads is still in the first-level cache. */
typedef struct {
    rows from;
    span along;
    size_t count;
    size_t ready; /* the pixels that have been transposed */
    hints ahead;
} lines;

/* Scans the lines' windows [left, right), which are a chunk, into lines that are `pitch` apart. */
static void scan_lines(const state *s, lines *l, size_t chunk, size_t left, size_t right, char *dst, size_t pitch)
{
    const lw_pool_axis *axis = &s->job->pool.width;
    const size_t channels = s->job->pool.channels;
    const size_t lanes = divide_up(l->count, LW_LINE_MULTIPLE) * LW_LINE_MULTIPLE;
    const int shift = lw_type_shift(l->from.type);
    const size_t pixel = lanes * channels << shift;

    /* A block's total takes in the prefix of the next block's first window. */
    const size_t needed = reach_of(axis, l->along.begin + right + s->job->width.phases) - axis->before - l->along.first;
    const size_t ready =
        lw_min(divide_up(needed, TRANSPOSED_PIXELS) * TRANSPOSED_PIXELS, l->along.last - l->along.first);
    if (ready > l->ready)
        transpose(s, (char *)SCRATCH(s, transposed) + (l->ready * pixel), lanes << shift,
                  l->from.data + (l->ready * channels << shift), l->from.row, (ready - l->ready) * channels, l->count,
                  shift);
    l->ready = ready;

    const rows transposed = {SCRATCH(s, transposed), 0, (ptrdiff_t)pixel, l->from.type};
    scan_chunk(s, l->along, chunk, SCRATCH(s, scanned), transposed, lanes * channels, l->ahead);
    transpose(s, dst, pitch, SCRATCH(s, scanned), (ptrdiff_t)(lanes << s->shift), l->count, (right - left) * channels,
              s->shift);
}

/* The band's results in columns [left, right) of the tile. Needs its row divisors in scratch. */
static void write_means(const state *s, const band *b, const char *sums, size_t left, size_t right)
{
    const lw_pool_scans *job = s->job;
    const lw_pool_axis *width = &job->pool.width;
    const size_t channels = job->pool.channels;
    const size_t begin = s->width.begin + left;
    const bool is_whole = are_whole(width, begin, s->width.begin + right);
    const size_t omitted = begin < width->whole_begin ? 0 : lw_min(job->omitted_columns, begin - width->whole_begin);
    s->work->kernels->pool.means(&(lw_means){
        .dst = b->dst + (left * channels << s->result_shift),
        .sums = sums,
        .rows = b->count,
        .n = (right - left) * channels,
        .dst_row = b->dst_row,
        .sum_row = (ptrdiff_t)job->sum_pitch,
        .row_divisors = SCRATCH(s, row_divisors),
        .column_divisors = is_whole ? NULL : job->column_divisors + ((begin - omitted) * channels),
        .column_divisor = (float)width->kernel,
        .dst_type = s->work->chain->produced_type,
        .sum_type = job->sum_type,
        .division = job->division,
    });
}

/* Likewise, from sums or from maxima. */
static void write_columns(const state *s, const band *b, const char *reduced, size_t left, size_t right)
{
    const lw_kernels *kernels = s->work->kernels;
    const enum lw_type type = s->work->chain->produced_type;
    const ptrdiff_t pitch = (ptrdiff_t)s->job->sum_pitch;
    const size_t n = (right - left) * s->job->pool.channels;
    char *dst = b->dst + (left * s->job->pool.channels << s->result_shift);
    if (s->job->pool.operation == LW_POOL_AVERAGE)
        write_means(s, b, reduced, left, right);
    else if (type == s->type)
        kernels->copy_rows(&(lw_block){dst, reduced, b->count, n << s->shift, b->dst_row, 1, pitch, 1});
    else
        for (ptrdiff_t r = 0; r < (ptrdiff_t)b->count; r++)
            lw_convert(kernels, dst + (r * b->dst_row), type, reduced + (r * pitch), s->type, n);
}

/* The windows of one chunk. */
static size_t chunk_length(const state *s)
{
    return s->job->width.phases * s->job->width.strip;
}

/* A row that needs padding is in scratch, with room for it. */
static void scan_segments(const state *s, rows from, const band *b)
{
    const lw_pool *pool = &s->job->pool;
    const size_t pixel = pool->channels << s->shift;
    const segments cut = segments_of(s);
    const uint64_t identity = lw_accumulator_identity(s->job->accumulator);
    fill(s->work, (char *)from.data + (source_run(s) << s->shift), &identity, cut.trail * pool->channels, s->shift);
    from.data -= (ptrdiff_t)cut.lead * from.pixel;
    fill(s->work, (char *)from.data, &identity, cut.lead * pool->channels, s->shift);
    from.row = (ptrdiff_t)(cut.windows * pool->width.stride) * from.pixel;
    const size_t first = -pool->width.before; /* wraps */
    const span along = {.begin = 0, .end = cut.windows, .first = first, .last = first + cut.reach};

    /* The scan itself reads only scratch, from end to end. Meanwhile it fetches the results and the next tile. */
    const intptr_t transposed = (intptr_t)SCRATCH(s, transposed);
    const intptr_t next_tile = (intptr_t)from.data + ((ptrdiff_t)s->job->lines * from.row);
    const ptrdiff_t first_window = (ptrdiff_t)((pool->width.kernel - 1) * s->job->lines) * from.pixel;
    const hints ahead = {next_tile - transposed - first_window, (intptr_t)b->dst - transposed};

    lines l = {.from = from, .along = along, .count = s->job->lines, .ahead = ahead};
    for (size_t chunk = 0, left = 0; left < cut.windows; chunk++, left += chunk_length(s))
        scan_lines(s, &l, chunk, left, lw_min(left + chunk_length(s), cut.windows),
                   (char *)SCRATCH(s, sums) + (left * pixel), cut.windows * pixel);
    /* In pieces, since only those at a border need a divisor for each column. */
    const size_t columns = s->width.end - s->width.begin;
    const size_t piece = s->job->lines * chunk_length(s);
    for (size_t left = 0; left < columns; left += piece)
        write_columns(s, b, (char *)SCRATCH(s, sums) + (left * pixel), left, lw_min(left + piece, columns));
}

/* Several rows of wide pixels are only ever one chunk long, since they share the scan's state. */
static void scan_band(const state *s, rows from, const band *b)
{
    const lw_pool_scans *job = s->job;
    const size_t columns = s->width.end - s->width.begin;
    lines l = {
        .from = from, .along = s->width, .count = b->count, .ahead = along_line(from.pixel * (ptrdiff_t)b->count)};
    for (size_t chunk = 0, left = 0; left < columns; chunk++, left += chunk_length(s)) {
        const size_t right = lw_min(left + chunk_length(s), columns);
        if (job->lanes == LW_LANES_OF_ROWS) {
            scan_lines(s, &l, chunk, left, right, SCRATCH(s, sums), job->sum_pitch);
        } else {
            assert(b->count == 1 || !chunk);
            rows row = from;
            for (size_t r = 0; r < b->count; r++, row.data += from.row)
                scan_chunk(s, s->width, chunk, (char *)SCRATCH(s, sums) + (r * job->sum_pitch), row, job->pool.channels,
                           along_line(row.pixel));
        }
        write_columns(s, b, SCRATCH(s, sums), left, right);
    }
}

void lw_scans_along_width(const state *s, rows from, band strip)
{
    const lw_pool_scans *job = s->job;
    const lw_pool *pool = &job->pool;
    const size_t together = job->lanes == LW_LANES_OF_SEGMENTS ? 1 : job->lines;
    const size_t line = pool->width.count * pool->channels;
    double *row_divisors = SCRATCH(s, row_divisors);
    lw_produced block = {.data = SCRATCH(s, values), .step = job->height.phases * line};
    block.n = (s->width.end - s->width.begin) * pool->channels;
    block.pitch = (ptrdiff_t)(block.n << s->result_shift);
    band b = strip;
    for (size_t done = 0; done < strip.count; done += together, from.data += (ptrdiff_t)together * from.row) {
        b.top = strip.top + (done * job->height.phases);
        b.count = block.rows = lw_min(strip.count - done, together);
        for (size_t r = 0, y = b.top; r < b.count; r++, y += job->height.phases)
            row_divisors[r] = b.depth_divisor * (double)window_at(pool, &pool->height, y).divisor;
        block.start = (((b.slice * pool->height.count) + b.top) * line) + (s->width.begin * pool->channels);
        char *direct = lw_chain_direct(s->work, block.start, ((block.rows - 1) * block.step) + block.n);
        b.dst = direct ? direct : SCRATCH(s, values);
        b.dst_row = direct ? (ptrdiff_t)(block.step << s->result_shift) : block.pitch;
        (job->lanes == LW_LANES_OF_SEGMENTS ? scan_segments : scan_band)(s, from, &b);
        if (!direct)
            lw_chain_run_rows(s->work, block);
    }
}
