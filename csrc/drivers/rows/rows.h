/* What the drivers of rows share. */
#pragma once
#include "drivers/driver.h"

LW_INLINE bool is_sum(enum lw_row_operation operation)
{
    return operation == LW_ROWS_SUM || operation == LW_ROWS_MEAN;
}

LW_INLINE bool seeks_greatest(enum lw_row_operation operation)
{
    return operation == LW_ROWS_MAX || operation == LW_ROWS_ARGMAX;
}

LW_INLINE bool gives_positions(enum lw_row_operation operation)
{
    return operation == LW_ROWS_ARGMAX || operation == LW_ROWS_ARGMIN;
}

/* Stores the statistics of `count` rows, which for a mean are still sums. `narrowed` has room for as many. */
LW_INLINE void store_totals(const lw_work *work, double *totals, size_t first_row, size_t count, float *narrowed)
{
    const lw_rows *job = work->parameters;
    for (size_t i = 0; job->operation == LW_ROWS_MEAN && i < count; i++)
        totals[i] /= (double)job->length;
    if (job->skips_chain) {
        lw_view_write(work, &work->chain->result, LW_F64, first_row, count, totals);
        return;
    }
    lw_convert(work->kernels, narrowed, LW_F32, totals, LW_F64, count);
    lw_chain_run(work, narrowed, first_row, count);
}
