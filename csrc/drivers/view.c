/* The one adapter between arrays as users hold them and the dense, aligned, native runs that kernels take. */
#include "drivers/driver.h"

enum { STAGING_BYTES = 8192 };

static void move_bytewise(const lw_block *block, size_t size, bool swap_bytes)
{
    for (ptrdiff_t r = 0; r < (ptrdiff_t)block->rows; r++) {
        for (ptrdiff_t c = 0; c < (ptrdiff_t)block->columns; c++) {
            char *dst = block->dst + (r * block->dst_row) + (c * block->dst_column);
            const char *src = block->src + (r * block->src_row) + (c * block->src_column);
            for (size_t i = 0; i < size; i++)
                dst[i] = src[swap_bytes ? size - 1 - i : i];
        }
    }
}

static lw_block with_rows_reversed(lw_block b)
{
    b.dst += ((ptrdiff_t)b.rows - 1) * b.dst_row;
    b.src += ((ptrdiff_t)b.rows - 1) * b.src_row;
    b.dst_row = -b.dst_row;
    b.src_row = -b.src_row;
    return b;
}

/* The pieces grow until they are worth a kernel's loop. */
void lw_repeat(const lw_kernels *kernels, char *dst, size_t period, size_t bytes)
{
    for (size_t filled = period, piece = period; filled < bytes;) {
        piece = lw_min(piece < 256 ? filled : piece, bytes - filled);
        const size_t rows = piece < 256 ? lw_min(7, (bytes - filled) / piece) : (bytes - filled) / piece;
        kernels->copy_rows(
            &(lw_block){.dst = dst + filled, .src = dst, .rows = rows, .columns = piece, .dst_row = (ptrdiff_t)piece});
        filled += rows * piece;
    }
}

void lw_move_block(const lw_kernels *kernels, lw_block block, int shift, bool unaligned, bool swap_bytes)
{
    const ptrdiff_t size = (ptrdiff_t)1 << shift;
    if (block.dst_column != size && block.rows > 1 && (block.dst_row == size || block.dst_row == -size))
        block = lw_block_turned(block.dst_row < 0 ? with_rows_reversed(block) : block);
    if (block.dst_column == -size)
        block = lw_block_turned(with_rows_reversed(lw_block_turned(block)));
    if (block.src_row == -size)
        block = with_rows_reversed(block);

    const bool dense_dst = block.dst_column == size;
    if (dense_dst && block.src_column == size && !swap_bytes) {
        block.columns <<= shift;
        const size_t rows = block.rows;
        if (block.src_row == 0 && rows > 32 && block.dst_row == (ptrdiff_t)block.columns)
            block.rows = 1;
        kernels->copy_rows(&block);
        if (block.rows < rows)
            lw_repeat(kernels, block.dst, block.columns, rows * block.columns);
    } else if (unaligned || swap_bytes) {
        move_bytewise(&block, size, swap_bytes);
    } else if (dense_dst && block.src_column == 0 && block.columns > 4) {
        kernels->fill_rows[shift](&block);
    } else if (dense_dst && block.src_row == size && block.rows > 1) {
        kernels->transpose[shift](&block);
    } else {
        if (block.columns <= 4 && block.rows > block.columns)
            block = lw_block_turned(block);
        kernels->copy_strided[shift](&block);
    }
}

/* Copies between elements [start, start + n) of the view and `dense`, in blocks of the view's last two dims. */
static void transfer(const lw_work *work, const lw_view *view, size_t start, size_t n, char *dense, bool writing)
{
    const int shift = lw_type_shift(view->type);
    const lw_dim inner = view->dims[view->rank - 1];
    const lw_dim outer = view->rank > 1 ? view->dims[view->rank - 2] : (lw_dim){1, 0};
    size_t column = start % inner.size;
    size_t row = start / inner.size % outer.size;
    while (n) {
        const size_t columns = lw_min(inner.size - column, n);
        const size_t rows = columns == inner.size ? lw_min(outer.size - row, n / columns) : 1;
        char *strided = lw_view_locate(work, view, start);
        const ptrdiff_t size = (ptrdiff_t)1 << shift;
        const ptrdiff_t pitch = (ptrdiff_t)columns * size;
        const lw_block block = writing
                                   ? (lw_block){strided, dense, rows, columns, outer.stride, inner.stride, pitch, size}
                                   : (lw_block){dense, strided, rows, columns, pitch, size, outer.stride, inner.stride};
        lw_move_block(work->kernels, block, shift, view->unaligned, view->swapped);
        dense += rows * pitch;
        start += rows * columns;
        n -= rows * columns;
        column = 0;
        row = row + rows == outer.size ? 0 : row + rows;
    }
}

void lw_view_gather(const lw_work *work, const lw_view *view, enum lw_type type, size_t start, size_t n, void *buffer)
{
    if (type == view->type) {
        transfer(work, view, start, n, buffer, false);
        return;
    }
    const char *run = lw_view_run(work, view, start, n);
    if (run) {
        lw_convert(work->kernels, buffer, type, run, view->type, n);
        return;
    }
    _Alignas(64) char staging[STAGING_BYTES];
    for (size_t done = 0, count; done < n; done += count) {
        count = lw_min(n - done, (size_t)STAGING_BYTES >> lw_type_shift(view->type));
        transfer(work, view, start + done, count, staging, false);
        lw_convert(work->kernels, (char *)buffer + (done << lw_type_shift(type)), type, staging, view->type, count);
    }
}

const void *lw_view_read(const lw_work *work, const lw_view *view, enum lw_type type, size_t start, size_t n,
                         void *buffer)
{
    const char *run = type == view->type ? lw_view_run(work, view, start, n) : NULL;
    if (run)
        return run;
    lw_view_gather(work, view, type, start, n, buffer);
    return buffer;
}

void lw_view_write(const lw_work *work, const lw_view *view, enum lw_type type, size_t start, size_t n,
                   const void *values)
{
    if (type == view->type) {
        transfer(work, view, start, n, (char *)values, true);
        return;
    }
    char *run = lw_view_run(work, view, start, n);
    if (run) {
        lw_convert(work->kernels, run, view->type, values, type, n);
        return;
    }
    _Alignas(64) char staging[STAGING_BYTES];
    for (size_t done = 0, count; done < n; done += count) {
        count = lw_min(n - done, (size_t)STAGING_BYTES >> lw_type_shift(view->type));
        const char *part = (const char *)values + (done << lw_type_shift(type));
        lw_convert(work->kernels, staging, view->type, part, type, count);
        transfer(work, view, start + done, count, staging, true);
    }
}
