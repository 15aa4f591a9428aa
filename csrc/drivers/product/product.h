/* What the drivers of products share. */
#pragma once
#include "drivers/driver.h"

LW_INLINE const lw_product_kernels *kernels_of(const lw_work *work, const lw_product *product)
{
    return &work->kernels->product[product->type];
}

LW_INLINE size_t bytes_of(const lw_product *product, size_t elements)
{
    return elements * (product->type == LW_F16 ? 2 : 4);
}

LW_INLINE bool is_inside(const lw_product_axis *axis, ptrdiff_t position)
{
    return (size_t)position < axis->length;
}

LW_INLINE ptrdiff_t distance(lw_pixel_strides strides, size_t down, size_t right)
{
    return ((ptrdiff_t)down * strides.down) + ((ptrdiff_t)right * strides.right);
}

LW_INLINE size_t tap_count(const lw_product *product)
{
    return product->depth.taps * product->height.taps * product->width.taps;
}

LW_INLINE ptrdiff_t tap_position(const lw_product_axis *axis, size_t pixel, size_t tap)
{
    return axis->first + ((ptrdiff_t)pixel * axis->step) + ((ptrdiff_t)tap * axis->dilation);
}

/* The stage's epilogue, with its biases and addend at element `start`. The caller sets the addend's pitch. */
LW_INLINE lw_epilogue epilogue_at(const lw_work *work, size_t start)
{
    const lw_epilogue_operands *operands = work->epilogue;
    lw_epilogue epilogue = lw_epilogue_begin(work);
    if (operands->affine_count)
        epilogue.biases = (const float *)lw_view_locate(work, &operands->affine[0].operand, start);
    if (operands->addend.rank)
        epilogue.addend = lw_view_locate(work, &operands->addend, start);
    return epilogue;
}

/* Pixels of the result, which count on through its images and matrices, and the steps in which to fetch for them. */
typedef struct {
    size_t first, count, steps;
} lw_pixel_range;

/* Each adds to `ahead` what those pixels will touch, if product->fetches says so. The latter includes the addend. */
void lw_expect_source(const lw_work *work, const lw_product *product, lw_pixel_range range, lw_lookahead *ahead);
void lw_expect_result(const lw_work *work, const lw_product *product, lw_pixel_range range, lw_lookahead *ahead);

/* Fills `ahead` with both and returns it, or NULL if there is nothing to fetch. */
LW_INLINE lw_lookahead *expect_pixels(const lw_work *work, const lw_product *product, lw_pixel_range range,
                                      lw_lookahead *ahead)
{
    ahead->count = 0;
    lw_expect_source(work, product, range, ahead);
    lw_expect_result(work, product, range, ahead);
    return ahead->count ? ahead : NULL;
}

/* What the drivers do for units, for some whole lines of the result: by their rows, or by image and height. */
void lw_gemm_lines(const lw_work *work, size_t first_row, size_t end_row, lw_lookahead *ahead);
void lw_tap_lines(const lw_work *work, size_t image, size_t top, size_t bottom, lw_lookahead *ahead);

/* Where the kernels store the block that begins at element `start`. */
LW_INLINE char *destination(const lw_work *work, const lw_product *product, size_t start)
{
    return product->is_direct ? lw_view_locate(work, &work->chain->result, start) : work->scratch;
}

/* The part of a block that lies in the panel that begins at its `column`. */
LW_INLINE lw_sums panel_of(const lw_product *product, lw_sums block, size_t column)
{
    const size_t bytes = bytes_of(product, column);
    block.dst += bytes;
    block.columns = lw_min(product->weights.panel_columns, block.columns - column);
    if (block.epilogue.biases)
        block.epilogue.biases = (const float *)((const char *)block.epilogue.biases + bytes);
    if (block.epilogue.addend)
        block.epilogue.addend += bytes;
    return block;
}
