/* Products, strip by strip. */
#define LW_LMUL 4
#include "kernels/rvv/product/strips.h"
#include "kernels/rvv/vector.h"
#include "kernels/shared/product/rows.h"

LW_INLINE size_t widest_strip(void)
{
    return WIDEST_LMUL * __riscv_vsetvlmax_e32m1();
}

LW_INLINE const lw_strip_kernels *kernels_for(size_t vl)
{
    assert(vl <= widest_strip());
    const size_t lanes = __riscv_vsetvlmax_e32m1();
    if (vl > 2 * lanes)
        return &lw_strips_m4_rvv;
    return vl > lanes ? &lw_strips_m2_rvv : &lw_strips_m1_rvv;
}

static void lw_gemm_f32_rvv(const lw_gemm *g)
{
    kernels_for(g->sums.columns)->gemm(g, 0, g->sums.columns);
}

/* A group of four registers takes as long as a multiply-add's latency, so one row keeps the unit busy. */
static void lw_single_row_f32_rvv(const lw_gemm *g)
{
    for (size_t column = 0, vl; column < g->sums.columns; column += vl) {
        vl = lw_min(g->sums.columns - column, widest_strip());
        kernels_for(vl)->gemm(g, column, vl);
    }
}

static void lw_dots_f32_rvv(const lw_gemm *g)
{
    assert(g->sums.columns == 1 && g->b_pitch == sizeof(float));
    const size_t lanes = widest_strip();
    for (size_t row = 0; row < g->sums.rows; row++) {
        vf sums = v_splat(0, lanes);
        for (size_t tap = 0; tap < g->taps; tap++) {
            const char *a = g->a[(tap * g->a_pitch) + row] + g->a_offset;
            const float *b = (const float *)g->b + (tap * g->channels);
            for (size_t k = 0, vl; k < g->channels; k += vl) {
                vl = v_length(g->channels - k);
                sums = __riscv_vfmacc_tu(sums, v_load(LW_F32, a, k, vl), v_load(LW_F32, b, k, vl), vl);
            }
        }
        finish_dot(&g->sums, row, __riscv_vfmv_f(__riscv_vfredusum(sums, __riscv_vfmv_s_f_f32m1(0, 1), lanes)));
    }
}

static void lw_few_channels_f32_rvv(const lw_tap_sums *run)
{
    kernels_for(run->sums.columns)->few_channels(run, run->sums.columns);
}

static void lw_depthwise_f32_rvv(const lw_tap_sums *run)
{
    for (size_t column = 0, vl; column < run->sums.columns; column += vl) {
        vl = lw_min(run->sums.columns - column, widest_strip());
        kernels_for(vl)->depthwise(run, column, vl);
    }
}

void lw_install_product_rvv(lw_kernels *kernels)
{
    kernels->product.gemm[LW_GEMM_TILES] = lw_gemm_f32_rvv;
    kernels->product.gemm[LW_GEMM_SINGLE_ROW] = lw_single_row_f32_rvv;
    kernels->product.gemm[LW_GEMM_DOTS] = lw_dots_f32_rvv;
    kernels->product.few_channels = lw_few_channels_f32_rvv;
    kernels->product.depthwise = lw_depthwise_f32_rvv;
}

void lw_tune_product_rvv(lw_tuning *tuning)
{
    tuning->tile_rows = TILE_ROWS;
    tuning->panel_columns = widest_strip();
    tuning->product_lanes = __riscv_vsetvlmax_e32m1();
}
