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
    LW_BLEND_MERGE_F32, /* from float32, with an epilogue's addend and clamp */
    LW_BLEND_MERGE_F16,
    LW_BLEND_STREAM_F32,     /* LW_BLEND_F32_F32 for a result that the caches cannot hold */
    LW_BLEND_AFFINE_F32_F32, /* with an epilogue's scales and biases */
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

/* Kernels for the horizontal pass; kernels/resize.h gives the tables of each. */
enum lw_filter_id {
    LW_FILTER_GATHER_F32,
    LW_FILTER_GATHER_I8,
    LW_FILTER_GATHER_U8,
    LW_FILTER_SEGMENTS_I8,
    LW_FILTER_SEGMENTS_U8,
    LW_FILTER_STRETCH,
    LW_FILTER_DOTS,
    LW_FILTER_PERMUTE_16,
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

/* Bits after the point: of fixed-point weights, and of the int16 rows that filters make of bytes. */
enum { LW_WEIGHT_BITS = 14, LW_ROW_BITS = 6 };

enum {
    LW_COLOR_BLOCK = 16,     /* pixels */
    LW_EVEN_ODD_BITS = 7,    /* after the point; the weights that make and read even/odd rows have 15 */
    LW_EVEN_ODD_BLOCK = 32,  /* elements */
    LW_TRANSPOSED_ROWS = 16, /* are filtered for the price of one */
    LW_TRANSPOSED_SPAN = 768 /* elements: two blocks more than any eight neighbouring pixels read */
};

enum {
    LW_RESIZE_MAX_OUTER = 3,
    LW_RESIZE_MAX_ROWS = 64, /* in a band, and in the ring */
    LW_RESIZE_GROUP = 16,    /* an outer axis sums this many taps at a time, and those sums in pairs */
    LW_RESIZE_CHUNK = 2048   /* and this many elements at a time */
};

/* Output j has the taps from starts[j] up to starts[j + 1]. No float32 weight is 0. */
typedef struct {
    const int32_t *starts, *indices;
    const void *weights; /* float32, or int16 for a fixed-point kernel */
} lw_taps;

typedef struct {
    size_t size;      /* in the result */
    size_t step;      /* between neighbours in the source: in the view's elements, */
    ptrdiff_t stride; /* and in bytes */
    lw_taps taps;     /* nearest has only the indices; without those, the axis maps one to one */
} lw_resize_axis;

/* The tables of one strip, for an lw_filter or an lw_color. */
typedef struct {
    size_t taps, tap_step, group;
    const int32_t *offsets;
    const uint8_t *picks;
    const void *weights;
} lw_filter_tables;

typedef struct {
    lw_filter_tables first;
    size_t offset_count, pick_count, weight_bytes; /* from one strip's tables to the next's */
} lw_strip_tables;

/* The strips of a row, and the horizontal pass. That has taps or tables, or neither if the columns map one to one. */
typedef struct {
    size_t width, strip;   /* pixels of the result: in a row, and in each strip but the last */
    size_t pixel;          /* elements */
    size_t span;           /* each strip reads this many elements of a source row, */
    const int64_t *begins; /* from here */
    lw_taps taps;          /* of whole pixels, which the indices count from the strip's beginning */
    lw_strip_tables tables;
} lw_resize_columns;

/* Source rows that several rows of the result share are prepared once, and kept in a ring. The row taps then name
 * slots: rows[i] is kept in slot i % size, and row y of the result needs the i from lows[y] up to highs[y]. */
typedef struct {
    size_t size, pitch, row_count, at;
    const int32_t *rows, *lows, *highs;
} lw_resize_ring;

typedef struct {
    enum lw_filter_id pick; /* if the columns have tables */
    bool is_staged;         /* rows are gathered into a buffer first */
    size_t staged_at;
} lw_resize_nearest;

typedef struct {
    enum lw_type row_type;  /* what the first pass reads */
    bool is_staged;         /* rows are gathered into a buffer first, or summed into it along the outer axes */
    bool joins_rows;        /* consecutive rows may be staged as one run */
    bool sums_in_place;     /* `outer_blend` can read the source where it is */
    bool ends_horizontally; /* the vertical pass comes first, or there is none */
    enum lw_blend_id outer_blend, first_blend, last_blend;
    enum lw_blend_id affine_blend; /* in place of the last, when the affine steps are folded */
    enum lw_filter_id filter;      /* if the columns have tables */
    lw_resize_ring ring;
    lw_taps identity; /* for a last blend that only stores; as long as a band */
    size_t blended_pitch, filtered_pitch;
    size_t staged_at, blended_at, filtered_at, sums_at;
} lw_resize_separable;

enum lw_resize_algorithm {
    LW_RESIZE_ONE_PASS_CHANNELS,
    LW_RESIZE_ONE_PASS_COLOR,
    LW_RESIZE_NEAREST,
    LW_RESIZE_SEPARABLE
};

/* Each `at` is an offset into the scratch. The epilogue's affine operands are views over one pixel. They stand
 * for the whole chain, which runs only if they cannot be folded. */
typedef struct {
    enum lw_resize_algorithm algorithm;
    lw_view source;
    size_t plane_step, outer_count, outer_size, band;
    lw_resize_axis outer[LW_RESIZE_MAX_OUTER], rows;
    lw_resize_columns columns;
    bool is_planar; /* the result has planes, so the stage numbers a pixel's elements outside the spatial axes */
    bool is_direct; /* the kernels make the result's values, and the chain does not run */
    ptrdiff_t result_pitch, channel_pitch, addend_pitch;
    size_t tile_at, planes_at; /* a band that is not written in place: as pixels, and as planes */
    lw_resize_nearest nearest;
    lw_resize_separable separable;
} lw_resize;
