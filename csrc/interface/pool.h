/* Parameters of the pooling drivers. The source is planes x depth x height x width x channels, in that flat order, and
 * the result likewise. Those are roles, not the caller's letters: planar data has one channel and many planes. */
#pragma once
#include "interface/view.h"

typedef struct {
    size_t length, count; /* of the source, and of windows */
    size_t kernel;        /* 0 for adaptive windows of differing lengths */
    size_t stride, dilation, before, after;
    size_t whole_begin, whole_end; /* the windows that hold no padding */
    size_t index_pitch;            /* what one step along this axis adds to an index */
    ptrdiff_t source_stride;       /* unless the source is packed */
} lw_pool_axis;

enum lw_pool_operation { LW_POOL_AVERAGE, LW_POOL_MAX, LW_POOL_ARGMAX };

/* Shared by the forward drivers. */
typedef struct {
    enum lw_pool_operation operation;
    enum lw_type type; /* that the source is read as */
    bool include_padding;
    size_t channels;
    lw_pool_axis depth, height, width;
    lw_view source, indices;
} lw_pool;

enum lw_pool_method {
    LW_POOL_DIRECT,    /* each result from its whole window */
    LW_POOL_SEPARABLE, /* rows into a buffer, then columns */
    LW_POOL_PADDED     /* the same with padding in the buffer, so that narrow pixels need no border case */
};

/* What a kernel may be told of its windows beyond their taps, which are then rows of `columns` pixels, adjacent unless
 * they slide. It is only a hint: the general loop gives the same result, but for the order of a sum. */
enum lw_window_shape {
    LW_ANY_WINDOWS,
    LW_SLIDING_WINDOWS,   /* 3 or more columns at stride 1, or 3 at stride 2: neighbours share columns */
    LW_PAIRED_WINDOWS,    /* one channel, 2 or 3 columns, stride 2 */
    LW_SQUARE_WINDOWS,    /* 3 or 4 channels, 2 x 2 taps, stride 2 */
    LW_CONTIGUOUS_WINDOWS /* one channel and one row of at least 8 taps */
};

enum { LW_MAX_DIVISOR_ROWS = 16 };

typedef struct {
    size_t packed, buffer, spread, values, spread_winners, winners, origins, indices, taps, positions, divisors;
} lw_tile_scratch;

/* LW_DRIVER_POOL: a unit is a tile of results. With indices, that is whole rows or part of one row. The kernels apply
 * the stage's clamp, as in lw_windows. */
typedef struct {
    lw_pool pool;
    enum lw_pool_method method;
    enum lw_window_shape shape; /* of the windows that hold no padding along the width */
    bool slides_down;           /* windows that are one above the other are given to the kernel as LW_SLIDING_WINDOWS */
    bool stacks;                /* or else, the kernel is told of the taps that they share */
    bool packs;                 /* the tile's source is first gathered into scratch */
    bool subsamples; /* pixels are narrow: unless they have a `shape`, windows are computed at stride 1, then picked */
    bool exact;      /* as in lw_windows */
    uint32_t identity; /* the bits of a buffer element that changes no result */
    size_t tile_rows, tile_columns;
    size_t missing_rows; /* from the first tile, so that the windows that slide down or stack fill whole tiles */
    size_t divisor_rows; /* how many rows of divisors are remembered, a power of two; 0 if no call needs a row */
    lw_tile_scratch at;  /* offsets into scratch */
} lw_pool_tiles;

enum { LW_MAX_PLANE_WINDOW = 9, LW_LEAST_RUN = 128 };

/* Planes whose elements are pixels: the largest window, the fewest columns and the fewest channels. */
enum { LW_MAX_PIXEL_WINDOW = 5, LW_PIXEL_STRIP = 4, LW_LEAST_CHANNELS = 16 };

/* LW_DRIVER_POOL_PLANES: the windows of lw_planes. A unit is `group` whole planes, or a band of one plane's rows. */
typedef struct {
    lw_pool pool;
    lw_dim run; /* planes that are evenly spaced in the source; no group crosses its end */
    size_t group, band;
    bool is_centred;                             /* it takes the kernel of that name, and a group is one plane */
    const float *row_divisors, *column_divisors; /* as in lw_planes, which also takes the stage's clamp */
} lw_pool_planes;

/* Maxima list their groups of pixels as taps, up to LW_LISTED_GROUPS of them. Those without indices need no list, and
 * have no such limit, if the groups are at least LW_LONG_GROUP bytes apart. */
enum { LW_LISTED_GROUPS = 256, LW_LONG_GROUP = 1024 };

typedef struct {
    size_t taps, positions, packed, lanes, wide_lanes, winners, totals, values, indices;
} lw_large_scratch;

/* LW_DRIVER_POOL_LARGE: streams through each window, whatever its size. A unit is `batch` results of all channels. */
typedef struct {
    lw_pool pool;
    size_t fold;         /* pixels that are taken side by side to fill the lanes */
    size_t chunk;        /* the most taps in one kernel call; a multiple of `fold` */
    size_t batch, count; /* of result pixels: in a unit, and in all */
    bool takes_runs;     /* each window is a whole plane, which is dense and read in place */
    lw_large_scratch at;
} lw_pool_large;

/* What a scan computes, and in which type. Integer sums wrap. */
enum lw_accumulator {
    LW_SCAN_SUM_F32,
    LW_SCAN_SUM_F64,
    LW_SCAN_SUM_I32,
    LW_SCAN_SUM_I64,
    LW_SCAN_MAX_F32,
    LW_SCAN_MAX_I32,
    LW_SCAN_COUNT
};

/* How sums become means, and the types of sum that each way takes. */
enum lw_division {
    LW_BY_RECIPROCAL,     /* float32, int32, uint32: the sum as float32, times the divisor's reciprocal */
    LW_DIVIDE_IN_FLOAT32, /* float32, int32 */
    LW_DIVIDE_IN_FLOAT64, /* float64, int32, uint32, int64: the quotient is then rounded to float32 */
    LW_DIVIDE_TO_INTEGER  /* int32 and uint32 with means of 16 bits, int64 with means of 32: exactly, to nearest even */
};

/* What fills the lanes while a scan goes along the width. */
enum lw_scan_lanes {
    LW_LANES_OF_CHANNELS,
    LW_LANES_OF_ROWS,    /* `lines` rows, transposed */
    LW_LANES_OF_SEGMENTS /* `lines` overlapping segments of one row, transposed */
};

enum { LW_LINE_MULTIPLE = 8 }; /* transposed lines are given a multiple of this many lanes */

/* The windows that are `phases` apart have their taps on one grid, on which they are not dilated. */
typedef struct {
    size_t phases;
    size_t stride, block, slots; /* as in lw_scan */
    size_t tile;                 /* in results: the whole axis, or a multiple of phases * block */
    size_t strip;                /* the windows of one phase in one scan; a multiple of `block` */
} lw_scanned_axis;

typedef struct {
    size_t packed, planes, depth_state, rows, height_state, transposed, scanned, width_state, sums, values;
    size_t row_divisors;
} lw_scan_scratch;

/* LW_DRIVER_POOL_SCANS: one scan along each axis, at a cost that does not depend on the window. Each tile is cut into
 * strips along the outermost pooled axis, and a unit is `unit_strips` of all the `strips`. A strip resumes the scan of
 * the one before it, if the same call did that one. */
typedef struct {
    lw_pool pool;
    lw_scanned_axis depth, height, width;
    size_t strips, unit_strips;
    enum lw_accumulator accumulator;
    enum lw_type sum_type; /* the accumulator's, or uint32 for sums that need its sign bit */
    enum lw_division division;
    enum lw_scan_lanes lanes;
    bool is_volume;    /* the depth is pooled */
    bool skips_height; /* the height is not, so the scan along the width may read the source itself */
    size_t lines;      /* rows or segments that are scanned along the width together */
    size_t packed_run; /* the elements of each row that are gathered at a time; 0 if the source is read in place */
    size_t plane_pitch, row_pitch, sum_pitch; /* bytes */
    /* For each element of a row of results, but for `omitted_columns` of the windows that hold no padding. */
    const float *column_divisors;
    size_t omitted_columns;
    lw_scan_scratch at;
} lw_pool_scans;

enum { LW_UNPOOL_CHUNK = 2048 }; /* gradients that are read at a time; also the most channels */

/* LW_DRIVER_CHECK_INDICES: rejects the call unless all are below `positions`. A unit is a chunk of them. */
typedef struct {
    lw_view indices;
    size_t count, positions;
} lw_index_check;

/* LW_DRIVER_UNPOOL: the gradient is planes x windows x channels, and the result planes x positions x channels. A unit
 * is `range` positions of one plane. */
typedef struct {
    lw_view grad, indices;
    size_t channels, windows, positions, range;
} lw_unpool;
