/* Moves a tensor in two-dimensional blocks, so that a transposition uses whole cache lines on both sides. */
#include "drivers/driver.h"

void lw_drive_reorder(const lw_work *work, size_t begin, size_t end)
{
    const lw_reorder *job = work->parameters;
    const lw_view *source = &job->source;
    const lw_view *target = &job->target;
    const lw_dim row = source->dims[source->rank - 2];
    const lw_dim column = source->dims[source->rank - 1];
    const size_t across = (column.size + job->block_columns - 1) / job->block_columns;
    const size_t down = (row.size + job->block_rows - 1) / job->block_rows;
    const int shift = lw_type_shift(source->type);

    for (size_t unit = begin; unit < end; unit++) {
        const size_t left = unit % across * job->block_columns;
        const size_t top = unit / across % down * job->block_rows;
        const size_t start = (((unit / across / down * row.size) + top) * column.size) + left;
        lw_block block = {
            .src = lw_view_locate(work, source, start),
            .rows = lw_min(job->block_rows, row.size - top),
            .columns = lw_min(job->block_columns, column.size - left),
            .src_row = row.stride,
            .src_column = column.stride,
        };
        if (work->chain->is_bare) {
            block.dst = lw_view_locate(work, target, start);
            block.dst_row = target->dims[target->rank - 2].stride;
            block.dst_column = target->dims[target->rank - 1].stride;
            if (job->goes_across)
                work->kernels->transpose_across[shift](&block);
            else
                lw_move_block(work->kernels, block, shift, source->unaligned || target->unaligned,
                              source->swapped != target->swapped);
            continue;
        }
        block.dst = work->scratch;
        block.dst_row = (ptrdiff_t)(block.columns << shift);
        block.dst_column = (ptrdiff_t)1 << shift;
        lw_move_block(work->kernels, block, shift, source->unaligned, source->swapped);
        lw_chain_run_rows(work, (lw_produced){block.dst, block.dst_row, start, column.size, block.rows, block.columns});
    }
}
