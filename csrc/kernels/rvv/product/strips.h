/* The product kernels for a strip of columns that fits one register group, at each LMUL. Time follows LMUL and not vl,
 * so a strip takes the smallest that holds it. */
#pragma once
#include "kernels/kernels.h"

/* Seven groups of four and one of weights are all the registers. A depthwise tile needs another for the source, and a
 * sliding one a group for each tap of a line. */
enum { TILE_ROWS = 7, DEPTHWISE_ROWS = 6, WIDEST_LMUL = 4, WIDEST_SLIDING_LMUL = 2 };

/* Each does columns [column, column + vl) of all the rows. */
typedef struct {
    void (*gemm)(const lw_gemm *g, size_t column, size_t vl);
    void (*few_channels)(const lw_tap_sums *run, size_t vl);
    void (*depthwise)(const lw_tap_sums *run, size_t column, size_t vl);
    void (*sliding[LW_SLIDING_STEPS][LW_SLIDING_WIDTHS])(const lw_sliding_sums *run, size_t column, size_t vl);
    void (*winograd_source[LW_TILE_COUNT])(const lw_source_tile *tile, size_t column, size_t vl);
    void (*winograd_result[LW_TILE_COUNT])(const lw_result_tile *tile, size_t column, size_t vl);
} lw_strip_kernels;
