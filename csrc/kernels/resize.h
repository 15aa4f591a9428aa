/* The kernels of resizing. */
#pragma once
#include "interface/resize.h"

#include <stdbool.h>

/* Longer sums are taken in blocks of this many terms, so that their error stops growing. */
enum { LW_SUM_BLOCK = 32 };

/* Scales and shifts repeat with this period, and a kernel reads at most a run of them at a time. */
enum { LW_AFFINE_PERIOD = 96, LW_AFFINE_RUN = 128 };

typedef struct {
    _Alignas(32) float scales[LW_AFFINE_PERIOD + LW_AFFINE_RUN];
    float shifts[LW_AFFINE_PERIOD + LW_AFFINE_RUN];
} lw_affine_table;

/* For each output j and i < n, where n > 0: dst[j][i] = the sum over j's taps of weight * src[index][i], or 0 without
 * taps. Runs are a pitch apart. dst overlaps no source, but may be exactly the addend, which has dst's type.
 *
 * Fixed-point weights have LW_WEIGHT_BITS, and an output has at most LW_SUM_BLOCK of them. From int16, each product is
 * rounded to LW_ROW_BITS - 1 bits after the point and must sum without overflow; the sum is rounded half up and
 * saturated, and runs are read to at least 32 elements.
 *
 * DEALT writes whole blocks of int16, each its even elements and then its odd ones. They hold the sum less 128, with
 * LW_DEALT_BITS, and each tap may add an error of half the last bit. */
typedef struct {
    char *dst;
    const char *src, *addend;
    ptrdiff_t dst_pitch, src_pitch, addend_pitch;
    size_t outputs, n;
    lw_taps taps;
    bool relu;
    bool is_cold; /* a hint: the source is not in the nearest caches */
    const lw_affine_table *affine;
    ptrdiff_t plane_pitch; /* only on its way to lw_corners */
} lw_blend;

/* Makes n outputs from each of `rows` rows. Offsets, picks and `tap_step` count source elements, and a float source is
 * not read into the sum where its weight is 0. Bytes give int16 with LW_ROW_BITS, rounded down.
 *
 * GATHER   dst[i] = the sum over k of weights[k][i] * src[offsets[i] + k * tap_step]; weights' rows are `group` long.
 * SEGMENTS GATHER with one offset and one weight for each of n / tap_step whole pixels of 3 or 4 bytes.
 * STRETCH  GATHER of floats with two taps and a tap_step of 1, for offsets that rise by 0 or 1 at a time.
 * DOTS     dst[i] = the sum over k of weights[i][k] * src[offsets[i] + k]; `taps` is a multiple of 8.
 * TURNED   from dealt rows to int16, for pixels of `group` elements, at most 4, and monotonic offsets. Element c of
 *          pixel p is the sum over k of weights[p][k] * src[offsets[p] + picks[c] + k * tap_step], each product
 * rounded. Each int16 weight stands twice, `taps` is even, and the picks rise or fall. PICK_n   dst[i] =
 * src[offsets[i]], for elements of n bits. PICK_PIXELS  copies pixels of `group` bytes, at any alignment; offsets count
 * bytes.
 *
 * The others load a window at offsets[w] + k * tap_step, whole, and give the `group` outputs from w * group on out of
 * its first lanes. Tables come in blocks of windows: picks[block][lane] and weights[block][k][lane].
 *                  window     lanes   windows a block
 * PERMUTE_8           8 floats   8       1    lane l sums the window's element picks[l]
 * PERMUTE_4            4 floats   4       2    the same, but weights go with the window's elements, not with the lanes
 * SHUFFLE          16 bytes   4       4    k goes by 2. A lane has a pair of weights, and four picks that widen
 *                                          two bytes to int16: (a, 128, b, 128) for uint8, (128, a, 128, b) for int8
 * COARSE           16 bytes   8       2    two taps; a lane has two picks and two weights, bytes with LW_ROW_BITS
 * SPLIT            16 bytes   8       2    k goes by 2. COARSE's weights for a block, signed, and then their
 *                                          remainders with LW_ROW_BITS more; neither sum may leave int16
 * PICK_SHUFFLE     16 bytes   16      1    lane l is the window's byte picks[l]
 *
 * Picks and the kinds of GATHER write exactly n outputs. The rest may write 16 more, and DOTS has tables for a multiple
 * of 4. */
typedef struct {
    char *const *dst;
    const char *const *src;
    size_t rows, n;
    lw_filter_tables windows;
    ptrdiff_t ahead; /* a hint: the next call's first row is this far on from this call's last two */
} lw_filter;

/* One or two rows of pixels of n >= 8 elements, each from one or two adjacent pixels in the same one or two source
 * rows. Addends are laid out as dst is, and may be dst; the first is NULL if there are none. No weight is 0.
 * Bytes need n >= 32 and positive weights that sum to 1; they do not merge, and may be 1/20 level off before rounding.
 */
typedef struct {
    char *dst[2];
    const char *addend[2], *src[2];
    float row_weights[2][2]; /* [row][source row] */
    size_t rows, source_rows, pixels, n;
    lw_taps taps;
    bool relu;
} lw_cells;

/* One row of pixels of 3 or 4 channels, each from two taps in each of two rows. Tables come in blocks of 16 lanes,
 * which hold the block's quarters of pixels in the order 0, 2, 1, 3. A window is 16 bytes for two lanes: at one offset
 * if `group` is 2, and 8 at each of two if it is 1. A block has picks[window % 4][window / 4][channel of 4][lane %
 * 2][tap]   and   weights[part][lane][tap], in SPLIT's two parts. Planes get each channel's scale times the int16
 * value, plus its shift. */
typedef struct {
    char *dst;
    const char *rows[2];
    ptrdiff_t plane_pitch;
    size_t pixels, channels;
    lw_filter_tables tables;
    int16_t lower_weight; /* with 15 bits after the point */
    float scales[4], shifts[4];
} lw_corners;

typedef void (*lw_cells_kernel)(const lw_cells *cells);
typedef void (*lw_corners_kernel)(const lw_corners *corners);
typedef void (*lw_blend_kernel)(const lw_blend *blend);
typedef void (*lw_filter_kernel)(const lw_filter *filter);

typedef struct {
    lw_blend_kernel blend[LW_BLEND_COUNT];
    lw_filter_kernel filter[LW_FILTER_COUNT];
    lw_cells_kernel cells[LW_CELLS_COUNT];
    lw_corners_kernel corners[LW_CORNERS_COUNT];
} lw_resize_kernels;
