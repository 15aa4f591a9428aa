/* Products in tiles of 6 x 4 vectors: with four of weights and one of a value, that is 29 of the 32 registers. */
#include "kernels/avx512/vector.h"

enum { TILE_VECTORS = 4 };

#define v_multiply_add(sum, a, b) _mm512_fmadd_ps(a, b, sum)
#define v_total(x) _mm512_reduce_add_ps(x)

#include "kernels/shared/product/gemm.h"
#include "kernels/shared/product/tap_lists.h"

LW_KERNEL(lw_gemm_f32_avx512, lw_gemm, gemm_tiles(arguments))
LW_KERNEL(lw_single_row_f32_avx512, lw_gemm, gemm_single_row(arguments))
LW_KERNEL(lw_dots_f32_avx512, lw_gemm, gemm_dots(arguments))
LW_KERNEL(lw_few_channels_f32_avx512, lw_tap_sums, few_channels(arguments))
LW_KERNEL(lw_depthwise_f32_avx512, lw_tap_sums, depthwise(arguments))

void lw_install_product_avx512(lw_kernels *kernels)
{
    kernels->product.gemm[LW_GEMM_TILES] = lw_gemm_f32_avx512;
    kernels->product.gemm[LW_GEMM_SINGLE_ROW] = lw_single_row_f32_avx512;
    kernels->product.gemm[LW_GEMM_DOTS] = lw_dots_f32_avx512;
    kernels->product.few_channels = lw_few_channels_f32_avx512;
    kernels->product.depthwise = lw_depthwise_f32_avx512;
}

void lw_tune_product_avx512(lw_tuning *tuning)
{
    tuning->tile_rows = TILE_ROWS;
    tuning->panel_columns = TILE_COLUMNS;
    tuning->product_lanes = LANES;
}
