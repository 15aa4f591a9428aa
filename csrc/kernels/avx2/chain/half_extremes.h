/* The maximum or minimum of two tensors of float16, chosen on their bits: converting them takes twice as long. */
#pragma once
#include "kernels/avx2/vector.h"

enum { HALVES_AT_ONCE = 16 };

/* As in the steps, a NaN on either side wins, and `x` wins a tie of zeros. A moved-back edge may meet its own results,
 * which changes nothing. */
LW_INLINE void take_extremes(bool is_max, char *dst, const char *a, const char *b, size_t n)
{
    const __m256i magnitude = _mm256_set1_epi16(0x7FFF);
    const __m256i infinity = _mm256_set1_epi16(0x7C00);
    for (size_t next = 0; next < n; next += HALVES_AT_ONCE) {
        const size_t at = 2 * lw_min(next, n - HALVES_AT_ONCE);
        __m256i x = load_32(a + at);
        __m256i y = load_32(b + at);
        HOLD(x);
        HOLD(y);
        const __m256i x_rank = _mm256_sign_epi16(x & magnitude, x);
        const __m256i y_rank = _mm256_sign_epi16(y & magnitude, y);
        const __m256i beats = is_max ? _mm256_cmpgt_epi16(y_rank, x_rank) : _mm256_cmpgt_epi16(x_rank, y_rank);
        const __m256i wins = _mm256_andnot_si256(_mm256_cmpgt_epi16(x & magnitude, infinity), beats) |
                             _mm256_cmpgt_epi16(y & magnitude, infinity);
        store_32(dst + at, _mm256_blendv_epi8(x, y, wins));
    }
}
