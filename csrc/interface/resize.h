/* LW_DRIVER_RESIZE: a separable linear map given by tables, which is resizing and also its adjoint.
 *
 * The source is planes x outer axes x rows x a dense row of pixels. Each row of the result is cut into strips, and a
 * thread goes down one strip in bands of rows. A unit is one row of one strip. */
#pragma once
#include "interface/epilogue.h"

/* Kernels that take weighted sums of whole runs, by the type read and the type written. */
enum lw_blend_id {
    LW_BLEND_F32_F32,
    LW_BLEND_F32_F16,
    LW_BLEND_F32_BF16,
    LW_BLEND_F32_I8,
    LW_BLEND_F32_U8,
    LW_BLEND_F16_F32,
    LW_BLEND_F16_F16,
    LW_BLEND_BF16_F32,
    LW_BLEND_I8_F32,
    LW_BLEND_U8_F32,
    LW_BLEND_I16_F32,
    LW_BLEND_MERGE_F32, /* from float32; adds the addend and applies relu, if asked */
    LW_BLEND_MERGE_F16,
    LW_BLEND_STREAM_F32,     /* LW_BLEND_F32_F32 for a result that the caches cannot hold */
    LW_BLEND_AFFINE_F32_F32, /* scale and shift the sums */
    LW_BLEND_AFFINE_F32_F16,
    LW_BLEND_AFFINE_I16_F32,
    LW_BLEND_AFFINE_I16_F16,
    /* With fixed-point weights. */
    LW_BLEND_FIXED_U8_F32,
    LW_BLEND_FIXED_I16_I8,
    LW_BLEND_FIXED_I16_U8,
    LW_BLEND_EVEN_ODD_U8, /* for LW_FILTER_TRANSPOSED */
    LW_BLEND_COUNT
};

/* Kernels that work along rows of small pixels; kernels/resize.h gives the tables of each. */
enum lw_filter_id {
    LW_FILTER_GATHER_F32,
    LW_FILTER_GATHER_I8,
    LW_FILTER_GATHER_U8,
    LW_FILTER_SEGMENTS_I8,
    LW_FILTER_SEGMENTS_U8,
    LW_FILTER_STRETCH,
    LW_FILTER_DOTS,
    LW_FILTER_PERMUTE_8,
    LW_FILTER_PERMUTE_4,
    LW_FILTER_SHUFFLE_I8,
    LW_FILTER_SHUFFLE_U8,
    LW_FILTER_COARSE_I8,
    LW_FILTER_COARSE_U8,
    LW_FILTER_SPLIT_U8,
    LW_FILTER_TRANSPOSED,
    LW_PICK_8,
    LW_PICK_16,
    LW_PICK_32,
    LW_PICK_PIXELS,
    LW_PICK_SHUFFLE,
    LW_FILTER_COUNT
};

/* Kernels that make rows of large pixels from one or two rows of their own type, in the order of lw_type. */
enum lw_cells_id { LW_CELLS_F32, LW_CELLS_F16, LW_CELLS_I8, LW_CELLS_U8, LW_CELLS_COUNT };

/* Kernels that make a row of colour pixels from two rows of uint8: as pixels of uint8, or as planes of floats. */
enum lw_corners_id { LW_CORNERS_U8, LW_CORNERS_F32, LW_CORNERS_F16, LW_CORNERS_COUNT };

/* Bits after the point: of fixed-point weights, and of the int16 rows that filters make of bytes. */
enum { LW_WEIGHT_BITS = 14, LW_ROW_BITS = 6 };

enum {
    LW_CORNERS_BLOCK = 16, /* pixels */
    LW_DEALT_BITS = 7,     /* after the point; the weights that make and read dealt rows have 15 */
    LW_DEALT_BLOCK = 32,   /* elements */
    LW_TURNED_ROWS = 16,   /* are filtered for the price of one */
    LW_TURNED_SPAN = 768   /* elements: two blocks more than any eight neighbouring pixels read */
};

enum {
    LW_RESIZE_MAX_OUTER = 3,
    LW_RESIZE_MAX_ROWS = 64, /* in a band, and in the ring */
    LW_RESIZE_GROUP = 16,    /* an outer axis sums this many taps at a time, and those sums in pairs */
    LW_RESIZE_CHUNK = 2048   /* and this many elements at a time */
};

/* Output j has the taps from starts[j] up to starts[j + 1]. None has the weight 0. */
typedef struct {
    const int32_t *starts, *indices;
    const void *weights; /* float32, or int16 for a fixed-point kernel */
} lw_taps;

typedef struct {
    size_t size;      /* in the result */
    size_t step;      /* between neighbours in the source: in the view's elements, */
    ptrdiff_t stride; /* and in bytes */
    lw_taps taps;     /* nearest has only the indices */
} lw_resize_axis;

/* The tables of one strip for an lw_filter_id. */
typedef struct {
    size_t taps, tap_step, group;
    const int32_t *offsets;
    const uint8_t *picks;
    const void *weights;
} lw_filter_tables;

/* Cells and corners do the pass across the rows too. */
enum lw_along { LW_ALONG_NOTHING, LW_ALONG_BLEND, LW_ALONG_FILTER, LW_ALONG_CELLS, LW_ALONG_CORNERS };

/* The pass along the row. */
typedef struct {
    int32_t method; /* an lw_along */
    int32_t kernel;
    int32_t comes_last;
    size_t width, strip;      /* pixels of the result: in a row, and in each strip but the last */
    size_t pixel;             /* elements */
    size_t span;              /* each strip reads this many elements of a source row, */
    const int64_t *begins;    /* from here */
    lw_taps taps;             /* LW_ALONG_BLEND and _CELLS: indices count pixels from the strip's beginning */
    lw_filter_tables windows; /* LW_ALONG_FILTER and _CORNERS: the first strip's, and how far apart they are */
    size_t offset_count, pick_count, weight_bytes;
} lw_resize_row;

/* Source rows that several rows of the result share are prepared once, and kept in a ring. The row taps then name
 * slots: rows[i] is kept in slot i % size, and row y of the result needs the i from lows[y] up to highs[y]. */
typedef struct {
    size_t size, pitch, row_count;
    const int32_t *rows, *lows, *highs;
} lw_resize_ring;

/* How a band leaves the last kernel. With planes, the stage numbers a pixel's elements outside the spatial axes.
 * Corners write planes themselves. */
enum lw_outlet {
    LW_OUTLET_RESULT,       /* it is written in place */
    LW_OUTLET_CHAIN,        /* through a tile */
    LW_OUTLET_PLANES,       /* through a tile, which is deinterleaved into the result */
    LW_OUTLET_PLANES_CHAIN, /* through a tile, which is deinterleaved for the chain */
};

typedef struct {
    int32_t kernel; /* the last blend, or the cells or corners */
    int32_t type;   /* that it writes */
    int32_t outlet;
} lw_resize_ending;

/* The post-ops, if they are all affine, and the ending that does without the chain where their operands allow. */
typedef struct {
    int32_t count;
    const lw_affine_step *steps;
    lw_resize_ending ending;
} lw_resize_affine;

typedef struct {
    lw_view source, addend;
    int32_t is_nearest;
    int32_t is_dense;   /* a row's elements are native and adjacent */
    int32_t is_staged;  /* rows are read through a buffer, as `row_type` */
    int32_t joins_rows; /* consecutive rows may be read as one run */
    int32_t has_addend, has_relu;
    int32_t row_type;
    int32_t outer_count;
    /* Blends: of the source along the last outer axis, and of rows where the pass along them follows. */
    int32_t outer_kernel, rows_kernel;
    lw_resize_ending ending;
    lw_resize_affine affine;
    size_t plane_step, outer_size, band;
    lw_resize_axis outer[LW_RESIZE_MAX_OUTER];
    lw_resize_axis rows; /* without indices, they map one to one */
    lw_resize_ring ring;
    lw_resize_row along;
    lw_taps identity; /* for the last blend, and as long as a band */
    ptrdiff_t result_pitch, channel_pitch, addend_pitch;
    size_t blended_pitch, filtered_pitch;
    size_t staged_at, ring_at, blended_at, filtered_at, tile_at, planes_at, sums_at; /* in the scratch */
} lw_resize;
