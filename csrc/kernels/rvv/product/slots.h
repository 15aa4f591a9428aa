/* The product kernels of one type, strip by strip. The including file defines ELEMENT_BITS, and OF_TYPE(name), which
 * ends a name with the type and the tier. */
#pragma once
#define LW_LMUL 4
#include "kernels/rvv/product/lanes.h"
#include "kernels/rvv/product/strips.h"
#include "kernels/shared/product/rows.h"

extern const lw_strip_kernels OF_TYPE(lw_strips_m1), OF_TYPE(lw_strips_m2), OF_TYPE(lw_strips_m4);

LW_INLINE const lw_strip_kernels *kernels_for(size_t vl)
{
    const size_t lanes = register_lanes();
    assert(vl <= WIDEST_LMUL * lanes);
    if (vl > 2 * lanes)
        return &OF_TYPE(lw_strips_m4);
    return vl > lanes ? &OF_TYPE(lw_strips_m2) : &OF_TYPE(lw_strips_m1);
}

/* Defines a kernel that takes its `columns` in strips of up to `lmul` registers. */
#define BY_STRIPS(name, Arguments, columns, lmul, strip)                                                               \
    static void OF_TYPE(name)(const Arguments *arguments)                                                              \
    {                                                                                                                  \
        for (size_t column = 0, vl; column < arguments->columns; column += vl) {                                       \
            vl = lw_min(arguments->columns - column, (lmul) * register_lanes());                                       \
            kernels_for(vl)->strip(arguments, column, vl);                                                             \
        }                                                                                                              \
    }
#define SLIDING(name, step, width)                                                                                     \
    BY_STRIPS(name, lw_sliding_sums, lines.sums.columns, WIDEST_SLIDING_LMUL, sliding[(step) - 1][((width) / 2) - 1])

static void OF_TYPE(lw_gemm)(const lw_gemm *g)
{
    kernels_for(g->sums.columns)->gemm(g, 0, g->sums.columns);
}

static void OF_TYPE(lw_dots)(const lw_gemm *g)
{
    assert(g->sums.columns == 1 && g->b_pitch == sizeof(element));
    const size_t lanes = WIDEST_LMUL * register_lanes();
    for (size_t row = 0; row < g->sums.rows; row++) {
        vf sums = v_zeros(lanes);
        for (size_t tap = 0; tap < g->taps; tap++) {
            const element *a = (const element *)(g->a[(tap * g->a_pitch) + row] + g->a_offset);
            const element *b = (const element *)g->b + (tap * g->channels);
            for (size_t k = 0, vl; k < g->channels; k += vl) {
                vl = lw_min(g->channels - k, lanes);
                sums = __riscv_vfmacc_tu(sums, load_part(a + k, vl), load_part(b + k, vl), vl);
            }
        }
#if ELEMENT_BITS == 16
        finish_dot(&g->sums, row, __riscv_vfmv_f(__riscv_vfwredusum(sums, __riscv_vfmv_s_f_f32m1(0, 1), lanes)));
#else
        finish_dot(&g->sums, row, __riscv_vfmv_f(__riscv_vfredusum(sums, __riscv_vfmv_s_f_f32m1(0, 1), lanes)));
#endif
    }
}

static void OF_TYPE(lw_few_channels)(const lw_tap_sums *run)
{
    kernels_for(run->sums.columns)->few_channels(run, run->sums.columns);
}

/* A group of four registers takes as long as a multiply-add's latency, so one row keeps the unit busy. */
BY_STRIPS(lw_single_row, lw_gemm, sums.columns, WIDEST_LMUL, gemm)
BY_STRIPS(lw_depthwise, lw_tap_sums, sums.columns, WIDEST_LMUL, depthwise)
BY_STRIPS(lw_winograd_source_2x2, lw_source_tile, channels, WIDEST_LMUL, winograd_source[LW_TILE_TWO])
BY_STRIPS(lw_winograd_source_4x4, lw_source_tile, channels, WIDEST_LMUL, winograd_source[LW_TILE_FOUR])
BY_STRIPS(lw_winograd_result_2x2, lw_result_tile, sums.columns, WIDEST_LMUL, winograd_result[LW_TILE_TWO])
BY_STRIPS(lw_winograd_result_4x4, lw_result_tile, sums.columns, WIDEST_LMUL, winograd_result[LW_TILE_FOUR])
SLIDING(lw_sliding_3_step_1, 1, 3)
SLIDING(lw_sliding_5_step_1, 1, 5)
SLIDING(lw_sliding_7_step_1, 1, 7)
SLIDING(lw_sliding_5_step_2, 2, 5)
SLIDING(lw_sliding_7_step_2, 2, 7)

static const lw_product_kernels PRODUCT_KERNELS = {
    .gemm = {OF_TYPE(lw_gemm), OF_TYPE(lw_single_row), OF_TYPE(lw_dots)},
    .few_channels = OF_TYPE(lw_few_channels),
    .depthwise = OF_TYPE(lw_depthwise),
    .sliding = {{OF_TYPE(lw_sliding_3_step_1), OF_TYPE(lw_sliding_5_step_1), OF_TYPE(lw_sliding_7_step_1)},
                {NULL, OF_TYPE(lw_sliding_5_step_2), OF_TYPE(lw_sliding_7_step_2)}},
    .winograd_source = {OF_TYPE(lw_winograd_source_2x2), OF_TYPE(lw_winograd_source_4x4)},
    .winograd_result = {OF_TYPE(lw_winograd_result_2x2), OF_TYPE(lw_winograd_result_4x4)},
};
