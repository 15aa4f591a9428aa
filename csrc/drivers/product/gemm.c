/* A product as a matrix multiplication whose rows are read through a table of pointers, one for each tap.
 * A block's source stays in the second-level cache, and a chunk of a panel in the first while the rows go by. */
#include "drivers/product/product.h"

/* The pointers of one tap, for pixels [x, x + n) of a line of the source. */
LW_INLINE void point_along(const lw_product_axis *width, const char *line, size_t x, size_t n, size_t tap,
                           const char *zeros, const char **entries)
{
    const lw_product_axis axis = *width;
    ptrdiff_t position = tap_position(&axis, x, tap);
    for (size_t i = 0; i < n; i++, position += axis.step)
        entries[i] = line && is_inside(&axis, position) ? line + (position * axis.source_stride) : zeros;
}

/* Fills table[tap * rows + r] for rows [first_row, first_row + rows), which count on through the matrices. */
static void fill_table(const lw_work *work, const lw_product *product, size_t first_row, size_t rows, const char *zeros,
                       const char **table)
{
    const lw_product_axis *depth = &product->depth, *height = &product->height, *width = &product->width;
    for (size_t r = 0, n; r < rows; r += n) {
        const size_t x = (first_row + r) % width->count, lines = (first_row + r) / width->count;
        const size_t y = lines % height->count, slices = lines / height->count;
        const char *image = lw_view_locate(work, &product->source, slices / depth->count);
        n = lw_min(rows - r, width->count - x);
        const char **entries = table + r;
        for (size_t depth_tap = 0; depth_tap < depth->taps; depth_tap++) {
            const ptrdiff_t slice = tap_position(depth, slices % depth->count, depth_tap);
            for (size_t height_tap = 0; height_tap < height->taps; height_tap++) {
                const ptrdiff_t row = tap_position(height, y, height_tap);
                const char *line = NULL;
                if (is_inside(depth, slice) && is_inside(height, row))
                    line = image + (slice * depth->source_stride) + (row * height->source_stride);
                for (size_t width_tap = 0; width_tap < width->taps; width_tap++, entries += rows)
                    point_along(width, line, x, n, width_tap, zeros, entries);
            }
        }
    }
}

/* The first chunk takes the bias and the addend, each later one adds to what is there, and the last one clamps.
 * Summing each chunk from zero also keeps the rounding error of a long sum small. */
static void multiply_panel(const lw_work *work, lw_sums sums, const char *const *table, const char *panel)
{
    const lw_gemm_stage *stage = work->parameters;
    const size_t taps = tap_count(&stage->product), channels = stage->product.channels;
    lw_gemm gemm = {.sums = sums,
                    .a_pitch = sums.rows,
                    .zeros = stage->zeros_bytes ? work->scratch + stage->zeros_offset : NULL,
                    .b_pitch = stage->product.weights.row_stride};
    for (size_t tap = 0; tap < taps; tap += stage->chunk_taps) {
        for (size_t channel = 0; channel < channels; channel += stage->chunk_channels) {
            gemm.taps = lw_min(stage->chunk_taps, taps - tap);
            gemm.channels = lw_min(stage->chunk_channels, channels - channel);
            gemm.a = table + (tap * sums.rows);
            gemm.a_offset = bytes_of(&stage->product, channel);
            gemm.b = panel + ((ptrdiff_t)((tap * channels) + channel) * gemm.b_pitch);
            const bool is_last = tap + gemm.taps == taps && channel + gemm.channels == channels;
            gemm.sums.epilogue.clamps = sums.epilogue.clamps && is_last;
            kernels_of(work, &stage->product)->gemm[stage->kernel](&gemm);
            gemm.sums.epilogue.biases = NULL;
            gemm.sums.epilogue.addend = sums.dst;
            gemm.sums.epilogue.addend_pitch = sums.pitch;
        }
    }
}

static void multiply_block(const lw_work *work, size_t row, size_t rows, size_t column, const char *const *table,
                           lw_lookahead *ahead)
{
    const lw_gemm_stage *stage = work->parameters;
    const lw_product *product = &stage->product;
    const lw_panels *weights = &product->weights;
    const size_t start = (row * product->columns) + column;
    const size_t columns = lw_min(stage->block_columns, product->columns - column);
    lw_sums block = {.dst = destination(work, product, start),
                     .pitch = product->is_direct ? stage->result_pitch : (ptrdiff_t)bytes_of(product, columns),
                     .rows = rows,
                     .columns = columns,
                     .epilogue = epilogue_at(work, start),
                     .ahead = ahead};
    block.epilogue.addend_pitch = stage->addend_pitch;

    const size_t matrix_rows = product->images * product->depth.count * product->height.count * product->width.count;
    const char *panel = lw_view_locate(work, &weights->matrices, row / matrix_rows);
    panel += (ptrdiff_t)(column / weights->panel_columns) * weights->panel_stride;
    for (size_t n = 0; n < columns; n += weights->panel_columns, panel += weights->panel_stride)
        multiply_panel(work, panel_of(product, block, n), table, panel);
    if (!product->is_direct)
        lw_chain_run_rows(work, (lw_produced){block.dst, block.pitch, start, product->columns, rows, columns});
}

void lw_drive_gemm(const lw_work *work, size_t begin, size_t end)
{
    const lw_gemm_stage *stage = work->parameters;
    assert(stage->chunk_taps == 1 || stage->chunk_channels == stage->product.channels);
    const size_t across = divide_up(stage->product.columns, stage->block_columns);
    const size_t down = divide_up(stage->run, stage->block_rows);
    const char **table = (const char **)(work->scratch + stage->table_offset);
    char *zeros = work->scratch + stage->zeros_offset;
    memset(zeros, 0, stage->zeros_bytes);

    lw_lookahead next_block, *ahead = NULL;

    for (size_t unit = begin; unit < end; unit++) {
        const size_t row_in_run = unit / across % down * stage->block_rows;
        const size_t row = (unit / across / down * stage->run) + row_in_run;
        const size_t rows = lw_min(stage->block_rows, stage->run - row_in_run);
        if (unit == begin || unit % across == 0) {
            fill_table(work, &stage->product, row, rows, zeros, table);
            const size_t next_rows = lw_min(stage->block_rows, stage->run - row_in_run - rows);
            ahead = expect_pixels(work, &stage->product, (lw_pixel_range){row + rows, next_rows, stage->block_steps},
                                  &next_block);
        }
        multiply_block(work, row, rows, unit % across * stage->block_columns, table, ahead);
    }
}

void lw_gemm_lines(const lw_work *work, size_t first_row, size_t end_row, lw_lookahead *ahead)
{
    const lw_gemm_stage *stage = work->parameters;
    const char **table = (const char **)(work->scratch + stage->table_offset);
    char *zeros = work->scratch + stage->zeros_offset;
    memset(zeros, 0, stage->zeros_bytes);
    for (size_t row = first_row, rows; row < end_row; row += rows) {
        rows = lw_min(lw_min(stage->block_rows, end_row - row), stage->run - (row % stage->run));
        fill_table(work, &stage->product, row, rows, zeros, table);
        for (size_t column = 0; column < stage->product.columns; column += stage->block_columns)
            multiply_block(work, row, rows, column, table, ahead);
    }
}
