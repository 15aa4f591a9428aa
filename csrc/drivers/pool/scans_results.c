/* From the scans' sums or maxima to the result. */
#include "drivers/pool/scans.h"

static size_t result_run(const state *s)
{
    return (s->width.end - s->width.begin) * s->job->pool.channels;
}

/* From one of a band's rows to the next, in the flat order. */
static size_t result_step(const state *s)
{
    return s->job->height.phases * s->job->pool.width.count * s->job->pool.channels;
}

target lw_scans_open_target(const state *s, const band *b)
{
    const lw_pool *pool = &s->job->pool;
    const size_t row = (b->slice * pool->height.count) + b->top;
    const size_t start = ((row * pool->width.count) + s->width.begin) * pool->channels;
    char *direct = lw_chain_direct(s->work, start, ((b->count - 1) * result_step(s)) + result_run(s));
    const size_t pitch = direct ? result_step(s) : result_run(s);
    return (target){direct ? direct : SCRATCH(s, values), pitch << s->result_shift, start, direct};
}

void lw_scans_close_target(const state *s, const band *b, target to)
{
    const size_t together = result_run(s) == result_step(s) ? b->count : 1; /* rows that are adjacent */
    for (size_t r = 0; !to.is_result && r < b->count; r += together)
        lw_chain_run(s->work, to.data + (r * to.row), to.start + (r * result_step(s)), together * result_run(s));
}

static void write_means(const state *s, const band *b, target to, const char *sums, size_t left, size_t right)
{
    const lw_pool_scans *job = s->job;
    const lw_pool *pool = &job->pool;
    const lw_pool_axis *width = &pool->width;
    const bool is_whole = left >= width->whole_begin && right <= width->whole_end;
    const size_t omitted = left < width->whole_begin ? 0 : lw_min(job->omitted_columns, left - width->whole_begin);
    s->work->kernels->pool.means(&(lw_means){
        .dst = to.data,
        .sums = sums,
        .rows = b->count,
        .n = (right - left) * pool->channels,
        .dst_row = (ptrdiff_t)to.row,
        .sum_row = (ptrdiff_t)job->sum_pitch,
        .row_divisors = (const double *)SCRATCH(s, row_divisors),
        .column_divisors = is_whole ? NULL : job->column_divisors + ((left - omitted) * pool->channels),
        .column_divisor = (float)width->kernel,
        .dst_type = s->work->chain->produced_type,
        .sum_type = job->sum_type,
        .division = job->division,
    });
}

static void write_maxima(const state *s, const band *b, target to, const char *maxima, size_t n)
{
    const int type = s->work->chain->produced_type;
    const size_t pitch = s->job->sum_pitch;
    if (type == s->type) {
        s->work->kernels->copy_rows(
            &(lw_block){to.data, maxima, b->count, n << s->shift, (ptrdiff_t)to.row, 1, (ptrdiff_t)pitch, 1});
        return;
    }
    for (size_t r = 0; r < b->count; r++)
        lw_convert(s->work->kernels, to.data + (r * to.row), type, maxima + (r * pitch), s->type, n);
}

void lw_scans_write_columns(const state *s, const band *b, target to, const char *sums, size_t left, size_t right)
{
    const lw_pool *pool = &s->job->pool;
    to.data += left * pool->channels << s->result_shift;
    if (pool->operation == LW_POOL_AVERAGE)
        write_means(s, b, to, sums, s->width.begin + left, s->width.begin + right);
    else
        write_maxima(s, b, to, sums, (right - left) * pool->channels);
}
