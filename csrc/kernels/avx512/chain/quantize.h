/* Quantisation to bytes that divides only near ties, by the method of avx2/chain/quantize.h. */
#pragma once
#include "kernels/avx512/elements.h"

enum { QUANTIZED_AT_ONCE = 4 * LANES, TIE_MARGIN = 8 };

/* The bytes of the `lanes` of 64 elements. */
LW_INLINE __m512i quantized(int from, const char *src, int to, float divisor, float zero_point, uint64_t lanes)
{
    const vf factor = _mm512_set1_ps(65536 / divisor);
    const vf offset = _mm512_set1_ps((zero_point * 65536) + (32768 + TIE_MARGIN));
    vf x[4];
    __m512i fixed[4];
    LW_EACH(j, 4)
    {
        x[j] = load_lanes(from, src, j * LANES, (vm)(lanes >> (j * LANES)));
        fixed[j] = _mm512_cvtps_epi32(_mm512_fmadd_ps(x[j], factor, offset));
    }
    const __m512i least = _mm512_min_epu16(_mm512_min_epu16(fixed[0], fixed[1]), _mm512_min_epu16(fixed[2], fixed[3]));
    if (__builtin_expect(_mm512_cmplt_epu16_mask(least, _mm512_set1_epi32(2 * TIE_MARGIN)) != 0, 0)) {
        LW_EACH(j, 4)
        {
            const vf quotient = v_round(v_div(x[j], v_scalar(divisor), LANES), LANES);
            fixed[j] = to_lanes(to, v_add(quotient, v_scalar(zero_point), LANES));
        }
    } else {
        LW_EACH(j, 4) fixed[j] = _mm512_srai_epi32(fixed[j], 16);
    }
    return pack_bytes(to, fixed);
}

LW_INLINE void quantize(int from, const char *src, int to, char *dst, float divisor, float zero_point, size_t n)
{
    const int shift = lw_type_shift(from);
    size_t at = 0;
    for (; at + QUANTIZED_AT_ONCE <= n; at += QUANTIZED_AT_ONCE) {
        prefetch(src + (at << shift), QUANTIZED_AT_ONCE << shift);
        prefetch(dst + at, QUANTIZED_AT_ONCE);
        _mm512_storeu_si512(dst + at, quantized(from, src + (at << shift), to, divisor, zero_point, UINT64_MAX));
    }
    const uint64_t lanes = first_of_64(n - at);
    if (lanes)
        _mm512_mask_storeu_epi8(dst + at, lanes, quantized(from, src + (at << shift), to, divisor, zero_point, lanes));
}
