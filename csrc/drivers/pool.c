/* Pooling by tiles of results. Within a tile, each rectangle of like windows is one kernel call, so borders cost no
 * test in any loop. */
#include "drivers/pool_windows.h"

enum { MAX_DIVISOR_ROWS = 16 };

/* Source pixels by position: the array itself, or a copy of the part that one tile needs. */
typedef struct {
    const char *origin; /* where position 0 would be */
    ptrdiff_t depth_tap, row, pixel;
} source;

typedef struct {
    const lw_work *work;
    const lw_pool_tiles *job;
    int shift, buffer_type, buffer_shift, result_shift;

    /* The tile at hand. */
    window depth;
    size_t top, bottom, left, right; /* results */
    size_t first_column, end_column; /* of the source */
    char *values;
    size_t pitch; /* of `values` and the winners, in elements */

    /* What depends only on the tile's columns is kept from tile to tile. */
    size_t prepared_left;
    char *buffer;
    size_t buffer_lead, buffer_row; /* bytes */
    float row_divisors[MAX_DIVISOR_ROWS];
} state;

#define SCRATCH(s, field) scratch_at((s)->work, (s)->job->at.field)

/* The source positions that windows [begin, end) read lie within [*first, *last). */
static void extent(const lw_pool *pool, const lw_pool_axis *axis, size_t begin, size_t end, size_t *first, size_t *last)
{
    if (!axis->kernel) {
        const window final = window_at(pool, axis, end - 1);
        *first = window_at(pool, axis, begin).first;
        *last = final.first + final.count;
        return;
    }
    const size_t reach = ((end - 1) * axis->stride) + ((axis->kernel - 1) * axis->dilation) + 1;
    *first = lw_max(begin * axis->stride, axis->before) - axis->before;
    *last = lw_min(reach - axis->before, axis->in);
}

static source open_source(const state *s, size_t plane)
{
    const lw_pool *pool = &s->job->pool;
    const size_t line = pool->width.in * pool->channels;
    const size_t slice = pool->height.in * line;
    const size_t plane_start = plane * pool->depth.in * slice;
    if (!s->job->packs) {
        const char *origin = lw_view_locate(s->work, &pool->source, plane_start);
        return (source){origin + ((ptrdiff_t)s->depth.first * pool->depth.source_stride),
                        (ptrdiff_t)pool->depth.dilation * pool->depth.source_stride, pool->height.source_stride,
                        pool->width.source_stride};
    }
    size_t first_row;
    size_t end_row;
    extent(pool, &pool->height, s->top, s->bottom, &first_row, &end_row);
    const size_t run = (s->end_column - s->first_column) * pool->channels;
    const size_t rows_at_once = run == line ? end_row - first_row : 1;
    char *packed = SCRATCH(s, packed);
    const ptrdiff_t pixel = (ptrdiff_t)(pool->channels << s->shift);
    const ptrdiff_t row = (ptrdiff_t)(run << s->shift);
    const source result = {packed - (first_row * row) - (s->first_column * pixel), (end_row - first_row) * row, row,
                           pixel};
    for (size_t d = 0; d < s->depth.count; d++) {
        const size_t start = plane_start + ((s->depth.first + (d * pool->depth.dilation)) * slice);
        for (size_t y = first_row; y < end_row; y += rows_at_once, packed += rows_at_once * row)
            lw_view_gather(s->work, &pool->source, pool->type, start + (y * line) + (s->first_column * pool->channels),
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
    const lw_windows old = *w;
    w->rows = old.pixels, w->src_row = old.src_pixel, w->dst_row = old.dst_pixel;
    w->pixels = old.rows, w->src_pixel = old.src_row, w->dst_pixel = old.dst_row;
}

/* Calls the kernel with the longest runs, and the most pixels, that the windows can be described by. */
static bool launch(lw_window_kernel kernel, lw_windows *w, int shift, size_t sliding)
{
    join_pixels(w, shift);
    if (sliding) {
        exchange_rows_and_pixels(w);
        w->shape = LW_SLIDING_WINDOWS;
        w->columns = sliding;
    } else if (w->pixels == 1 && w->rows > 1 && (!w->shape || w->shape == LW_CONTIGUOUS_WINDOWS)) {
        exchange_rows_and_pixels(w);
        join_pixels(w, shift);
    }
    return kernel(w);
}

/* The height of these windows if they are to slide down, else 0. */
static size_t sliding_rows(const state *s, const lw_windows *w, size_t rows)
{
    return s->job->slides_down && w->rows >= 4 && rows > 1 ? rows : 0;
}

static lw_window_kernel kernel_for(const state *s, int type)
{
    const lw_pool_kernels *kernels = &s->work->kernels->pool;
    const int operation = s->job->pool.operation;
    return (operation == LW_POOL_AVERAGE ? kernels->average
            : operation == LW_POOL_MAX   ? kernels->max
                                         : kernels->argmax)[type];
}

static void pick(const state *s, const lw_windows *w, void *dst, const void *src, size_t run, size_t stride, int shift)
{
    const ptrdiff_t pixel = (ptrdiff_t)(w->run << shift);
    const lw_block block = {dst, src, w->rows, w->pixels, w->dst_row << shift, pixel, run << shift, stride * pixel};
    s->work->kernels->pool.pick[shift](&block);
}

/* Computes the tile's results from row y and column x on; `w` gives the source side. */
static void produce(const state *s, lw_windows w, int type, size_t y, size_t x, size_t sliding)
{
    const lw_pool *pool = &s->job->pool;
    const size_t at = ((y - s->top) * s->pitch) + ((x - s->left) * pool->channels);
    const int shift = lw_type_shift(type);
    w.dst = s->values + (at << s->result_shift);
    w.winners = (int32_t *)SCRATCH(s, winners) + at;
    w.positions = SCRATCH(s, positions);
    w.run = w.dst_pixel = pool->channels;
    w.dst_row = s->pitch;
    w.dst_type = s->work->chain->produced_type;
    w.relu = s->job->relu;
    w.exact = s->job->exact;

    const size_t stride = pool->width.stride;
    w.columns = pool->width.kernel;
    if (!s->job->picks || w.shape || w.pixels == 1) {
        launch(kernel_for(s, type), &w, shift, sliding);
        return;
    }
    lw_windows spread = w;
    spread.run = (((w.pixels - 1) * stride) + 1) * pool->channels;
    spread.pixels = 1;
    const size_t run = spread.run;
    if (stride > 1) {
        spread.dst = SCRATCH(s, spread);
        spread.winners = SCRATCH(s, spread_winners);
        spread.dst_row = run;
    }
    launch(kernel_for(s, type), &spread, shift, 0);
    if (stride == 1)
        return;
    pick(s, &w, w.dst, spread.dst, run, stride, s->result_shift);
    if (pool->operation == LW_POOL_ARGMAX)
        pick(s, &w, w.winners, spread.winners, run, stride, 2);
}

/* Lists a box of taps in the order of their indices, or with each column's together. */
static size_t list_taps(const state *s, const source *from, size_t depths, size_t rows, size_t columns, bool by_columns)
{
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

/* Finishes the windows `w`, which start at result row y and are depths x rows taps so far, along the width. */
static void reduce_columns(const state *s, lw_windows w, const source *from, int type, size_t y, size_t depths,
                           size_t rows)
{
    const lw_pool *pool = &s->job->pool;
    const char *line = w.src;
    const float divisor = w.divisor;
    const size_t sliding = sliding_rows(s, &w, rows);
    w.src_pixel = (ptrdiff_t)pool->width.stride * from->pixel;
    for (size_t x = s->left; x < s->right; x += w.pixels) {
        const window columns = window_at(pool, &pool->width, x);
        w.src = line + ((ptrdiff_t)columns.first * from->pixel);
        w.pixels = windows_alike(&pool->width, x, s->right);
        w.tap_count = list_taps(s, from, depths, rows, columns.count, sliding);
        w.divisor = divisor * (float)columns.divisor;
        w.shape = columns.count == pool->width.kernel ? s->job->shape : LW_ANY_WINDOWS;
        produce(s, w, type, y, x, sliding);
    }
}

/* Divisors and reciprocals for a row of windows at stride 1, or NULL if none of the tile's windows meets a border. */
static const float *divisor_row(state *s, float row_divisor)
{
    const lw_pool *pool = &s->job->pool;
    const lw_pool_axis *width = &pool->width;
    if (!s->job->divisor_rows || (s->left >= width->whole_begin && s->right <= width->whole_end))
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
        if (x >= width->whole_begin && x < width->whole_end) {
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

/* Each row of the buffer starts the source's own pixels on a vector boundary, with any padding before them. */
static void lay_out_buffer(state *s)
{
    const lw_pool *pool = &s->job->pool;
    const lw_pool_axis *width = &pool->width;
    const size_t pixel = pool->channels << s->buffer_shift;
    const size_t read = s->end_column - s->first_column;
    const bool padded = s->job->method == LW_POOL_PADDED;
    const size_t total =
        padded ? ((s->right - s->left - 1) * width->stride) + ((width->kernel - 1) * width->dilation) + 1 : read;
    s->buffer_lead = padded ? (s->first_column + width->before - (s->left * width->stride)) * pixel : 0;
    s->buffer_row = padded ? ((total * pixel) + 31) & ~(size_t)31 : total * pixel;
    s->buffer = (char *)SCRATCH(s, buffer) + (-s->buffer_lead & 31);
    if (total > read)
        s->work->kernels->fill_rows[s->buffer_shift](
            &(lw_block){.dst = s->buffer,
                        .src = (const char *)&s->job->identity,
                        .rows = 1,
                        .columns = s->job->tile_rows * s->buffer_row >> s->buffer_shift,
                        .dst_column = 1 << s->buffer_shift});
}

static void prepare_columns(state *s)
{
    const lw_pool *pool = &s->job->pool;
    s->prepared_left = s->left;
    extent(pool, &pool->width, s->left, s->right, &s->first_column, &s->end_column);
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

/* Reduces the rows of the windows `w` into the buffer, and then the buffer's columns. */
static void reduce_separably(state *s, lw_windows w, const source *from, size_t y, size_t rows)
{
    const lw_pool *pool = &s->job->pool;
    char *buffer = s->buffer;
    const ptrdiff_t pixel = (ptrdiff_t)(pool->channels << s->buffer_shift);

    lw_windows down = w;
    down.src += (ptrdiff_t)s->first_column * from->pixel;
    down.src_pixel = from->pixel;
    down.tap_count = list_taps(s, from, s->depth.count, rows, 1, false);
    down.pixels = s->end_column - s->first_column;
    down.run = down.dst_pixel = pool->channels;
    down.dst = buffer + s->buffer_lead;
    down.dst_row = s->buffer_row >> s->buffer_shift;
    down.dst_type = s->buffer_type;
    down.divisor = 1;
    w.has_no_nan = !launch(kernel_for(s, pool->type), &down, s->shift, sliding_rows(s, &w, rows));

    const source buffered = {.pixel = pixel};
    w.src_row = (ptrdiff_t)s->buffer_row;
    if (s->job->method == LW_POOL_SEPARABLE) {
        w.src = buffer - (s->first_column * pixel);
        reduce_columns(s, w, &buffered, s->buffer_type, y, 1, 1);
        return;
    }
    w.src = buffer;
    w.src_pixel = (ptrdiff_t)pool->width.stride * pixel;
    w.pixels = s->right - s->left;
    w.shape = s->job->shape;
    w.tap_count = list_taps(s, &buffered, 1, 1, pool->width.kernel, false);
    w.divisors = divisor_row(s, w.divisor);
    w.divisor *= (float)pool->width.kernel;
    produce(s, w, s->buffer_type, y, s->left, 0);
}

static void write_indices(const state *s, size_t start, size_t line)
{
    const lw_pool *pool = &s->job->pool;
    const size_t run = (s->right - s->left) * pool->channels;
    const size_t rows = s->bottom - s->top;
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
    const size_t line = pool->width.out * pool->channels;
    const size_t run = (s->right - s->left) * pool->channels;
    const size_t rows = s->bottom - s->top;
    /* A tile is whole rows or part of one row, so its results are adjacent in the flat order. */
    assert(run == line || rows == 1);
    char *direct = lw_chain_direct(s->work, start, rows * run);
    s->values = direct ? direct : SCRATCH(s, values);
    s->pitch = run;

    const source from = open_source(s, plane);
    lw_windows w = {.taps = SCRATCH(s, taps), .src_row = (ptrdiff_t)pool->height.stride * from.row};
    for (size_t y = s->top; y < s->bottom; y += w.rows) {
        const window height = window_at(pool, &pool->height, y);
        w.src = from.origin + ((ptrdiff_t)height.first * from.row);
        w.rows = windows_alike(&pool->height, y, s->bottom);
        w.divisor = (float)s->depth.divisor * (float)height.divisor;
        if (s->job->method == LW_POOL_DIRECT)
            reduce_columns(s, w, &from, pool->type, y, s->depth.count, height.count);
        else
            reduce_separably(s, w, &from, y, height.count);
    }
    if (!direct)
        lw_chain_run(s->work, s->values, start, rows * run);
    if (pool->operation == LW_POOL_ARGMAX)
        write_indices(s, start, line);
}

void lw_drive_pool(const lw_work *work, size_t begin, size_t end)
{
    const lw_pool_tiles *job = work->parameters;
    const lw_pool *pool = &job->pool;
    assert(job->divisor_rows <= MAX_DIVISOR_ROWS);
    state s;
    s.work = work;
    s.job = job;
    s.shift = lw_type_shift(pool->type);
    s.buffer_type = pool->operation == LW_POOL_AVERAGE ? LW_F32 : pool->type;
    s.buffer_shift = lw_type_shift(s.buffer_type);
    s.result_shift = lw_type_shift(work->chain->produced_type);
    s.prepared_left = SIZE_MAX;

    const size_t down = divide_up(pool->height.out + job->missing_rows, job->tile_rows);
    const size_t across = divide_up(pool->width.out, job->tile_columns);
    for (size_t unit = begin; unit < end; unit++) {
        const size_t slice = unit / across / down;
        s.left = unit % across * job->tile_columns;
        s.right = lw_min(s.left + job->tile_columns, pool->width.out);
        const size_t top = unit / across % down * job->tile_rows;
        s.top = lw_max(top, job->missing_rows) - job->missing_rows;
        s.bottom = lw_min(top + job->tile_rows - job->missing_rows, pool->height.out);
        s.depth = window_at(pool, &pool->depth, slice % pool->depth.out);
        if (s.left != s.prepared_left)
            prepare_columns(&s);
        const size_t pixel = (((slice * pool->height.out) + s.top) * pool->width.out) + s.left;
        pool_tile(&s, slice / pool->depth.out, pixel * pool->channels);
    }
}
