/* An image whose lengths and strides are those of the call's own arrays, and the result that is drawn from it. */
#pragma once
#include "interface/view.h"

enum {
    LW_READING_LANES = 4,
    LW_OUTPUT_BLOCK = 8 /* tables go on to a multiple of this many outputs */
};

/* Channels that lie side by side in a row of a plane: lane l of pixel x is element (x >> x_shift) * step + first + l.
 */
typedef struct {
    size_t first, step;
    int32_t x_shift;
    int32_t channels[LW_READING_LANES]; /* of the result, for each lane; -1 for a lane that is left out */
} lw_reading;

/* Rows of cells. A cell is `cell` elements from the next, and only its first `used` may be touched. */
typedef struct {
    lw_view array;       /* its dims are not used */
    size_t channel;      /* the index along the channel axis at which a cell begins */
    bool runs_backwards; /* along that axis */
    bool is_in_place;    /* a row is a run that the image's `blend` reads where it is */
    size_t cell, used;
    int32_t x_shift, y_shift; /* log2 of the pixels that share a cell, and a row */
    size_t reading_count;
    const lw_reading *readings;
} lw_plane;

/* With y = max(Y - floor, 0) * scale, and a and b the chroma less 128 that go with the first and last channel:
 *     y + own_first * a,   y + green_first * a + green_last * b,   y + own_last * b,   each clamped to [0, 255]. */
typedef struct {
    float floor, scale;
    float own_first, own_last, green_first, green_last;
} lw_yuv_matrix;

/* The planes of a YUV image are 2-D arrays of bytes, and its readings put luma in channel 1, between the chroma. */
typedef struct {
    int32_t item_axis, channel_axis, row_axis, column_axis; /* of each plane's array; -1 if it has none */
    size_t plane_count;
    const lw_plane *planes;
    bool is_yuv;
    lw_yuv_matrix matrix;
} lw_image;

/* The stage numbers the result by item, channel, row and column, or with the channel last. A unit is a row of an item.
 * Drivers draw a band of rows of one strip as planes of float32, or of int32 if the chain is given that. Where the
 * result is such planes, and the post-ops are none or fold into the epilogue's affine steps, they draw on the result
 * itself. */
typedef struct {
    size_t channels, height, width;
    bool has_channels_last;
    bool makes_bytes; /* of such pixels, for the chain */
    bool may_be_direct;
    ptrdiff_t result_row, result_plane;   /* if so, the elements from one to the next */
    size_t strip, band;                   /* the most columns, and rows */
    size_t plane_pitch;                   /* elements */
    lw_view fill;                         /* over the channels; zeros if it is left out */
    size_t fill_at, planes_at, pixels_at; /* in the scratch, as each `at` is */
} lw_canvas;
