/* The slots of reductions, softmax and normalisations. Everything is float32, and NaN propagates.
 * The order of a sum depends only on the kernel and its arguments. */
#pragma once
#include "interface/rows.h"

/* lines x n values, at least one, and as many results. dst may be exactly src. `centres`, `factors` and `statistics`
 * have an entry for each line in the kernels that run along, and for each column in those that run across. */
typedef struct {
    const char *src;
    char *dst;
    ptrdiff_t src_pitch, dst_pitch;
    size_t lines, n;
    const float *centres, *factors;
    float *statistics;
} lw_row_block;

/* A kernel touches only the arrays that its formula names. */
enum lw_row_kernel {
    LW_ROW_SUM,     /* statistic = the sum of x - centre */
    LW_ROW_SQUARES, /* statistic = the sum of (x - centre)^2 */
    LW_ROW_MAX,     /* statistic = the greatest x */
    LW_ROW_MIN,     /* statistic = the least x */
    LW_ROW_FIND,    /* statistic = the first position, below 2^24, where x is the centre or NaN; else infinity */
    LW_ROW_TIES,    /* statistic = how many x are the centre */
    LW_ROW_TAIL,    /* statistic = that of LW_ROW_EXP, without the x that are the centre */
    LW_ROW_EXP,     /* dst = e^(x - centre) for x <= centre, or 0 where that is below e^-80; statistic = their sum */
    LW_ROW_SCALE,   /* dst = (x - centre) * factor */
    LW_ROW_SHIFT,   /* dst = (x - centre) - factor */
    LW_ROW_COUNT
};

typedef struct {
    void (*along[LW_ROW_COUNT])(const lw_row_block *block);
    void (*across[LW_ROW_COUNT])(const lw_row_block *block);
} lw_row_kernels;
