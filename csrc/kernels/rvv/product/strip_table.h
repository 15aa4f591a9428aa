/* Defines the lw_strip_kernels that the including file names as STRIPS, for what lanes.h needs. */
#pragma once
#include "kernels/rvv/product/sliding.h"
#include "kernels/rvv/product/tiles.h"
#include "kernels/rvv/product/transforms.h"

const lw_strip_kernels STRIPS = {
    .gemm = gemm_strip,
    .few_channels = few_channels_strip,
    .depthwise = depthwise_strip,
#if LW_LMUL <= 2
    .sliding = {{sliding_3_step_1, sliding_5_step_1, sliding_7_step_1}, {NULL, sliding_5_step_2, sliding_7_step_2}},
#endif
    .winograd_source = {winograd_source_2x2, winograd_source_4x4},
    .winograd_result = {winograd_result_2x2, winograd_result_4x4},
};
