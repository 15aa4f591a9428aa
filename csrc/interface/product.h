/* Convolutions and matrix products.
 *
 * A stage is `matrices` independent products, each with weights of its own: a convolution's groups, or a batch. The
 * rows of each are the result's pixels, by image, depth, height and width, and its columns are the result's channels.
 * The stage numbers its elements by matrix, row and column. Its epilogue may have one affine step, a bias that is the
 * same in every row. The bias and the addend have adjacent columns, and are viewed over the stage's elements. */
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

/* The arrays that are too large for the near caches, and so are fetched ahead. Their pixels are evenly spaced. */
typedef struct {
    size_t planes, pixel_bytes; /* of the source: none, one with all the channels, or up to four */
    ptrdiff_t plane_stride;
    ptrdiff_t result_pitch, addend_pitch; /* or 0 */
} lw_fetches;

typedef struct {
    enum lw_type type; /* float32 or float16: of the source, the weights, the sums, the bias and the addend */
    size_t images, columns;
    size_t channels; /* of the source, that each tap sums over */
    lw_product_axis depth, height, width;
    lw_view source; /* over matrices and images: where each image begins */
    lw_panels weights;
    lw_fetches fetches;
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
    size_t block_steps;                /* the tiles that the kernel takes for all the columns of a block of rows */
    size_t table_offset;               /* in scratch: a pointer for each tap and each row of a block */
    size_t zeros_offset, zeros_bytes;  /* what those of padding point to */
} lw_gemm_stage;

/* The bytes from a pixel to the one below it, and to the one on its right. */
typedef struct {
    ptrdiff_t down, right;
} lw_pixel_strides;

enum lw_tap_kernel {
    LW_TAPS_FEW_CHANNELS,
    LW_TAPS_DEPTHWISE, /* there is one channel for each column, and those are adjacent */
    LW_TAPS_SLIDING,   /* the same, with a width that lw_product_kernels.sliding has a kernel for */
};

/* LW_DRIVER_TAP_LISTS, for a source with any strides. A unit is a rectangle of pixels, of one matrix. */
typedef struct {
    lw_product product;
    enum lw_tap_kernel kernel;
    ptrdiff_t channel_stride;
    lw_pixel_strides result, addend;
    size_t block_height, block_width;
    size_t block_steps; /* the tiles that the kernel takes for a block */
    size_t list_offset; /* in scratch: an lw_tap for each tap and channel */
} lw_tap_stage;

/* The bytes from a pixel's place in the source to a value, and from the start of a panel to its weights. */
typedef struct {
    ptrdiff_t source, weights;
} lw_tap;

/* Winograd's F(2, 3) and F(4, 3), in two dimensions: the side of a tile of the result. */
enum lw_winograd_tile { LW_TILE_TWO, LW_TILE_FOUR, LW_TILE_COUNT };

/* One image-shaped matrix with 3 x 3 adjacent taps at stride 1, and adjacent channels. Each tile of the result has
 * (side + 2)^2 points, each of which is a matrix product of its own. The weights have the points in the place of taps.
 * LW_DRIVER_WINOGRAD: a unit is a block of tiles and columns.
 * LW_DRIVER_WINOGRAD_SOURCE: a unit is a tile, which it leaves in `shared_points` for the other driver. */
typedef struct {
    lw_product product;
    enum lw_winograd_tile tile;
    lw_pixel_strides result, addend;
    size_t block_tiles, block_columns; /* the latter is whole panels */
    size_t chunk_channels;
    size_t block_steps;    /* the tiles of sums that the kernel takes for all the columns of a block */
    lw_view shared_points; /* if there is one block of tiles and its source is transformed by a stage of its own */
    /* In scratch, after the block of the result that a chain takes. The points are by point, tile and channel. */
    size_t source_offset, source_point_pitch, source_tile_pitch;
    size_t sums_offset, sums_point_pitch, sums_tile_pitch;
    size_t sums_vector_columns; /* the sums are computed up to a multiple of this many */
    size_t table_offset;        /* a pointer for each tile of a block */
    size_t zeros_offset;        /* a pixel of padding */
} lw_winograd_stage;
