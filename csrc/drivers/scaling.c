/* Scales and shifts a dense tensor by small operands, which are converted once and then stay in the cache. */
#include "drivers/driver.h"

/* Points the epilogue to n values of each operand from `start` on, repeated to `length`. */
static void convert_operands(const lw_work *work, lw_epilogue *epilogue, size_t start, size_t n, size_t length)
{
    float *values = (float *)work->scratch;
    for (size_t s = 0; s < work->epilogue->affine_count; s++, values += length) {
        const lw_affine_step *step = &work->epilogue->affine[s];
        lw_view_gather(work, &step->operand, LW_F32, start, n, values);
        if (step->code == LW_OP_SUB)
            work->kernels->scale[LW_F32](
                &(lw_scaled_rows){(char *)values, (char *)values, 1, n, .by_rows = true, {.scales = (float[]){-1}}});
        lw_repeat(work->kernels, (char *)values, n * sizeof *values, length * sizeof *values);
        if (step->code == LW_OP_MUL)
            epilogue->scales = values;
        else
            epilogue->biases = values;
    }
}

void lw_drive_scaling(const lw_work *work, size_t begin, size_t end)
{
    const lw_scaling *job = work->parameters;
    lw_scaled_rows rows = {.by_rows = !job->period, .epilogue = lw_epilogue_begin(work)};
    if (job->period)
        convert_operands(work, &rows.epilogue, 0, job->period, job->row);
    const size_t stop = lw_min(end * job->unit_rows * job->row, job->count);
    for (size_t at = begin * job->unit_rows * job->row; at < stop; at += rows.rows * rows.n) {
        rows.n = lw_min(job->row, stop - at);
        rows.rows = lw_min((stop - at) / rows.n, LW_SCALED_ROWS);
        if (!job->period)
            convert_operands(work, &rows.epilogue, at / job->row, rows.rows, rows.rows);
        rows.src = lw_view_locate(work, &job->source, at);
        rows.dst = lw_view_locate(work, &work->chain->result, at);
        work->kernels->scale[job->source.type](&rows);
    }
}
