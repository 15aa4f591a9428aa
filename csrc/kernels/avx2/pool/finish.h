/* The last steps of a pooling: the quotient, the clamp and the store. */
#pragma once
#include "kernels/avx2/pool/sweep.h"

/* The remainder of a product with the reciprocal is exact, and corrects it to the true quotient. */
LW_INLINE vf quotient(vf sum, vf divisor, vf reciprocal, bool exact)
{
    const vf estimate = _mm256_mul_ps(sum, reciprocal);
    if (!exact)
        return estimate;
    const vf corrected = _mm256_fmadd_ps(_mm256_fnmadd_ps(estimate, divisor, sum), reciprocal, estimate);
    return v_select(v_ne(corrected, corrected, LANES), estimate, corrected, LANES);
}

LW_INLINE void store_vectors(const lw_windows *w, group g, int type, const vf *x)
{
    if (__builtin_constant_p(g.at_step) && g.at_step == LANES && g.vectors == 4)
        v_store_four(type, w->dst, g.at, x);
    else
        EACH_VECTOR v_store(type, w->dst, AT, x[j], g.vl);
}

LW_INLINE void finish_averages(const lw_windows *w, group g, enum lw_type type, vf reciprocal, vf *x)
{
    if (w->divisors) {
        const float *divisors = w->divisors + g.along;
        EACH_VECTOR x[j] = quotient(x[j], v_load(LW_F32, divisors, j * g.along_step, g.vl),
                                    v_load(LW_F32, divisors + w->run, j * g.along_step, g.vl), w->exact);
    } else {
        EACH_VECTOR x[j] = quotient(x[j], _mm256_set1_ps(w->divisor), reciprocal, w->exact);
    }
    clamp_vectors(&w->epilogue, x, g.vectors);
    if (w->dst_type == LW_F32) {
        store_vectors(w, g, LW_F32, x);
        return;
    }
    switch (type == LW_F32 ? w->dst_type : type) {
    case LW_F16: store_vectors(w, g, LW_F16, x); break;
    case LW_BF16: store_vectors(w, g, LW_BF16, x); break;
    case LW_I8: store_vectors(w, g, LW_I8, x); break;
    case LW_U8: store_vectors(w, g, LW_U8, x); break;
    case LW_I16: store_vectors(w, g, LW_I16, x); break;
    default: store_vectors(w, g, LW_U16, x);
    }
}

LW_INLINE void finish(const lw_windows *w, group g, int type, enum combination how, vf reciprocal, vf *x)
{
    if (how == SUM) {
        finish_averages(w, g, type, reciprocal, x);
        return;
    }
    if (type == LW_F32)
        clamp_vectors(&w->epilogue, x, g.vectors);
    EACH_VECTOR v_store(type, w->dst, AT, x[j], g.vl);
}
