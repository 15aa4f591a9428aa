/* The slots of convolutions and matrix products. Everything is float32, and NaN and infinity propagate.
 * The order of a sum depends only on the kernel and its arguments. */
#pragma once
#include "interface/product.h"
#include "kernels/epilogue.h"

/* Where a kernel's sums go: rows x columns of them, at least one, through an epilogue that has no scales and whose
 * biases are by column. They come last, lest a large one swallow each small product.
 * dst overlaps nothing but, exactly, the addend. */
typedef struct {
    char *dst;
    ptrdiff_t pitch;
    size_t rows, columns;
    lw_epilogue epilogue;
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

/* sum[r][n] = the sum over the taps, of which there may be none, of a value times w[n], where w is tap.weights bytes
 * after `weights`. The value is at r * src_pitch + tap.source bytes after src. */
typedef struct {
    lw_sums sums;
    size_t tap_count;
    const lw_tap *taps;
    const char *src;
    ptrdiff_t src_pitch;
    const char *weights;
} lw_tap_sums;

/* A panel has at most lw_tuning.panel_columns columns, and its rows may be read up to a multiple of product_lanes. */
typedef struct {
    /* LW_GEMM_TILES: any rows of one panel.
     * LW_GEMM_SINGLE_ROW: any columns, and no more are read. It is tuned for one row, and takes any.
     * LW_GEMM_DOTS: any rows of one column, whose b_pitch is one element. */
    void (*gemm[LW_GEMM_COUNT])(const lw_gemm *gemm);
    void (*few_channels)(const lw_tap_sums *run); /* any rows of one panel */
    void (*depthwise)(const lw_tap_sums *run);    /* any rows and columns; column n's value is n elements further on */
} lw_product_kernels;
