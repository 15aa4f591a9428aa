/* The drivers whose geometry is data: crops, warps, YUV frames, label maps, look-ups and suppression. */
#pragma once
#include "interface/image.h"
#include "interface/resize.h"
#include "interface/tiers.h"

enum lw_interpolation { LW_INTERPOLATE_NEAREST, LW_INTERPOLATE_LINEAR, LW_INTERPOLATE_CUBIC };
enum lw_fit { LW_FIT_STRETCH, LW_FIT_PAD, LW_FIT_CROP };

typedef struct {
    enum lw_interpolation interpolation;
    bool antialias, excludes_outside;
    double cubic_a;
} lw_sampling;

/* An axis that Python has worked out. Output before + i has the taps from firsts[i] on, with weights[i][tap]. */
typedef struct {
    size_t before, drawn, taps;
    const int32_t *firsts;
    const float *weights;
} lw_axis_table;

/* Room for the taps of one output, and for a strip's table at full and at half resolution. */
typedef struct {
    size_t capacity; /* weights of one table: at least LW_OUTPUT_BLOCK times the most taps */
    size_t taps_at, firsts_at[2], weights_at[2];
} lw_table_room;

enum { LW_PAIR_TABLE_BYTES = 24 }; /* for each output */

/* LW_DRIVER_CROPS: each item is a box of the image, resampled down the columns and then along the rows. */
typedef struct {
    lw_image image;
    lw_canvas canvas;
    lw_view boxes; /* (items, 4), with the call's own dims; left out for the whole image */
    bool fills_overhang;
    lw_sampling sampling;
    enum lw_fit fit;
    bool aligns_at_start;
    double short_sides[2];   /* with crop_fraction, the least height and width before the crop; else 0 */
    lw_axis_table tables[2]; /* of the rows and the columns; if they have taps, they stand for the six above */
    enum lw_blend_id blend;
    bool may_round_weights; /* for LW_BLEND_FIXED_U8_F32 in its place; they are all below 2 */
    lw_table_room room;
    bool takes_pairs;   /* where both axes have up to two taps, the slot `pairs` makes a row in one pass */
    size_t pairs_at[2]; /* its tables, at each resolution */
    size_t row_taps_at, row_indices_at; /* one output row's, at each resolution */
    size_t longest;                     /* taps that those hold */
    size_t rows_at[3];                  /* the blended row; and a staged one and a partial sum, if a plane needs them */
} lw_crops;

enum { LW_WARP_STRIP = 256 };

/* LW_DRIVER_WARP: each item samples the image through a matrix. */
typedef struct {
    lw_image image;
    lw_canvas canvas;
    lw_view matrices; /* ([items,] 2 or 3, 3), with the call's own dims */
    bool is_inverse, is_nearest, repeats_edge;
} lw_warp;

/* LW_DRIVER_CHECK_GEOMETRY: rejects a box that is not finite, or a matrix that is not or is singular. */
typedef struct {
    lw_view items; /* with the call's own dims */
    bool are_matrices;
} lw_geometry_check;

enum lw_yuv_packing { LW_YUV_PLANAR, LW_YUV_SEMI_PLANAR, LW_YUV_LUMA_FIRST, LW_YUV_CHROMA_FIRST };

enum { LW_DECODE_STRIP = 2048 }; /* pixels */

/* LW_DRIVER_DECODE: a YUV frame as uint8, numbered as a canvas is. A unit is a row. */
typedef struct {
    lw_view planes[3]; /* over rows and bytes */
    enum lw_yuv_packing packing;
    bool is_swapped; /* the chroma that is stored first goes with the last channel */
    lw_yuv_matrix matrix;
    size_t height, width;
    bool has_channels_last;
} lw_decode;

/* LW_DRIVER_LABELS: the argmax over channels of a resize. Source rows are resampled along their length once, into a
 * ring, and one kernel blends and compares them. The stage numbers items, depth, rows and columns; a unit is a row. */
typedef struct {
    lw_view source; /* one row of one channel */
    ptrdiff_t item_stride, depth_stride, row_stride;
    size_t channels;
    const int64_t *channel_offsets;
    const float *labels; /* 0, 1, 2... */
    size_t sizes[3];     /* of the result: depth, height, width */
    lw_axis_table tables[3];
    lw_view fill; /* over the channels, if there are margins */
    size_t strip; /* a multiple of LW_OUTPUT_BLOCK */
    lw_table_room room;
    size_t staged_at, ring_at, tags_at, rows_at, weights_at, labels_at, wide_at;
} lw_labels;

enum { LW_LOOKUP_CHUNK = 1024, LW_SMALL_ENTRY = 4 };

/* LW_DRIVER_CHECK_LOOKUP rejects an index that is out of range, and LW_DRIVER_LOOKUP copies entries. The table is dense
 * and has the chain's produced type. After small entries, LW_SMALL_ENTRY more bytes may be read. */
typedef struct {
    lw_view indices, table;
    size_t count, chunk; /* of indices: in all, and in a unit */
    size_t entries, entry_bytes;
} lw_lookup;

/* The boxes that non-maximum suppression has kept: columns, each with room for LW_OUTPUT_BLOCK more than it holds. */
typedef struct {
    size_t count;
    double *x1, *y1, *x2, *y2, *areas, *classes;
} lw_kept_boxes;

/* Goes through `count` boxes, each x1, y1, x2, y2 and a class, until `limit` are kept. Sets `is_kept` for those that no
 * kept box of their class overlaps by more than `threshold`, and adds them. */
void lw_suppress(const struct lw_kernels *kernels, lw_kept_boxes *kept, const double *boxes, size_t count,
                 double threshold, size_t limit, bool *is_kept);
