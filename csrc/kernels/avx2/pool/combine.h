/* How the taps of a window are combined, and the result clamped. */
#pragma once
#include "kernels/avx2/vector.h"

/* A plain maximum may drop a NaN. */
enum combination { SUM, PLAIN_MAX, MAX_OR_NAN };

LW_INLINE vf combine(vf a, vf b, enum combination how)
{
    if (how == SUM)
        return _mm256_add_ps(a, b);
    return how == PLAIN_MAX ? _mm256_max_ps(b, a)
                            : _mm256_or_ps(_mm256_max_ps(b, a), _mm256_cmp_ps(a, b, _CMP_UNORD_Q));
}

LW_INLINE void clamp_vectors(const lw_epilogue *epilogue, vf *x, size_t count)
{
    if (!epilogue->clamps)
        return;
    LW_EACH(j, count) x[j] = v_at_least(x[j], epilogue->low, LANES);
    if (lw_clamps_above(epilogue))
        LW_EACH(j, count) x[j] = v_at_most(x[j], epilogue->high, LANES);
}

LW_INLINE __m256i larger(__m256i a, __m256i b, int type)
{
    switch (type) {
    case LW_F32: return (__m256i)_mm256_max_ps((vf)b, (vf)a);
    case LW_I8: return _mm256_max_epi8(a, b);
    case LW_U8: return _mm256_max_epu8(a, b);
    case LW_U16: return _mm256_max_epu16(a, b);
    case LW_I32: return _mm256_max_epi32(a, b);
    default: return _mm256_max_epi16(a, b);
    }
}
