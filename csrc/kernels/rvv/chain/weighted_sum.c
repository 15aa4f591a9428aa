/* LW_PASS_WEIGHTED_SUM. The interpreter spends more on finding each term than on adding it. */
#define LW_LMUL 8
#include "kernels/rvv/long_runs.h"
#include "kernels/rvv/vector.h"

LW_INLINE void sum_terms(const lw_instruction *program, size_t n, size_t terms, bool scales_first)
{
    const float *sources[LW_SUM_TERMS] = {program[0].data};
    float weights[LW_SUM_TERMS] = {program[1].value};
    const lw_instruction *steps = scales_first ? program + 1 : program; /* so that step t adds term t */
    LW_UNROLL for (size_t t = 1; t < terms; t++) sources[t] = steps[t].data, weights[t] = steps[t].value;
    float *result = steps[terms].data;
    ALONG_RUN(n, e32m8, result, 1, {
        vf sum = v_load(LW_F32, sources[0], 0, vl);
        if (scales_first)
            sum = v_mul(sum, weights[0], vl);
        LW_UNROLL for (size_t t = 1; t < terms; t++) sum =
            v_add_scaled(sum, weights[t], v_load(LW_F32, sources[t], 0, vl), vl);
        v_store(LW_F32, result, 0, sum, vl);
        LW_EACH(t, terms) sources[t] += vl;
        result += vl;
    })
}

LW_INLINE void by_terms(const lw_instruction *program, size_t n, bool scales_first)
{
    const lw_instruction *steps = scales_first ? program + 1 : program;
    LW_UNROLL for (size_t terms = 2; terms <= LW_SUM_TERMS; terms++)
    {
        if (steps[terms].code == LW_STORE_F32) {
            sum_terms(program, n, terms, scales_first);
            return;
        }
    }
}

static void lw_weighted_sum_f32_rvv(const lw_instruction *program, size_t n)
{
    if (program[1].code == LW_MUL_SCALAR)
        by_terms(program, n, true);
    else
        by_terms(program, n, false);
}

void lw_install_weighted_sum_rvv(lw_kernels *kernels)
{
    kernels->passes[LW_PASS_WEIGHTED_SUM] = lw_weighted_sum_f32_rvv;
}
