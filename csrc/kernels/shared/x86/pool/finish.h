/* The last steps of a pooling: the quotient, the clamp and the store. The tier first defines STORED_TYPES, those of
 * LW_AVERAGED_TYPES in which it stores averages. */
#pragma once
#include "kernels/shared/x86/pool/sweep.h"

/* The remainder of a product with the reciprocal is exact, and corrects it to the true quotient. */
LW_INLINE vf quotient(vf sum, vf divisor, vf reciprocal, bool exact)
{
    const vf estimate = MM(mul_ps)(sum, reciprocal);
    if (!exact)
        return estimate;
    const vf corrected = MM(fmadd_ps)(MM(fnmadd_ps)(estimate, divisor, sum), reciprocal, estimate);
    return v_select(v_ne(corrected, corrected, LANES), estimate, corrected, LANES);
}

LW_INLINE void store_vectors(void *dst, group g, int type, const vf *x)
{
    if (__builtin_constant_p(g.at_step) && g.at_step == LANES && g.vectors == 4)
        v_store_four(type, dst, g.at, x);
    else
        EACH_VECTOR v_store(type, dst, AT, x[j], g.vl);
}

#define STORE_AS(suffix, type)                                                                                         \
    case type: store_vectors(dst, g, type, x); break;

/* As a type that need not be a constant. */
LW_INLINE void store_averages(void *dst, group g, enum lw_type type, const vf *x)
{
    switch (type) {
        STORED_TYPES(STORE_AS)
    default: __builtin_unreachable();
    }
}

LW_INLINE void finish_averages(const lw_windows *w, group g, enum lw_type type, vf reciprocal, vf *x)
{
    if (w->divisors) {
        const float *divisors = w->divisors + g.along;
        EACH_VECTOR x[j] = quotient(x[j], v_load(LW_F32, divisors, j * g.along_step, g.vl),
                                    v_load(LW_F32, divisors + w->run, j * g.along_step, g.vl), w->exact);
    } else {
        EACH_VECTOR x[j] = quotient(x[j], MM(set1_ps)(w->divisor), reciprocal, w->exact);
    }
    clamp_vectors(&w->epilogue, x, g.vectors);
    if (w->dst_type == LW_F32)
        store_vectors(w->dst, g, LW_F32, x);
    else
        store_averages(w->dst, g, type == LW_F32 ? w->dst_type : type, x);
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
