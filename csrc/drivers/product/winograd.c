/* A 3 x 3 convolution by Winograd's algorithm, a block of tiles at a time: their pixels become points, each point is
 * multiplied by its weights, and the sums become pixels again. Only the source and the result touch memory. */
#include "drivers/product/product.h"

enum { MOST_POINTS = 36 };

LW_INLINE size_t side_of(const lw_winograd_stage *stage)
{
    return stage->tile == LW_TILE_FOUR ? 4 : 2;
}

/* Tiles that lie side by side: where the first one is in the result, and how many there are. */
typedef struct {
    size_t image, top, left, count;
} tile_run;

/* The longest run that begins at `tile` and stops by `end`. */
static tile_run next_run(const lw_winograd_stage *stage, size_t tile, size_t end)
{
    const size_t side = side_of(stage);
    const size_t across = divide_up(stage->product.width.count, side);
    const size_t down = divide_up(stage->product.height.count, side);
    return (tile_run){.image = tile / across / down,
                      .top = tile / across % down * side,
                      .left = tile % across * side,
                      .count = lw_min(across - (tile % across), end - tile)};
}

/* The offsets of a tile's pixels from its first, which is at (y, x) of the source. Those of padding are `padding`. */
static void list_pixels(const lw_product *product, size_t span, ptrdiff_t y, ptrdiff_t x, uintptr_t padding,
                        uintptr_t *offsets)
{
    const lw_pixel_strides strides = {product->height.source_stride, product->width.source_stride};
    for (size_t i = 0; i < span; i++) {
        const bool is_row_inside = is_inside(&product->height, y + (ptrdiff_t)i);
        for (size_t j = 0; j < span; j++) {
            const bool is_pixel = is_row_inside && is_inside(&product->width, x + (ptrdiff_t)j);
            *offsets++ = is_pixel ? (uintptr_t)distance(strides, i, j) : padding;
        }
    }
}

LW_INLINE bool is_all_inside(const lw_product_axis *axis, ptrdiff_t first, size_t span)
{
    return first >= 0 && first + span <= axis->length;
}

/* Tiles [begin, end), to points that start at `points`. */
static void transform_source(const lw_work *work, size_t begin, size_t end, char *points)
{
    const lw_winograd_stage *stage = work->parameters;
    const lw_product *product = &stage->product;
    const lw_product_axis *height = &product->height, *width = &product->width;
    const size_t side = side_of(stage), span = side + 2;
    char *zeros = work->scratch + stage->zeros_offset;
    memset(zeros, 0, bytes_of(product, product->channels));
    uintptr_t inner[MOST_POINTS], border[MOST_POINTS];
    bool has_inner = false;
    lw_source_tile tile = {.channels = product->channels, .points = points, .point_pitch = stage->source_point_pitch};

    for (tile_run run; begin < end; begin += run.count) {
        run = next_run(stage, begin, end);
        const ptrdiff_t y = tap_position(height, run.top, 0);
        const uintptr_t line =
            (uintptr_t)lw_view_locate(work, &product->source, run.image) + (y * height->source_stride);
        for (size_t i = 0; i < run.count; i++, tile.points += stage->source_tile_pitch) {
            const ptrdiff_t x = tap_position(width, run.left + (i * side), 0);
            const bool is_inner = is_all_inside(height, y, span) && is_all_inside(width, x, span);
            uintptr_t *offsets = is_inner ? inner : border;
            tile.base = line + (x * width->source_stride);
            if (!(is_inner && has_inner))
                list_pixels(product, span, y, x, (uintptr_t)zeros - tile.base, offsets);
            has_inner |= is_inner;
            tile.offsets = offsets;
            kernels_of(work, product)->winograd_source[stage->tile](&tile);
        }
    }
}

/* A panel's weights lie in the order in which this reads them. */
static void multiply_points(const lw_work *work, size_t tiles, size_t column, size_t columns, lw_lookahead *ahead)
{
    const lw_winograd_stage *stage = work->parameters;
    const lw_product *product = &stage->product;
    const lw_panels *weights = &product->weights;
    const size_t points = (side_of(stage) + 2) * (side_of(stage) + 2);
    const size_t vector_columns = stage->sums_vector_columns;
    lw_gemm gemm = {.sums = {.pitch = (ptrdiff_t)stage->sums_tile_pitch, .rows = tiles, .ahead = ahead},
                    .taps = 1,
                    .a = (const char *const *)(work->scratch + stage->table_offset),
                    .b = lw_view_base(work, &weights->matrices),
                    .b_pitch = weights->row_stride};
    gemm.sums.epilogue.addend_pitch = gemm.sums.pitch;
    gemm.b += (ptrdiff_t)(column / weights->panel_columns) * weights->panel_stride;

    for (size_t n = 0; n < columns; n += weights->panel_columns) {
        gemm.sums.columns = lw_min(weights->panel_columns, divide_up(columns - n, vector_columns) * vector_columns);
        for (size_t point = 0; point < points; point++) {
            gemm.sums.dst =
                work->scratch + stage->sums_offset + (point * stage->sums_point_pitch) + bytes_of(product, n);
            for (size_t channel = 0; channel < product->channels; channel += gemm.channels) {
                gemm.channels = lw_min(stage->chunk_channels, product->channels - channel);
                gemm.a_offset = (point * stage->source_point_pitch) + bytes_of(product, channel);
                gemm.sums.epilogue.addend = channel ? gemm.sums.dst : NULL;
                kernels_of(work, product)->gemm[LW_GEMM_TILES](&gemm);
                gemm.b += (ptrdiff_t)gemm.channels * gemm.b_pitch;
            }
        }
    }
}

/* Takes the sums of a run of tiles, which start at `points`, through the epilogue and the chain. */
static void finish_run(const lw_work *work, tile_run run, size_t column, size_t columns, char *points)
{
    const lw_winograd_stage *stage = work->parameters;
    const lw_product *product = &stage->product;
    const size_t side = side_of(stage), height = product->height.count, width = product->width.count;
    const size_t rows = lw_min(side, height - run.top), pixels = lw_min(run.count * side, width - run.left);
    const size_t start = (((((run.image * height) + run.top) * width) + run.left) * product->columns) + column;
    const lw_pixel_strides dense = {bytes_of(product, pixels * columns), bytes_of(product, columns)};
    const lw_pixel_strides strides = product->is_direct ? stage->result : dense;
    char *dst = destination(work, product, start);
    const lw_epilogue epilogue = epilogue_at(work, start);
    lw_result_tile tile = {.sums = {.pitch = strides.down, .rows = rows, .columns = columns, .epilogue = epilogue},
                           .right = strides.right,
                           .addend_right = stage->addend.right,
                           .points = points,
                           .point_pitch = stage->sums_point_pitch};
    tile.sums.epilogue.addend_pitch = stage->addend.down;

    for (size_t x = 0; x < pixels; x += side, tile.points += stage->sums_tile_pitch) {
        tile.width = lw_min(side, pixels - x);
        tile.sums.dst = dst + distance(strides, 0, x);
        if (epilogue.addend)
            tile.sums.epilogue.addend = epilogue.addend + distance(stage->addend, 0, x);
        kernels_of(work, product)->winograd_result[stage->tile](&tile);
    }
    for (size_t y = 0; y < rows && !product->is_direct; y++) {
        const size_t first = start + (y * width * product->columns);
        lw_chain_run_rows(
            work, (lw_produced){dst + distance(dense, y, 0), dense.right, first, product->columns, pixels, columns});
    }
}

/* A block's share of the pixels, in the order of memory, one row of tiles further on than its own. */
static lw_lookahead *expect_block(const lw_work *work, size_t tile, size_t tiles, lw_lookahead *ahead)
{
    const lw_winograd_stage *stage = work->parameters;
    const lw_product *product = &stage->product;
    const size_t width = product->width.count, pixels = product->images * product->height.count * width;
    const double pixels_of_a_tile = (double)pixels / (double)tiles;
    const size_t lead = (side_of(stage) - 1) * width;
    const size_t first = lw_min((size_t)((double)tile * pixels_of_a_tile) + lead, pixels);
    const size_t end = lw_min((size_t)((double)(tile + stage->block_tiles) * pixels_of_a_tile) + lead, pixels);
    return expect_pixels(work, product, (lw_pixel_range){first, end - first, stage->block_steps}, ahead);
}

void lw_drive_winograd_source(const lw_work *work, size_t begin, size_t end)
{
    const lw_winograd_stage *stage = work->parameters;
    transform_source(work, begin, end, lw_view_base(work, &stage->shared_points) + (begin * stage->source_tile_pitch));
}

void lw_drive_winograd(const lw_work *work, size_t begin, size_t end)
{
    const lw_winograd_stage *stage = work->parameters;
    const lw_product *product = &stage->product;
    const size_t side = side_of(stage), across = divide_up(product->columns, stage->block_columns);
    const size_t tiles =
        product->images * divide_up(product->height.count, side) * divide_up(product->width.count, side);
    const bool is_transformed = stage->shared_points.rank != 0;
    char *source = is_transformed ? lw_view_base(work, &stage->shared_points) : work->scratch + stage->source_offset;
    const char **table = (const char **)(work->scratch + stage->table_offset);
    for (size_t i = 0; i < stage->block_tiles; i++)
        table[i] = source + (i * stage->source_tile_pitch);
    lw_lookahead next_block, *ahead = NULL;

    for (size_t unit = begin; unit < end; unit++) {
        const size_t first = unit / across * stage->block_tiles, last = lw_min(first + stage->block_tiles, tiles);
        const size_t column = unit % across * stage->block_columns;
        const size_t columns = lw_min(stage->block_columns, product->columns - column);
        if (!is_transformed && (unit == begin || column == 0))
            transform_source(work, first, last, source);
        if (unit == begin || column == 0)
            ahead = expect_block(work, last, tiles, &next_block);
        multiply_points(work, last - first, column, columns, ahead);
        tile_run run;
        for (size_t tile = first; tile < last; tile += run.count) {
            run = next_run(stage, tile, last);
            char *sums = work->scratch + stage->sums_offset + ((tile - first) * stage->sums_tile_pitch);
            finish_run(work, run, column, columns, sums);
        }
    }
}
