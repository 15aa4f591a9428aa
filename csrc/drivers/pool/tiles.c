/* Pooling by tiles of results. Within a tile, each rectangle of like windows is one kernel call, so borders cost no
 * test in any loop. */
#include "drivers/pool/windows.h"

/* Source pixels by position: the array itself, or a copy of the part that one tile needs. */
typedef struct {
    const char *origin; /* where position 0 would be */
    ptrdiff_t depth_tap, row, pixel;
} source;

/* Rows of results whose windows are alike in depth and height. */
typedef struct {
    source from; /* from the first row of the first window */
    ptrdiff_t row_step;
    size_t top, rows;
    size_t depth, height; /* in taps */
    enum lw_type type;
    float divisor; /* the depth's factor times the height's */
} band;

typedef struct {
    const lw_work *work;
    const lw_pool_tiles *job;
    int shift, buffer_type, buffer_shift, result_shift;
    lw_windows first_pass, windows;

    /* The tile at hand. */
    window depth;
    size_t top, bottom, left, right; /* results */
    char *values;
    size_t pitch; /* of `values` and the winners, in elements */

    /* What depends only on the tile's columns is kept from tile to tile. */
    span columns;
    char *buffer;
    size_t buffer_lead, buffer_row; /* bytes */
    float row_divisors[LW_MAX_DIVISOR_ROWS];
} state;

/* How many windows from `index` on, short of `end`, are the same window moved by the stride. */
LW_INLINE size_t windows_alike(const lw_pool_axis *axis, size_t index, size_t end)
{
    return are_whole(axis, index, index + 1) ? lw_min(end, axis->whole_end) - index : 1;
}

static source open_source(const state *s, size_t plane)
{
    const lw_pool *pool = &s->job->pool;
    const size_t line = pool->width.length * pool->channels;
    const size_t slice = pool->height.length * line;
    const size_t plane_start = plane * pool->depth.length * slice;
    if (!s->job->packs) {
        const char *origin = lw_view_locate(s->work, &pool->source, plane_start);
        return (source){origin + ((ptrdiff_t)s->depth.first * pool->depth.source_stride),
                        (ptrdiff_t)pool->depth.dilation * pool->depth.source_stride, pool->height.source_stride,
                        pool->width.source_stride};
    }
    const span rows = span_of(pool, &pool->height, s->top, s->bottom);
    const size_t run = (s->columns.last - s->columns.first) * pool->channels;
    const size_t rows_at_once = run == line ? rows.last - rows.first : 1;
    char *packed = SCRATCH(s, packed);
    const ptrdiff_t pixel = (ptrdiff_t)(pool->channels << s->shift);
    const ptrdiff_t row = (ptrdiff_t)(run << s->shift);
    const source result = {packed - (rows.first * row) - (s->columns.first * pixel), (rows.last - rows.first) * row,
                           row, pixel};
    for (size_t d = 0; d < s->depth.count; d++) {
        const size_t start = plane_start + ((s->depth.first + (d * pool->depth.dilation)) * slice);
        for (size_t y = rows.first; y < rows.last; y += rows_at_once, packed += rows_at_once * row)
            lw_view_gather(s->work, &pool->source, pool->type, start + (y * line) + (s->columns.first * pool->channels),
                           rows_at_once * run, packed);
    }
    return result;
}

static void join_pixels(lw_windows *w, int shift)
{
    if (w->src_pixel == (ptrdiff_t)(w->run << shift) && w->dst_pixel == w->run && !w->divisors && !w->shape) {
        w->run *= w->pixels;
        w->pixels = 1;
    }
}

static void exchange_rows_and_pixels(lw_windows *w)
{
    const lw_windows was = *w;
    w->rows = was.pixels, w->src_row = was.src_pixel, w->dst_row = was.dst_pixel;
    w->pixels = was.rows, w->src_pixel = was.src_row, w->dst_pixel = was.dst_row;
}

/* Calls the kernel with the longest runs, and the most pixels, that the windows can be described by. Unless
 * `sliding` is 0, they are that many rows high and slide down. Returns what the kernel does. */
static bool launch(lw_window_kernel kernel, lw_windows *w, int shift, size_t sliding)
{
    join_pixels(w, shift);
    if (sliding) {
        exchange_rows_and_pixels(w);
        w->shape = LW_SLIDING_WINDOWS;
        w->columns = sliding;
    } else if (w->pixels == 1 && w->rows > 1 && (!w->shape || w->shape == LW_CONTIGUOUS_WINDOWS)) {
        exchange_rows_and_pixels(w);
        w->shared_taps = 0;
        join_pixels(w, shift);
    }
    return kernel(w);
}

/* The height of the band's windows if they are to slide down, else 0. */
static size_t sliding_rows(const state *s, const band *b)
{
    return s->job->slides_down && b->rows >= 4 && b->height > 1 ? b->height : 0;
}

static lw_window_kernel kernel_for(const state *s, int type)
{
    const lw_pool_kernels *kernels = &s->work->kernels->pool;
    const enum lw_pool_operation operation = s->job->pool.operation;
    return (operation == LW_POOL_AVERAGE ? kernels->average
            : operation == LW_POOL_MAX   ? kernels->max
                                         : kernels->argmax)[type];
}

/* Keeps every stride-th pixel of the band's rows, which were computed at stride 1. */
static void pick(const state *s, const band *b, size_t pixels, void *dst, const void *src, int shift)
{
    const size_t stride = s->job->pool.width.stride;
    const size_t pixel = s->job->pool.channels << shift;
    const size_t spread = (((pixels - 1) * stride) + 1) * pixel;
    s->work->kernels->pool.pick[shift](
        &(lw_block){dst, src, b->rows, pixels, s->pitch << shift, pixel, spread, stride * pixel});
}

/* Computes `pixels` columns of the band's results from x on. The caller has set the taps, shape and divisors of the
 * state's windows. They are changed in place, since copying them costs as much as a small plane's work. */
static void produce(state *s, const band *b, const char *src, size_t x, size_t pixels)
{
    const lw_pool *pool = &s->job->pool;
    const size_t stride = pool->width.stride;
    const size_t at = ((b->top - s->top) * s->pitch) + ((x - s->left) * pool->channels);
    char *values = s->values + (at << s->result_shift);
    int32_t *winners = (int32_t *)SCRATCH(s, winners) + at;

    lw_windows *w = &s->windows;
    const bool spreads = s->job->subsamples && !w->shape && pixels > 1;
    const bool thins = spreads && stride > 1;
    w->src = src;
    w->rows = b->rows;
    w->src_row = b->row_step;
    w->pixels = spreads ? 1 : pixels;
    w->src_pixel = (ptrdiff_t)stride * b->from.pixel;
    w->run = (spreads ? ((pixels - 1) * stride) + 1 : 1) * pool->channels;
    w->columns = pool->width.kernel;
    w->dst = thins ? SCRATCH(s, spread) : values;
    w->winners = thins ? SCRATCH(s, spread_winners) : winners;
    w->dst_row = thins ? w->run : s->pitch;
    w->dst_pixel = pool->channels;
    launch(kernel_for(s, b->type), w, lw_type_shift(b->type), sliding_rows(s, b));
    if (thins)
        pick(s, b, pixels, values, SCRATCH(s, spread), s->result_shift);
    if (thins && pool->operation == LW_POOL_ARGMAX)
        pick(s, b, pixels, winners, SCRATCH(s, spread_winners), 2);
}

/* Lists a box of taps in the order of their indices or, to slide down, with each column's together. */
static size_t list_taps(const state *s, const band *b, size_t columns)
{
    const source *from = &b->from;
    const size_t depths = b->depth;
    const size_t rows = b->height;
    const bool by_columns = sliding_rows(s, b);
    const lw_pool *pool = &s->job->pool;
    const ptrdiff_t row = (ptrdiff_t)pool->height.dilation * from->row;
    const ptrdiff_t column = (ptrdiff_t)pool->width.dilation * from->pixel;
    ptrdiff_t *taps = SCRATCH(s, taps);
    const size_t down = by_columns ? 1 : columns;
    const size_t across = by_columns ? rows : 1;
    for (ptrdiff_t d = 0; d < (ptrdiff_t)depths; d++)
        for (ptrdiff_t h = 0; h < (ptrdiff_t)rows; h++)
            for (ptrdiff_t w = 0; w < (ptrdiff_t)columns; w++)
                taps[(d * rows * columns) + (h * down) + (w * across)] =
                    (d * from->depth_tap) + (h * row) + (w * column);
    if (pool->operation == LW_POOL_ARGMAX) {
        int32_t *position = SCRATCH(s, positions);
        for (size_t d = 0; d < depths; d++)
            for (size_t h = 0; h < rows; h++)
                for (size_t w = 0; w < columns; w++)
                    *position++ = (int32_t)((d * pool->depth.dilation * pool->depth.index_pitch) +
                                            (h * pool->height.dilation * pool->height.index_pitch) +
                                            (w * pool->width.dilation * pool->width.index_pitch));
    }
    return depths * rows * columns;
}

/* Finishes the band's windows along the width. */
static void reduce_columns(state *s, const band *b)
{
    const lw_pool *pool = &s->job->pool;
    for (size_t x = s->left, pixels; x < s->right; x += pixels) {
        const window columns = window_at(pool, &pool->width, x);
        pixels = windows_alike(&pool->width, x, s->right);
        s->windows.tap_count = list_taps(s, b, columns.count);
        const bool stacks = s->job->stacks && b->height > pool->height.stride;
        s->windows.shared_taps = stacks ? (b->height - pool->height.stride) * columns.count : 0;
        s->windows.divisor = b->divisor * (float)columns.divisor;
        s->windows.shape = columns.count == pool->width.kernel ? s->job->shape : LW_ANY_WINDOWS;
        produce(s, b, b->from.origin + ((ptrdiff_t)columns.first * b->from.pixel), x, pixels);
    }
}

/* Divisors and reciprocals for a row of windows at stride 1, or NULL if none of the tile's windows meets a border. */
static const float *divisor_row(state *s, float row_divisor)
{
    const lw_pool *pool = &s->job->pool;
    const lw_pool_axis *width = &pool->width;
    if (!s->job->divisor_rows || are_whole(width, s->left, s->right))
        return NULL;
    const size_t step = width->stride * pool->channels;
    const size_t run = ((s->right - s->left - 1) * step) + pool->channels;
    const size_t entry = (size_t)row_divisor & (s->job->divisor_rows - 1);
    float *divisors = (float *)SCRATCH(s, divisors) + (entry * 2 * run);
    if (s->row_divisors[entry] == row_divisor)
        return divisors;
    s->row_divisors[entry] = row_divisor;
    const float whole[] = {row_divisor * (float)width->kernel, 1 / (row_divisor * (float)width->kernel)};
    s->work->kernels->fill_rows[2](&(lw_block){(char *)divisors, (const char *)whole, 2, run, run * 4, 4, 4, 0});
    for (size_t x = s->left; x < s->right; x++) {
        if (are_whole(width, x, x + 1)) {
            x = width->whole_end - 1;
            continue;
        }
        const float divisor = row_divisor * (float)window_at(pool, width, x).divisor;
        for (size_t i = (x - s->left) * step, end = i + pool->channels; i < end; i++) {
            divisors[i] = divisor;
            divisors[run + i] = 1 / divisor;
        }
    }
    return divisors;
}

/* The source's own pixels start on a 32-byte boundary in the buffer, and in each of its rows if those are padded. */
static void lay_out_buffer(state *s)
{
    const lw_pool *pool = &s->job->pool;
    const lw_pool_axis *width = &pool->width;
    const size_t pixel = pool->channels << s->buffer_shift;
    const size_t read = s->columns.last - s->columns.first;
    const bool padded = s->job->method == LW_POOL_PADDED;
    const size_t total = padded ? reach_of(width, s->right - s->left) : read;
    s->buffer_lead = padded ? (s->columns.first + width->before - (s->left * width->stride)) * pixel : 0;
    s->buffer_row = padded ? ((total * pixel) + 31) & ~(size_t)31 : total * pixel;
    s->buffer = (char *)SCRATCH(s, buffer) + (-s->buffer_lead & 31);
    if (total > read)
        fill(s->work, s->buffer, &s->job->identity, s->job->tile_rows * s->buffer_row >> s->buffer_shift,
             s->buffer_shift);
}

static void prepare_columns(state *s)
{
    const lw_pool *pool = &s->job->pool;
    s->columns = span_of(pool, &pool->width, s->left, s->right);
    for (size_t entry = 0; entry < s->job->divisor_rows; entry++)
        s->row_divisors[entry] = 0;
    if (pool->operation == LW_POOL_ARGMAX) {
        int64_t *origin = SCRATCH(s, origins);
        for (size_t x = s->left; x < s->right; x++) {
            const size_t first = window_at(pool, &pool->width, x).first * pool->width.index_pitch;
            for (size_t c = 0; c < pool->channels; c++)
                *origin++ = (int64_t)first;
        }
    }
    if (s->job->method != LW_POOL_DIRECT)
        lay_out_buffer(s);
}

/* Reduces the band's rows into the buffer, and then the buffer's columns. */
static void reduce_separably(state *s, band *b)
{
    const lw_pool *pool = &s->job->pool;
    lw_windows *down = &s->first_pass;
    down->src = b->from.origin + ((ptrdiff_t)s->columns.first * b->from.pixel);
    down->tap_count = list_taps(s, b, 1);
    down->shape = LW_ANY_WINDOWS;
    down->rows = b->rows;
    down->src_row = b->row_step;
    down->pixels = s->columns.last - s->columns.first;
    down->src_pixel = b->from.pixel;
    down->run = down->dst_pixel = pool->channels;
    down->dst = s->buffer + s->buffer_lead;
    down->dst_row = s->buffer_row >> s->buffer_shift;
    s->windows.has_no_nan = !launch(kernel_for(s, pool->type), down, s->shift, sliding_rows(s, b));

    b->from.pixel = (ptrdiff_t)(pool->channels << s->buffer_shift);
    b->row_step = (ptrdiff_t)s->buffer_row;
    b->type = s->buffer_type;
    b->depth = b->height = 1;
    if (s->job->method == LW_POOL_SEPARABLE) {
        b->from.origin = s->buffer - (s->columns.first * b->from.pixel);
        reduce_columns(s, b);
        return;
    }
    s->windows.tap_count = list_taps(s, b, pool->width.kernel);
    s->windows.shape = s->job->shape;
    s->windows.divisors = divisor_row(s, b->divisor);
    s->windows.divisor = b->divisor * (float)pool->width.kernel;
    produce(s, b, s->buffer, s->left, s->right - s->left);
}

static void write_indices(const state *s, size_t start, size_t line)
{
    const lw_pool *pool = &s->job->pool;
    const size_t run = (s->right - s->left) * pool->channels;
    const size_t rows = s->bottom - s->top;
    assert(run == line || rows == 1);
    int64_t *direct = (int64_t *)lw_view_run(s->work, &pool->indices, start, ((rows - 1) * line) + run);
    int64_t *staged = SCRATCH(s, indices);
    for (size_t r = 0; r < rows; r++) {
        const size_t base = (s->depth.first * pool->depth.index_pitch) +
                            (window_at(pool, &pool->height, s->top + r).first * pool->height.index_pitch);
        s->work->kernels->pool.indices(direct ? direct + (r * line) : staged + (r * run), SCRATCH(s, origins),
                                       (const int32_t *)SCRATCH(s, winners) + (r * s->pitch), (int64_t)base, run);
    }
    if (!direct)
        lw_view_write(s->work, &pool->indices, LW_I64, start, rows * run, staged);
}

static void pool_tile(state *s, size_t plane, size_t start)
{
    const lw_pool *pool = &s->job->pool;
    const size_t line = pool->width.count * pool->channels;
    const size_t run = (s->right - s->left) * pool->channels;
    const size_t rows = s->bottom - s->top;
    char *direct = lw_chain_direct(s->work, start, ((rows - 1) * line) + run);
    s->values = direct ? direct : SCRATCH(s, values);
    s->pitch = direct ? line : run;

    const source from = open_source(s, plane);
    for (size_t y = s->top; y < s->bottom;) {
        const window height = window_at(pool, &pool->height, y);
        band b = {
            .from = {from.origin + ((ptrdiff_t)height.first * from.row), from.depth_tap, from.row, from.pixel},
            .row_step = (ptrdiff_t)pool->height.stride * from.row,
            .top = y,
            .rows = windows_alike(&pool->height, y, s->bottom),
            .depth = s->depth.count,
            .height = height.count,
            .type = pool->type,
            .divisor = (float)s->depth.divisor * (float)height.divisor,
        };
        y += b.rows;
        if (s->job->method == LW_POOL_DIRECT)
            reduce_columns(s, &b);
        else
            reduce_separably(s, &b);
    }
    const ptrdiff_t pitch = (ptrdiff_t)(run << s->result_shift);
    if (!direct)
        lw_chain_run_rows(
            s->work,
            (lw_produced){.data = s->values, .pitch = pitch, .start = start, .step = line, .rows = rows, .n = run});
    if (pool->operation == LW_POOL_ARGMAX)
        write_indices(s, start, line);
}

void lw_drive_pool(const lw_work *work, size_t begin, size_t end)
{
    const lw_pool_tiles *job = work->parameters;
    const lw_pool *pool = &job->pool;
    assert(job->divisor_rows <= LW_MAX_DIVISOR_ROWS);
    state s;
    s.work = work;
    s.job = job;
    s.shift = lw_type_shift(pool->type);
    s.buffer_type = pool->operation == LW_POOL_AVERAGE ? LW_F32 : pool->type;
    s.buffer_shift = lw_type_shift(s.buffer_type);
    s.result_shift = lw_type_shift(work->chain->produced_type);
    s.columns.begin = SIZE_MAX;
    s.windows = (lw_windows){.taps = SCRATCH(&s, taps),
                             .positions = SCRATCH(&s, positions),
                             .dst_type = work->chain->produced_type,
                             .epilogue = lw_epilogue_begin(work),
                             .exact = job->exact};
    if (job->method != LW_POOL_DIRECT)
        s.first_pass = (lw_windows){.taps = SCRATCH(&s, taps), .dst_type = s.buffer_type, .divisor = 1};

    const size_t down = divide_up(pool->height.count + job->missing_rows, job->tile_rows);
    const size_t across = divide_up(pool->width.count, job->tile_columns);
    for (size_t unit = begin; unit < end; unit++) {
        const size_t slice = unit / across / down;
        s.left = unit % across * job->tile_columns;
        s.right = lw_min(s.left + job->tile_columns, pool->width.count);
        const size_t top = unit / across % down * job->tile_rows;
        s.top = lw_max(top, job->missing_rows) - job->missing_rows;
        s.bottom = lw_min(top + job->tile_rows - job->missing_rows, pool->height.count);
        s.depth = window_at(pool, &pool->depth, slice % pool->depth.count);
        if (s.left != s.columns.begin)
            prepare_columns(&s);
        const size_t pixel = (((slice * pool->height.count) + s.top) * pool->width.count) + s.left;
        pool_tile(&s, slice / pool->depth.count, pixel * pool->channels);
    }
}
