/* Convolutions and matrix products, of float32.
 *
 * A stage is `matrices` independent products, each with weights of its own: a convolution's groups, or a batch. The
 * rows of each are the result's pixels, by image, depth, height and width, and its columns are the result's channels.
 * The stage numbers its elements by matrix, row and column. Its epilogue may have one affine step, a bias that is the
 * same in every row. The bias and the addend are float32 with adjacent columns, viewed over the stage's elements. */
#pragma once
#include "interface/view.h"

/* Tap t of pixel i is at position first + i * step + t * dilation. Outside [0, length) the source is zero. */
typedef struct {
    size_t length, count, taps;
    ptrdiff_t first, step, dilation; /* the last two are positive */
    ptrdiff_t source_stride;
} lw_product_axis;

/* The weights of a matrix are panels of adjacent columns. Each has a row for each tap and channel, in that order. */
typedef struct {
    lw_view matrices; /* where each begins */
    size_t panel_columns;
    ptrdiff_t panel_stride, row_stride;
} lw_panels;

typedef struct {
    size_t images, columns;
    size_t channels; /* of the source, that each tap sums over */
    lw_product_axis depth, height, width;
    lw_view source; /* over matrices and images: where each image begins */
    lw_panels weights;
    bool is_direct; /* kernels store to the result; otherwise to the start of scratch, from which the chain runs */
} lw_product;

enum lw_gemm_kernel { LW_GEMM_TILES, LW_GEMM_SINGLE_ROW, LW_GEMM_DOTS, LW_GEMM_COUNT };

/* LW_DRIVER_GEMM, for a source with adjacent channels. A unit is a block of rows and columns. */
typedef struct {
    lw_product product;
    enum lw_gemm_kernel kernel;
    size_t run; /* no block crosses a multiple of this many rows, within which the next two hold */
    ptrdiff_t result_pitch, addend_pitch;
    size_t block_rows, block_columns;  /* the latter is whole panels */
    size_t chunk_taps, chunk_channels; /* the part of a panel that one call of the kernel takes */
    size_t table_offset;               /* in scratch: a pointer for each tap and each row of a block */
    size_t zeros_offset, zeros_bytes;  /* what those of padding point to */
} lw_gemm_stage;

/* The bytes from a pixel to the one below it, and to the one on its right. */
typedef struct {
    ptrdiff_t down, right;
} lw_pixel_strides;

/* LW_DRIVER_TAP_LISTS, for a source with any strides. A unit is a rectangle of pixels, of one matrix. */
typedef struct {
    lw_product product;
    bool is_depthwise; /* there is one channel for each column, and those are adjacent */
    ptrdiff_t channel_stride;
    lw_pixel_strides result, addend;
    size_t block_height, block_width;
    size_t list_offset; /* in scratch: an lw_tap for each tap and channel */
} lw_tap_stage;

/* The bytes from a pixel's place in the source to a value, and from the start of a panel to its weights. */
typedef struct {
    ptrdiff_t source, weights;
} lw_tap;
