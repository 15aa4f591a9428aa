/* The body of lw_kernels.scale, compiled beside the registers' pass for each way of converting float16. */
#pragma once
#include "kernels/rvv/vector.h"

LW_INLINE void scale_rows(lw_scaled_rows s, int type)
{
    const size_t pitch = s.n << lw_type_shift(type);
    for (size_t r = 0; r < s.rows; r++, s.src += pitch, s.dst += pitch) {
        for (size_t at = 0, vl; at < s.n; at += vl) {
            vl = v_length(s.n - at);
            vf x = v_load(type, s.src, at, vl);
            if (s.factors)
                x = s.by_rows ? v_mul(x, s.factors[r], vl) : v_mul(x, v_load(LW_F32, s.factors, at, vl), vl);
            if (s.terms)
                x = s.by_rows ? v_add(x, s.terms[r], vl) : v_add(x, v_load(LW_F32, s.terms, at, vl), vl);
            v_store(type, s.dst, at, s.relu ? v_at_least(x, 0, vl) : x, vl);
        }
    }
}

#define SCALE(name, type)                                                                                              \
    static void name(const lw_scaled_rows *s)                                                                          \
    {                                                                                                                  \
        scale_rows(*s, type);                                                                                          \
    }
