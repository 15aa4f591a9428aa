/* Products in tiles of 6 x 2 vectors: with two of weights and one of a value, that is 15 of the 16 registers. */
#include "kernels/avx2/vector.h"

enum { TILE_VECTORS = 2 };

#define v_multiply_add(sum, a, b) _mm256_fmadd_ps(a, b, sum)

LW_INLINE float v_total(vf x)
{
    const __m128 four = _mm_add_ps(_mm256_castps256_ps128(x), _mm256_extractf128_ps(x, 1));
    const __m128 two = _mm_add_ps(four, _mm_movehl_ps(four, four));
    return _mm_cvtss_f32(_mm_add_ss(two, _mm_movehdup_ps(two)));
}

#include "kernels/shared/product/gemm.h"
#include "kernels/shared/product/tap_lists.h"

LW_KERNEL(lw_gemm_f32_avx2, lw_gemm, gemm_tiles(arguments))
LW_KERNEL(lw_single_row_f32_avx2, lw_gemm, gemm_single_row(arguments))
LW_KERNEL(lw_dots_f32_avx2, lw_gemm, gemm_dots(arguments))
LW_KERNEL(lw_few_channels_f32_avx2, lw_tap_sums, few_channels(arguments))
LW_KERNEL(lw_depthwise_f32_avx2, lw_tap_sums, depthwise(arguments))

void lw_install_product_avx2(lw_kernels *kernels)
{
    kernels->product.gemm[LW_GEMM_TILES] = lw_gemm_f32_avx2;
    kernels->product.gemm[LW_GEMM_SINGLE_ROW] = lw_single_row_f32_avx2;
    kernels->product.gemm[LW_GEMM_DOTS] = lw_dots_f32_avx2;
    kernels->product.few_channels = lw_few_channels_f32_avx2;
    kernels->product.depthwise = lw_depthwise_f32_avx2;
}

void lw_tune_product_avx2(lw_tuning *tuning)
{
    tuning->tile_rows = TILE_ROWS;
    tuning->panel_columns = TILE_COLUMNS;
    tuning->product_lanes = LANES;
}
