/* The product kernels for strips of LMUL 1. */
#define LW_LMUL 1
#include "kernels/rvv/product/tiles.h"

const lw_strip_kernels lw_strips_m1_rvv = {gemm_strip, few_channels_strip, depthwise_strip};
