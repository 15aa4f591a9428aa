/* Products in plain C, in tiles that fill the registers: 12 vectors, or 24 scalars where there are no vectors. */
#if defined(__SSE2__) || defined(__ARM_NEON)
#include "kernels/portable/product/four_lanes.h"
enum { TILE_VECTORS = 2 };
#else
#include "kernels/portable/product/one_lane.h"
enum { TILE_VECTORS = 4 };
#endif

#include "kernels/shared/product/gemm.h"
#include "kernels/shared/product/tap_lists.h"

LW_KERNEL(lw_gemm_f32_portable, lw_gemm, gemm_tiles(arguments))
LW_KERNEL(lw_single_row_f32_portable, lw_gemm, gemm_single_row(arguments))
LW_KERNEL(lw_dots_f32_portable, lw_gemm, gemm_dots(arguments))
LW_KERNEL(lw_few_channels_f32_portable, lw_tap_sums, few_channels(arguments))
LW_KERNEL(lw_depthwise_f32_portable, lw_tap_sums, depthwise(arguments))

void lw_install_product_portable(lw_kernels *kernels)
{
    kernels->product.gemm[LW_GEMM_TILES] = lw_gemm_f32_portable;
    kernels->product.gemm[LW_GEMM_SINGLE_ROW] = lw_single_row_f32_portable;
    kernels->product.gemm[LW_GEMM_DOTS] = lw_dots_f32_portable;
    kernels->product.few_channels = lw_few_channels_f32_portable;
    kernels->product.depthwise = lw_depthwise_f32_portable;
}

void lw_tune_product_portable(lw_tuning *tuning)
{
    tuning->tile_rows = TILE_ROWS;
    tuning->panel_columns = TILE_COLUMNS;
    tuning->product_lanes = LANES;
}
