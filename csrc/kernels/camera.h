/* The kernels of crops, warps, YUV frames, label maps, look-ups and suppression. Tables and points go on, with valid
 * entries, to a multiple of LW_OUTPUT_BLOCK outputs. Unless a slot says "in blocks", exactly n outputs are written. */
#pragma once
#include "interface/camera.h"

/* Where each lane of a pixel goes, as value * scale + bias. Those that are wanted are the first few, or 0 and 2; the
 * others have no dst. */
typedef struct {
    float *dst[LW_READING_LANES];
    float scales[LW_READING_LANES], biases[LW_READING_LANES];
} lw_lanes;

/* Lane l of output i is the sum over k < taps of weights[k * weight_pitch + i] * src[(firsts[i] + k) * step + l], for l
 * below `step`. It may read four floats from each tap. Unless `is_finite`, a tap is left out where its weight is 0, and
 * the scales and biases are not applied. */
typedef struct {
    lw_lanes lanes;
    const float *src;
    size_t n, taps, step;
    const int32_t *firsts;
    const float *weights;
    size_t weight_pitch;
    bool is_finite;
} lw_columns;

enum { LW_PAIR_WINDOW = 16 }; /* bytes */

/* Two taps in each of one or two rows of bytes. A block of 8 outputs has two halves, each of which is picked from
 * `parts` windows: 1, 2 or 4. Lane l's byte lies l after
 * lane 0's. A weight of the lower row is rounded to LW_WEIGHT_BITS, and the upper has the rest. The tables are
 *     begins[block][part][half]          where a window is in a row
 *     picks[block][part][output][4]      (first tap, 128, second tap, 128) within it, or all 128 in the other parts
 *     weights[block][output][2]          with LW_WEIGHT_BITS */
typedef struct {
    lw_lanes lanes;
    const uint8_t *rows[2];
    int16_t lower_weight; /* that of rows[1], with 15 bits after the point; if it is 0, that row is not read */
    size_t n, parts;
    const int32_t *begins;
    const uint8_t *picks;
    const int16_t *weights;
    ptrdiff_t ahead; /* a hint: a later call's rows are this far on */
} lw_pairs;

/* Where outputs lie in an image: between pixel (xs, ys) and the next, by the fractions. A pixel is the last of its
 * axis only if it is the only one. `covers` is the share of the output that does not come from beyond the edges. */
typedef struct {
    int32_t xs[LW_WARP_STRIP], ys[LW_WARP_STRIP];
    float x_fractions[LW_WARP_STRIP], y_fractions[LW_WARP_STRIP], covers[LW_WARP_STRIP];
} lw_points;

/* Output i is at (x, y), or if `is_projective` at (x / w, y / w), each of which is slope * (first + i) + start, rounded
 * twice. NaN is before the first pixel. Nearest rounds a half up, or if `is_projective` to even. A place may be 2^-32
 * off. */
typedef struct {
    double slopes[3], starts[3];
    size_t first, n, width, height;
    bool is_projective, is_nearest;
} lw_line;

/* Pixel (x, y) is at origin + x * step + y * pitch. */
typedef struct {
    const char *origin;
    ptrdiff_t step, pitch;
} lw_grid;

/* Interpolates pixels of `used` adjacent elements at the points, in an image of at least two rows and two columns.
 * Bytes have a step from 1 to 4, and `row_bytes`, at least 8, may be read of each row. Floats have a step of one
 * element, or one that with `used` makes at least 4. They want every lane, and take neither scales and biases
 * nor a term of weight 0. */
typedef struct {
    lw_lanes lanes;
    lw_grid grid;
    size_t used, row_bytes, n;
    const lw_points *points;
    ptrdiff_t ahead; /* a hint: a later call's pixels are this far on */
} lw_samples;

/* n pixels, an even number, from one row of each plane: as pixels of three bytes, or as planes that are `plane_pitch`
 * apart if that is not 0. All tiers give the same bytes:
 *     y = ((max(Y, floor) - floor) * 256 * scale >> 16) + 32, and each chroma term is ((C - 128) * 256 * k + 2^14) >>
 * 15; a channel is y and its terms, >> 6, saturated. */
typedef struct {
    uint8_t *dst;
    ptrdiff_t plane_pitch;
    const uint8_t *rows[3];
    size_t n;
    enum lw_yuv_packing packing;
    bool is_swapped;
    uint8_t floor;
    int16_t scale;            /* with 14 bits after the point */
    int16_t own[2], green[2]; /* with 13, for the chroma in the order stored */
} lw_yuv_row;

/* Of one plane, for two pixels. */
LW_INLINE size_t lw_yuv_pair_bytes(enum lw_yuv_packing packing, size_t plane)
{
    static const uint8_t bytes[][3] = {[LW_YUV_PLANAR] = {2, 1, 1},
                                       [LW_YUV_SEMI_PLANAR] = {2, 2},
                                       [LW_YUV_LUMA_FIRST] = {4},
                                       [LW_YUV_CHROMA_FIRST] = {4}};
    return bytes[packing][plane];
}

/* dst[i] = labels[c], for the first channel c with the greatest sum over k < taps of weights[k] * rows[k][c * pitch +
 * i]. NaN is the greatest. In blocks. */
typedef struct {
    float *dst;
    const float *const *rows;
    const float *weights, *labels;
    size_t taps, channels, pitch, n;
} lw_blended_argmax;

typedef struct {
    void (*columns)(const lw_columns *columns);
    void (*pairs)(const lw_pairs *pairs); /* not in portable C */
    /* Three lanes that hold the matrix's a, y and b become colours, where they are. A negative y counts as 0. */
    void (*to_colors)(const lw_lanes *lanes, size_t n, const lw_yuv_matrix *matrix);

    /* Three or four planes, `pitch` floats apart, as pixels of bytes: rounded to even and saturated, with NaN as 0. */
    void (*to_pixels)(uint8_t *dst, const float *planes, size_t pitch, size_t channels, size_t n);

    /* Returns whether every cover is 1. */
    bool (*locate)(lw_points *points, const lw_line *line);
    /* The same places on an axis whose `length` pixels each stand for two. In blocks. */
    void (*halve)(int32_t *pixels, float *fractions, size_t length, size_t n);
    void (*sample_bytes)(const lw_samples *samples);
    void (*sample_floats)(const lw_samples *samples);
    /* dst[i] = pixel (xs[i], ys[i]), by log2 of the element size. */
    void (*fetch[4])(void *dst, const lw_grid *grid, const int32_t *xs, const int32_t *ys, size_t n);
    /* dst[i] = a[i] * (1 - fractions[i]) + b[i] * fractions[i], without a term of weight 0. dst may be either. */
    void (*mix)(float *dst, const float *a, const float *b, const float *fractions, size_t n);

    void (*decode)(const lw_yuv_row *row);
    void (*argmax)(const lw_blended_argmax *argmax);

    /* offsets[i] = indices[i] * entry_bytes, where a negative index counts from the end. One that is out of range gives
     * the last entry's, and the result false. For int32 and for int64; the first may work in place. */
    bool (*entry_offsets[2])(int32_t *offsets, const void *indices, size_t n, const lw_lookup *table);
    /* Copies n entries of up to LW_SMALL_ENTRY bytes, and may read that many at each. The table is aligned to that. */
    void (*small_entries)(char *dst, const char *table, const int32_t *offsets, size_t n, size_t entry_bytes);

    /* Whether the intersection over union with a kept box of its class is above the threshold, which is not negative.
     * `box` is x1, y1, x2, y2, the class and the area. Kept boxes are read in blocks, and are empty beyond the last. */
    bool (*overlaps)(const lw_kept_boxes *kept, const double *box, double threshold);
} lw_camera_kernels;
