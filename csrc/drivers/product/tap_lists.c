/* A convolution with few channels to sum over, as rectangles of pixels that have the same taps inside the source.
 * The kernel gets a list of those taps, so padding costs nothing and the source may have any strides. */
#include "drivers/product/product.h"

/* Consecutive pixels of an axis, and the taps that all of them have inside the source. */
typedef struct {
    size_t pixel, pixels;
    size_t first_tap, end_tap;
} span;

static span span_of_one(const lw_product_axis *axis, size_t pixel)
{
    const ptrdiff_t first = tap_position(axis, pixel, 0), length = (ptrdiff_t)axis->length;
    const size_t before = first < 0 ? divide_up(-first, axis->dilation) : 0;
    const size_t up_to_end = first < length ? divide_up(length - first, axis->dilation) : 0;
    const size_t end_tap = lw_min(up_to_end, axis->taps);
    return before < end_tap ? (span){pixel, 1, before, end_tap} : (span){pixel, 1, 0, 0};
}

/* The longest span that begins at `pixel` and stops by `end`. */
static span next_span(const lw_product_axis *axis, size_t pixel, size_t end)
{
    span found = span_of_one(axis, pixel);
    if (found.end_tap - found.first_tap == axis->taps) {
        const size_t room = axis->length - 1 - tap_position(axis, pixel, axis->taps - 1);
        found.pixels = lw_min((room / axis->step) + 1, end - pixel);
        return found;
    }
    for (; pixel + found.pixels < end; found.pixels++) {
        const span next = span_of_one(axis, pixel + found.pixels);
        if (next.first_tap != found.first_tap || next.end_tap != found.end_tap)
            break;
    }
    return found;
}

/* Whether the channels of a window's line are one run of adjacent values. */
LW_INLINE bool has_dense_lines(const lw_tap_stage *stage)
{
    const lw_product *product = &stage->product;
    return stage->kernel == LW_TAPS_FEW_CHANNELS &&
           (product->channels == 1 || stage->channel_stride == (ptrdiff_t)bytes_of(product, 1)) &&
           product->width.dilation * product->width.source_stride == (ptrdiff_t)bytes_of(product, product->channels);
}

/* The taps of a rectangle's first pixel, from the start of its image. With `by_lines`, one stands for each line. */
static lw_tap_sums list_taps(const lw_work *work, span z, span y, span x, bool by_lines)
{
    const lw_tap_stage *stage = work->parameters;
    const lw_product *product = &stage->product;
    const lw_product_axis *depth = &product->depth, *height = &product->height, *width = &product->width;
    const ptrdiff_t row_stride = product->weights.row_stride;
    const size_t end_tap = by_lines ? lw_min(x.first_tap + 1, x.end_tap) : x.end_tap;
    const size_t channels = by_lines ? 1 : product->channels;
    lw_tap *list = (lw_tap *)(work->scratch + stage->list_offset);
    size_t count = 0;
    for (size_t i = z.first_tap; i < z.end_tap; i++) {
        for (size_t j = y.first_tap; j < y.end_tap; j++) {
            const ptrdiff_t line = (tap_position(depth, z.pixel, i) * depth->source_stride) +
                                   (tap_position(height, y.pixel, j) * height->source_stride);
            for (size_t k = x.first_tap; k < end_tap; k++) {
                const size_t tap = (((i * height->taps) + j) * width->taps) + k;
                lw_tap next = {.source = line + (tap_position(width, x.pixel, k) * width->source_stride),
                               .weights = (ptrdiff_t)(tap * product->channels) * row_stride};
                for (size_t channel = 0; channel < channels; channel++) {
                    list[count++] = next;
                    next.source += stage->channel_stride;
                    next.weights += row_stride;
                }
            }
        }
    }
    const size_t length = by_lines ? (x.end_tap - x.first_tap) * product->channels : 1;
    return (lw_tap_sums){.tap_count = count, .length = length, .taps = list, .weights_pitch = row_stride};
}

/* One unit: its pixels, and where they begin in each array. */
typedef struct {
    span slice;
    size_t top, bottom, left, right;
    const char *image, *weights;
    char *dst;
    lw_pixel_strides dst_strides;
    lw_epilogue epilogue;
    lw_lookahead *ahead;
} block;

static void run_panels(const lw_work *work, lw_tap_sums run)
{
    const lw_tap_stage *stage = work->parameters;
    const lw_product_kernels *kernels = kernels_of(work, &stage->product);
    if (stage->kernel != LW_TAPS_FEW_CHANNELS) {
        kernels->depthwise(&run);
        return;
    }
    const lw_panels *weights = &stage->product.weights;
    const lw_sums all = run.sums;
    for (size_t n = 0; n < all.columns; n += weights->panel_columns, run.weights += weights->panel_stride) {
        run.sums = panel_of(&stage->product, all, n);
        kernels->few_channels(&run);
    }
}

/* The kernel runs along the rows, but down a rectangle that is too narrow for its tiles, as those of borders are. */
static void run_rectangle(const lw_work *work, const block *b, span y, span x)
{
    enum { NARROW = 4 };
    const lw_tap_stage *stage = work->parameters;
    const lw_product *product = &stage->product;
    lw_tap_sums run = list_taps(work, b->slice, y, x, has_dense_lines(stage));
    run.sums = (lw_sums){.columns = product->columns, .epilogue = b->epilogue, .ahead = b->ahead};
    run.weights = b->weights;
    const lw_pixel_strides source = {product->height.step * product->height.source_stride,
                                     product->width.step * product->width.source_stride};
    const bool runs_down = x.pixels < NARROW && y.pixels > x.pixels;
    run.sums.rows = runs_down ? y.pixels : x.pixels;
    run.sums.pitch = runs_down ? b->dst_strides.down : b->dst_strides.right;
    run.sums.epilogue.addend_pitch = runs_down ? stage->addend.down : stage->addend.right;
    run.src_pitch = runs_down ? source.down : source.right;

    for (size_t line = 0; line < (runs_down ? x.pixels : y.pixels); line++) {
        const size_t down = runs_down ? 0 : line, right = runs_down ? line : 0;
        const size_t row = y.pixel - b->top + down, column = x.pixel - b->left + right;
        run.src = b->image + distance(source, down, right);
        run.sums.dst = b->dst + distance(b->dst_strides, row, column);
        if (b->epilogue.addend)
            run.sums.epilogue.addend = b->epilogue.addend + distance(stage->addend, row, column);
        run_panels(work, run);
    }
}

/* Whole rows of the block, since the sliding kernels leave out the padding at their ends. */
static void slide_along_rows(const lw_work *work, const block *b, span y)
{
    const lw_tap_stage *stage = work->parameters;
    const lw_product *product = &stage->product;
    const lw_product_axis *width = &product->width;
    const span x = {.pixel = b->left, .pixels = b->right - b->left, .end_tap = width->taps};
    const ptrdiff_t first = tap_position(width, x.pixel, 0), length = (ptrdiff_t)width->length;
    lw_sliding_sums run = {.lines = list_taps(work, b->slice, y, x, true),
                           .first = first < 0 ? -first : 0,
                           .end = first < length ? length - first : 0};
    lw_sums *sums = &run.lines.sums;
    *sums = (lw_sums){.pitch = b->dst_strides.right,
                      .rows = x.pixels,
                      .columns = product->columns,
                      .epilogue = b->epilogue,
                      .ahead = b->ahead};
    sums->epilogue.addend_pitch = stage->addend.right;
    run.lines.src_pitch = width->source_stride;
    run.lines.weights = b->weights;

    for (size_t down = 0; down < y.pixels; down++) {
        const size_t row = y.pixel - b->top + down;
        run.lines.src = b->image + ((ptrdiff_t)down * product->height.step * product->height.source_stride);
        sums->dst = b->dst + distance(b->dst_strides, row, 0);
        if (b->epilogue.addend)
            sums->epilogue.addend = b->epilogue.addend + distance(stage->addend, row, 0);
        kernels_of(work, product)->sliding[width->step - 1][(width->taps / 2) - 1](&run);
    }
}

/* The block at `top` and `left` of a slice, which counts on through the images and matrices. It stops by `end`. */
static void run_block(const lw_work *work, size_t slice, size_t top, size_t end, size_t left, lw_lookahead *ahead)
{
    const lw_tap_stage *stage = work->parameters;
    const lw_product *product = &stage->product;
    const size_t height = product->height.count, width = product->width.count, image = slice / product->depth.count;
    const size_t start = ((((slice * height) + top) * width) + left) * product->columns;
    block b = {.slice = span_of_one(&product->depth, slice % product->depth.count),
               .top = top,
               .bottom = lw_min(top + stage->block_height, end),
               .left = left,
               .right = lw_min(left + stage->block_width, width),
               .image = lw_view_locate(work, &product->source, image),
               .weights = lw_view_locate(work, &product->weights.matrices, image / product->images),
               .dst = destination(work, product, start),
               .epilogue = epilogue_at(work, start),
               .ahead = ahead};
    const size_t row_elements = (b.right - b.left) * product->columns;
    const lw_pixel_strides dense = {bytes_of(product, row_elements), bytes_of(product, product->columns)};
    b.dst_strides = product->is_direct ? stage->result : dense;

    span y, x;
    for (size_t row = b.top; row < b.bottom; row += y.pixels) {
        y = next_span(&product->height, row, b.bottom);
        if (stage->kernel == LW_TAPS_SLIDING && y.end_tap && b.slice.end_tap) {
            slide_along_rows(work, &b, y);
            continue;
        }
        for (size_t column = b.left; column < b.right; column += x.pixels) {
            x = next_span(&product->width, column, b.right);
            run_rectangle(work, &b, y, x);
        }
    }
    if (!product->is_direct) {
        const size_t step = width * product->columns;
        lw_chain_run_rows(work, (lw_produced){b.dst, dense.down, start, step, b.bottom - b.top, row_elements});
    }
}

void lw_drive_tap_lists(const lw_work *work, size_t begin, size_t end)
{
    const lw_tap_stage *stage = work->parameters;
    const size_t height = stage->product.height.count, width = stage->product.width.count;
    const size_t across = divide_up(width, stage->block_width), down = divide_up(height, stage->block_height);
    for (size_t unit = begin; unit < end; unit++) {
        const size_t slice = unit / across / down, top = unit / across % down * stage->block_height;
        const size_t bottom = lw_min(top + stage->block_height, height);
        const size_t lines_below = across == 1 ? lw_min(stage->block_height, height - bottom) : 0;
        const lw_pixel_range below = {((slice * height) + bottom) * width, lines_below * width, stage->block_steps};
        lw_lookahead next_block;
        lw_lookahead *ahead = expect_pixels(work, &stage->product, below, &next_block);
        run_block(work, slice, top, height, unit % across * stage->block_width, ahead);
    }
}

void lw_tap_lines(const lw_work *work, size_t image, size_t top, size_t bottom, lw_lookahead *ahead)
{
    const lw_tap_stage *stage = work->parameters;
    for (; top < bottom; top += stage->block_height)
        for (size_t left = 0; left < stage->product.width.count; left += stage->block_width)
            run_block(work, image, top, bottom, left, ahead);
}
