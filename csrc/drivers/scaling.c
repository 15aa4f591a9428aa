/* Scales and shifts a dense tensor by small operands, which are converted once and then stay in the cache. */
#include "drivers/driver.h"

/* The operand's n values from `start` on, repeated to `length`, or NULL if there is none. */
static float *converted(const lw_work *work, const lw_view *operand, size_t start, size_t n, size_t length,
                        bool negates, float *values)
{
    if (!operand->rank)
        return NULL;
    lw_view_gather(work, operand, LW_F32, start, n, values);
    if (negates)
        work->kernels->scale[LW_F32](
            &(lw_scaled_rows){(char *)values, (char *)values, 1, n, (float[]){-1}, .by_rows = true});
    lw_repeat(work->kernels, (char *)values, n * sizeof *values, length * sizeof *values);
    return values;
}

static void convert_operands(const lw_work *work, lw_scaled_rows *rows, size_t start, size_t n, size_t length)
{
    const lw_scaling *job = work->parameters;
    float *room = (float *)work->scratch;
    rows->factors = converted(work, &job->factors, start, n, length, false, room);
    rows->terms = converted(work, &job->terms, start, n, length, job->subtracts, room + length);
}

void lw_drive_scaling(const lw_work *work, size_t begin, size_t end)
{
    const lw_scaling *job = work->parameters;
    lw_scaled_rows rows = {.by_rows = !job->period, .relu = job->relu};
    if (job->period)
        convert_operands(work, &rows, 0, job->period, job->row);
    const size_t stop = lw_min(end * job->unit_rows * job->row, job->count);
    for (size_t at = begin * job->unit_rows * job->row; at < stop; at += rows.rows * rows.n) {
        rows.n = lw_min(job->row, stop - at);
        rows.rows = lw_min((stop - at) / rows.n, LW_SCALED_ROWS);
        if (!job->period)
            convert_operands(work, &rows, at / job->row, rows.rows, rows.rows);
        rows.src = lw_view_locate(work, &job->source, at);
        rows.dst = lw_view_locate(work, &work->chain->result, at);
        work->kernels->scale[job->source.type](&rows);
    }
}
