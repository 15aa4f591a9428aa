/* Those of portable/vector.h's operations that this tier's kernels use. Loads and stores are of float32 alone. */
#pragma once
#include "kernels/kernels.h"

#include <immintrin.h>

typedef __m512 vf;

enum { LANES = 16 };

#define v_splat(value, vl) _mm512_set1_ps(value)
#define v_add(a, b, vl) _mm512_add_ps(a, b)
/* The instructions return their second operand on a tie or a NaN. */
#define v_at_least(x, low, vl) _mm512_max_ps(_mm512_set1_ps(low), x)
#define v_at_most(x, high, vl) _mm512_min_ps(_mm512_set1_ps(high), x)
#define v_clamp(x, epilogue, vl) v_at_most(v_at_least(x, (epilogue)->low, vl), (epilogue)->high, vl)
#define v_load(type, data, at, vl) load_floats((const float *)(data) + (at), vl)
#define v_store(type, data, at, x, vl) store_floats((float *)(data) + (at), x, vl)

/* A mask costs less than a branch. */
#define IS_WHOLE(vl) (__builtin_constant_p(vl) && (vl) == LANES)

LW_INLINE __mmask16 first_lanes(size_t vl)
{
    return (__mmask16)((1U << vl) - 1);
}

LW_INLINE vf load_floats(const float *p, size_t vl)
{
    return IS_WHOLE(vl) ? _mm512_loadu_ps(p) : _mm512_maskz_loadu_ps(first_lanes(vl), p);
}

LW_INLINE void store_floats(float *p, vf x, size_t vl)
{
    if (IS_WHOLE(vl))
        _mm512_storeu_ps(p, x);
    else
        _mm512_mask_storeu_ps(p, first_lanes(vl), x);
}
