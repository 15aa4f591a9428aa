/* A tier's product kernels, their installer and their tuning, for vectors of a fixed size.
 * The including file gives what tile.h needs, and PRODUCT_TIER, which ends each name. */
#pragma once
#include "kernels/shared/product/gemm.h"
#include "kernels/shared/product/tap_lists.h"

#define OF_TIER(name) PASTE(name, _, PRODUCT_TIER)

LW_KERNEL(OF_TIER(lw_gemm_f32), lw_gemm, gemm_tiles(arguments))
LW_KERNEL(OF_TIER(lw_single_row_f32), lw_gemm, gemm_single_row(arguments))
LW_KERNEL(OF_TIER(lw_dots_f32), lw_gemm, gemm_dots(arguments))
LW_KERNEL(OF_TIER(lw_few_channels_f32), lw_tap_sums, few_channels(arguments))
LW_KERNEL(OF_TIER(lw_depthwise_f32), lw_tap_sums, depthwise(arguments))

void OF_TIER(lw_install_product)(lw_kernels *kernels)
{
    kernels->product.gemm[LW_GEMM_TILES] = OF_TIER(lw_gemm_f32);
    kernels->product.gemm[LW_GEMM_SINGLE_ROW] = OF_TIER(lw_single_row_f32);
    kernels->product.gemm[LW_GEMM_DOTS] = OF_TIER(lw_dots_f32);
    kernels->product.few_channels = OF_TIER(lw_few_channels_f32);
    kernels->product.depthwise = OF_TIER(lw_depthwise_f32);
}

void OF_TIER(lw_tune_product)(lw_tuning *tuning)
{
    tuning->tile_rows = TILE_ROWS;
    tuning->panel_columns = TILE_COLUMNS;
    tuning->product_lanes = LANES;
}
