/* The product kernels for strips of LMUL 4. */
#define LW_LMUL 4
#include "kernels/rvv/product/tiles.h"

const lw_strip_kernels lw_strips_m4_rvv = {gemm_strip, few_channels_strip, depthwise_strip};
