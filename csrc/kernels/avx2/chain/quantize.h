/* Quantisation to bytes that divides only near ties; the divider would set the pace otherwise. */
#pragma once
#include "kernels/avx2/vector.h"

enum { QUANTIZED_AT_ONCE = 4 * LANES, TIE_MARGIN = 8 };

/* Products with the reciprocal, in fixed point with 16 fractional bits, are within 5 units of any quotient that does
 * not saturate. NaN and overflow convert to a value without a fraction, which counts as a tie. */
LW_INLINE void quantize(int from, const void *src, int to, char *dst, float divisor, float zero_point, size_t n)
{
    const vf factor = _mm256_set1_ps(65536 / divisor);
    const vf offset = _mm256_set1_ps((zero_point * 65536) + (32768 + TIE_MARGIN));
    for (size_t next = 0; next < n; next += QUANTIZED_AT_ONCE) {
        const size_t at = lw_min(next, n - QUANTIZED_AT_ONCE);
        const char *part = (const char *)src + (at << lw_type_shift(from));
        vf x[4];
        __m256i fixed[4];
        LW_UNROLL for (size_t j = 0; j < 4; j++)
        {
            x[j] = v_load(from, part, j * LANES, LANES);
            fixed[j] = _mm256_cvtps_epi32(_mm256_fmadd_ps(x[j], factor, offset));
        }
        const __m256i least =
            _mm256_min_epu16(_mm256_min_epu16(fixed[0], fixed[1]), _mm256_min_epu16(fixed[2], fixed[3]));
        const __m256i nearness = _mm256_subs_epu16(_mm256_set1_epi32(2 * TIE_MARGIN), least);
        if (__builtin_expect(_mm256_testz_si256(nearness, nearness), 1)) {
            LW_UNROLL for (size_t j = 0; j < 4; j++) fixed[j] = _mm256_srai_epi32(fixed[j], 16);
            store_32(dst + at,
                     pack_bytes(to, _mm256_packs_epi32(fixed[0], fixed[1]), _mm256_packs_epi32(fixed[2], fixed[3])));
            continue;
        }
        LW_UNROLL for (size_t j = 0; j < 4; j++) x[j] =
            v_add(v_round(v_div(x[j], v_scalar(divisor), LANES), LANES), v_scalar(zero_point), LANES);
        v_store_four(to, dst, at, x);
    }
}
