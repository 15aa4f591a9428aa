/* The kernels of resizing. */
#pragma once
#include "interface/resize.h"
#include "kernels/epilogue.h"

/* Longer sums are taken in blocks of this many terms, so that their error stops growing. */
enum { LW_SUM_BLOCK = 32 };

/* A blend's scales and biases repeat with this period, and go on for one run after the first period. */
enum { LW_AFFINE_PERIOD = 96, LW_AFFINE_RUN = 128 };

/* For each output j and i < n, where n > 0: dst[j][i] = the sum over j's taps of weight * src[index][i], or 0 without
 * taps. Runs are a pitch apart, and dst overlaps no source.
 *
 * MERGE takes the epilogue's addend and clamp. AFFINE needs its scales and biases, which i indexes. The rest ignore it.
 *
 * FIXED has at most LW_SUM_BLOCK taps an output, and weights with LW_WEIGHT_BITS. From int16, each product is rounded
 * to LW_ROW_BITS - 1 bits after the point, and they must sum without overflow. The sum is rounded half up and
 * saturated, and runs are read to at least 32 elements.
 *
 * EVEN_ODD has as few taps, and writes whole blocks of int16: each its even elements and then its odd ones. They hold
 * the sum less 128, with LW_EVEN_ODD_BITS, and each tap may add an error of half the last bit. */
typedef struct {
    char *dst;
    const char *src;
    ptrdiff_t dst_pitch, src_pitch;
    size_t outputs, n;
    lw_taps taps;
    bool is_cold; /* a hint: the source is not in the nearest caches */
    lw_epilogue epilogue;
} lw_blend;

/* Makes n outputs from each of `rows` rows. Offsets, picks and `tap_step` count source elements, and a float is left
 * out of the sum where its weight is 0. Bytes give int16 with LW_ROW_BITS, rounded down.
 *
 * GATHER       dst[i] = the sum over k of weights[k][i] * src[offsets[i] + k * tap_step], for at most LW_SUM_BLOCK
 *              taps. The rows of the weights are `group` long.
 * SEGMENTS     GATHER with one offset and one weight for each of n / tap_step whole pixels of 3 or 4 bytes.
 * STRETCH      GATHER of floats with two taps and a tap_step of 1, for offsets that rise by 0 or 1 at a time.
 * DOTS         dst[i] = the sum over k of weights[i][k] * src[offsets[i] + k]. `taps` is a multiple of 8, and the
 *              tables go on to a multiple of 4 outputs.
 * TRANSPOSED   From even/odd rows, for pixels of `group` elements, at most 4. Element c of pixel p is 128 plus the sum
 *              over k of weights[p][k] * src[offsets[p] + picks[c] + k * tap_step], each product rounded. Each int16
 *              weight stands twice, `taps` is even, and the offsets and the picks each only rise or only fall.
 * PICK_n       dst[i] = src[offsets[i]], for elements of n bits.
 * PICK_PIXELS  Copies n pixels of `group` bytes, at any alignment. Offsets count bytes.
 *
 * The others load a whole window at offsets[w] + k * tap_step, and give the `group` outputs from w * group on out of
 * its first lanes. Tables come in blocks of windows: picks[block][lane] and weights[block][k][lane].
 *
 * PERMUTE_8    A block is one window of 8 floats, with 8 lanes. Lane l sums the window's element picks[l].
 * PERMUTE_16   The same with 16 floats and lanes, for at most LW_SUM_BLOCK taps.
 * PERMUTE_4    Two windows of 4 floats, with 4 lanes each. Weights go with the window's elements, not with the lanes.
 * SHUFFLE      Four windows of 16 bytes, with 4 lanes each; k goes by 2. A lane has two int16 weights, and four picks
 *              that widen two bytes to int16: (a, 128, b, 128) for uint8, and (128, a, 128, b) for int8.
 * COARSE       Two windows of 16 bytes, with 8 lanes each, for two taps. A lane has two picks and two weights, which
 *              are bytes with LW_ROW_BITS.
 * SPLIT        As COARSE, but k goes by 2. A block has signed weights, and then their remainders with LW_ROW_BITS more.
 *              Neither part's sum may leave int16.
 * PICK_SHUFFLE One window of 16 bytes, with 16 lanes. Lane l is the window's byte picks[l], and n counts bytes.
 *
 * The picks, GATHER, SEGMENTS and STRETCH write exactly n outputs. The rest may write 16 more. */
typedef struct {
    char *const *dst;
    const char *const *src;
    size_t rows, n;
    lw_filter_tables windows;
    ptrdiff_t ahead; /* a hint: the next call's first row is this far on from this call's last two */
} lw_filter;

/* One or two rows of pixels of n >= 8 elements, each from one or two adjacent pixels in the same one or two source
 * rows. No weight is 0. Floats take the epilogue's addend and clamp. Bytes take no epilogue, need n >= 32 and positive
 * weights that sum to 1, and may be 1/20 of a level off before rounding. */
typedef struct {
    char *dst[2];
    const char *src[2];
    float row_weights[2][2]; /* [row][source row] */
    size_t rows, source_rows, pixels, n;
    lw_taps taps;
    lw_epilogue epilogue;
} lw_channels;

/* One row of pixels of 3 or 4 channels, each from two taps in each of two rows of uint8. It is written as pixels of
 * uint8, or as planes of floats. Those take the epilogue's scales and biases, which the channel indexes.
 *
 * Tables come in blocks of 16 lanes, which hold the block's quarters of pixels in the order 0, 2, 1, 3. Two lanes share
 * a window of 16 bytes: from one offset if `group` is 2, and 8 from each of two offsets if it is 1. A block has
 *     picks[window % 4][window / 4][channel, of 4][lane % 2][tap]
 *     weights[part][lane][tap], in SPLIT's two parts */
typedef struct {
    char *dst;
    const char *rows[2];
    ptrdiff_t plane_pitch;
    size_t pixels, channels;
    lw_filter_tables tables;
    int16_t lower_weight; /* that of rows[1], with 15 bits after the point */
    lw_epilogue epilogue;
} lw_color;

typedef struct {
    void (*blend[LW_BLEND_COUNT])(const lw_blend *blend);
    void (*filter[LW_FILTER_COUNT])(const lw_filter *filter);
    /* By the type that is written. There is no color of int8. */
    void (*channels[LW_U8 + 1])(const lw_channels *channels);
    void (*color[LW_U8 + 1])(const lw_color *color);
} lw_resize_kernels;
