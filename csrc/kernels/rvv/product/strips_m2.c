/* The product kernels for strips of LMUL 2. */
#define LW_LMUL 2
#include "kernels/rvv/product/tiles.h"

const lw_strip_kernels lw_strips_m2_rvv = {gemm_strip, few_channels_strip, depthwise_strip};
