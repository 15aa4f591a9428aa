/* A tier's product kernels, their installer and their tuning, for vectors of a fixed size.
 * The including file gives what tile.h needs, PRODUCT_TIER, which ends each name, BLOCK_BYTES for its tuning, and
 * SLIDING_VECTORS if it slides. */
#pragma once
#include "kernels/shared/product/gemm.h"
#include "kernels/shared/product/tap_lists.h"
#include "kernels/shared/product/transforms.h"

#define OF_TIER(name) PASTE(name, _, PRODUCT_TIER)

LW_KERNEL(OF_TIER(lw_gemm_f32), lw_gemm, gemm_tiles(arguments))
LW_KERNEL(OF_TIER(lw_single_row_f32), lw_gemm, gemm_single_row(arguments))
LW_KERNEL(OF_TIER(lw_dots_f32), lw_gemm, gemm_dots(arguments))
LW_KERNEL(OF_TIER(lw_few_channels_f32), lw_tap_sums, few_channels(arguments))
LW_KERNEL(OF_TIER(lw_depthwise_f32), lw_tap_sums, depthwise(arguments))
LW_KERNEL(OF_TIER(lw_winograd_source_2x2_f32), lw_source_tile, winograd_source(arguments, 2))
LW_KERNEL(OF_TIER(lw_winograd_source_4x4_f32), lw_source_tile, winograd_source(arguments, 4))
LW_KERNEL(OF_TIER(lw_winograd_result_2x2_f32), lw_result_tile, winograd_result(arguments, 2))
LW_KERNEL(OF_TIER(lw_winograd_result_4x4_f32), lw_result_tile, winograd_result(arguments, 4))

#ifdef SLIDING_VECTORS
#include "kernels/shared/product/sliding.h"
LW_KERNEL(OF_TIER(lw_sliding_3_step_1_f32), lw_sliding_sums, sliding(arguments, 1, 3))
LW_KERNEL(OF_TIER(lw_sliding_5_step_1_f32), lw_sliding_sums, sliding(arguments, 1, 5))
LW_KERNEL(OF_TIER(lw_sliding_7_step_1_f32), lw_sliding_sums, sliding(arguments, 1, 7))
LW_KERNEL(OF_TIER(lw_sliding_3_step_2_f32), lw_sliding_sums, sliding(arguments, 2, 3))
LW_KERNEL(OF_TIER(lw_sliding_5_step_2_f32), lw_sliding_sums, sliding(arguments, 2, 5))
LW_KERNEL(OF_TIER(lw_sliding_7_step_2_f32), lw_sliding_sums, sliding(arguments, 2, 7))
#endif

void OF_TIER(lw_install_product)(lw_kernels *kernels)
{
    kernels->product[LW_F32] = (lw_product_kernels){
        .gemm = {OF_TIER(lw_gemm_f32), OF_TIER(lw_single_row_f32), OF_TIER(lw_dots_f32)},
        .few_channels = OF_TIER(lw_few_channels_f32),
        .depthwise = OF_TIER(lw_depthwise_f32),
#ifdef SLIDING_VECTORS
        .sliding = {{OF_TIER(lw_sliding_3_step_1_f32), OF_TIER(lw_sliding_5_step_1_f32),
                     OF_TIER(lw_sliding_7_step_1_f32)},
                    {OF_TIER(lw_sliding_3_step_2_f32), OF_TIER(lw_sliding_5_step_2_f32),
                     OF_TIER(lw_sliding_7_step_2_f32)}},
#endif
        .winograd_source = {OF_TIER(lw_winograd_source_2x2_f32), OF_TIER(lw_winograd_source_4x4_f32)},
        .winograd_result = {OF_TIER(lw_winograd_result_2x2_f32), OF_TIER(lw_winograd_result_4x4_f32)},
    };
}

void OF_TIER(lw_tune_product)(lw_tuning *tuning)
{
    tuning->tile_rows = TILE_ROWS;
    tuning->panel_bytes = TILE_COLUMNS * sizeof(float);
    tuning->product_vector_bytes = LANES * sizeof(float);
    tuning->block_bytes = BLOCK_BYTES;
    tuning->fetched_bytes = 1 << 20;
    tuning->transform_cost = 6;
    tuning->memory_cost = 0.2;
}
