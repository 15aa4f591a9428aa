/* The slots of convolutions and matrix products. NaN and infinity propagate.
 * All values, the biases among them, and all arithmetic have the type of the table, and a clamp is rounded to it.
 * The order of a sum depends only on the kernel and its arguments. */
#pragma once
#include "interface/product.h"
#include "kernels/epilogue.h"
#include "kernels/lookahead.h"

/* Where a kernel's sums go: rows x columns of them, at least one, through an epilogue that has no scales and whose
 * biases are by column. They come last, lest a large one swallow each small product.
 * dst overlaps nothing but, exactly, the addend. */
typedef struct {
    char *dst;
    ptrdiff_t pitch;
    size_t rows, columns;
    lw_epilogue epilogue;
    lw_lookahead *ahead; /* NULL, or to take a step for each tile of lw_tuning.tile_rows and a panel */
} lw_sums;

/* sum[r][n] = the sum over t < taps and k < channels of a(t, r)[k] * b(t * channels + k)[n], where a(t, r) is
 * a_offset bytes after a[t * a_pitch + r], and b(i) is i * b_pitch bytes after b. Needs taps >= 1 and channels >= 1.
 * Entries of `a` that equal `zeros` point to zeros, which a kernel may skip. */
typedef struct {
    lw_sums sums;
    size_t taps, channels;
    const char *const *a;
    size_t a_pitch, a_offset;
    const char *zeros;
    const char *b;
    ptrdiff_t b_pitch;
} lw_gemm;

/* sum[r][n] = the sum over the taps, of which there may be none, and over k < length, of a value times w[n], where w is
 * tap.weights + k * weights_pitch bytes after `weights`. Each slot says where the value is, from the address that is
 * r * src_pitch + tap.source bytes after src. */
typedef struct {
    lw_sums sums;
    size_t tap_count, length;
    const lw_tap *taps;
    const char *src;
    ptrdiff_t src_pitch;
    const char *weights;
    ptrdiff_t weights_pitch;
} lw_tap_sums;

/* A depthwise window that slides along lines of pixels. Each tap is a line, whose pixel i is i * src_pitch bytes on,
 * and value k of row r is in pixel r * step + k. Pixels outside [first, end) are padding, and are left out. */
typedef struct {
    lw_tap_sums lines;
    size_t first, end;
} lw_sliding_sums;

enum { LW_SLIDING_STEPS = 2, LW_SLIDING_WIDTHS = 3 }; /* steps of 1 and 2; lengths of 3, 5 and 7 */

/* Winograd's points = B^T pixels B, for each of the channels. Pixel (y, x) of the tile's side + 2 rows and columns is
 * offsets[y * (side + 2) + x] bytes after `base`, and point i, in the same order, is i * point_pitch after `points`.
 * Those may be written up to a multiple of a vector. kernels/shared/product/winograd.h has B and A.
 * In float16 the points are divided by side^2, since they may be many times the pixels. */
typedef struct {
    size_t channels;
    uintptr_t base;
    const uintptr_t *offsets;
    char *points;
    size_t point_pitch;
} lw_source_tile;

/* The first sums.rows x width pixels of A^T points A. The pitches in `sums` are those of rows of pixels.
 * The points may be read and overwritten up to a multiple of a vector. */
typedef struct {
    lw_sums sums;
    size_t width;
    ptrdiff_t right, addend_right; /* the bytes to the next pixel of a row */
    char *points;
    size_t point_pitch;
} lw_result_tile;

/* A panel has at most lw_tuning.panel_bytes in a row, which may be read up to a multiple of product_vector_bytes. */
typedef struct {
    /* LW_GEMM_TILES: any rows of one panel.
     * LW_GEMM_SINGLE_ROW: any columns, and no more are read. It is tuned for one row, and takes any.
     * LW_GEMM_DOTS: any rows of one column, whose b_pitch is one element. */
    void (*gemm[LW_GEMM_COUNT])(const lw_gemm *gemm);
    /* Any rows of one panel. Value k is k elements on. */
    void (*few_channels)(const lw_tap_sums *run);
    /* Any rows and columns, and a length of 1. Column n's value is n elements on. */
    void (*depthwise)(const lw_tap_sums *run);
    /* The same, by step - 1 and by length / 2 - 1, for a line or more and a vector of columns or more. Not in portable
     * C. */
    void (*sliding[LW_SLIDING_STEPS][LW_SLIDING_WIDTHS])(const lw_sliding_sums *run);
    void (*winograd_source[LW_TILE_COUNT])(const lw_source_tile *tile);
    void (*winograd_result[LW_TILE_COUNT])(const lw_result_tile *tile);
} lw_product_kernels;
