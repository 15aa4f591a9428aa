/* The scaled sum of two tensors of bytes, as in a quantised network's skip connection. It does the same float32
 * arithmetic as the steps would, but widens and packs within each half of a vector, which takes half the shuffle time.
 */
#pragma once
#include "kernels/avx2/vector.h"

enum { BYTES_AT_ONCE = 32 };

/* Bytes 4j to 4j + 3 of each half. Signed ones go to the top of their lanes, and so come out times 2^24. */
LW_INLINE vf quarter_of(__m256i bytes, int j, int type)
{
#define PLACE(i) (int)(type == LW_I8 ? 0x00808080U | ((4U * j) + (i)) << 24 : 0x80808000U | ((4U * j) + (i)))
    const __m256i order =
        _mm256_setr_epi32(PLACE(0), PLACE(1), PLACE(2), PLACE(3), PLACE(0), PLACE(1), PLACE(2), PLACE(3));
    return _mm256_cvtepi32_ps(_mm256_shuffle_epi8(bytes, order));
}

LW_INLINE void add_bytes(int type, char *dst, const char *a, const char *b, const float *scales, const int *bounds,
                         size_t n)
{
    const vf first = _mm256_set1_ps(scales[0] * (type == LW_I8 ? 0x1p-24F : 1));
    const vf second = _mm256_set1_ps(scales[1] * (type == LW_I8 ? 0x1p-24F : 1));
    const __m256i lowest = _mm256_set1_epi8((char)bounds[0]);
    const __m256i highest = _mm256_set1_epi8((char)bounds[1]);
    for (size_t next = 0; next < n; next += BYTES_AT_ONCE) {
        const size_t at = lw_min(next, n - BYTES_AT_ONCE);
        const __m256i x = load_32(a + at);
        const __m256i y = load_32(b + at);
        __m256i sums[4];
        LW_UNROLL for (int j = 0; j < 4; j++) sums[j] = _mm256_cvtps_epi32(
            _mm256_fmadd_ps(quarter_of(y, j, type), second, _mm256_mul_ps(quarter_of(x, j, type), first)));
        const __m256i low = _mm256_packs_epi32(sums[0], sums[1]);
        const __m256i high = _mm256_packs_epi32(sums[2], sums[3]);
        store_32(dst + at, type == LW_U8
                               ? _mm256_min_epu8(_mm256_max_epu8(_mm256_packus_epi16(low, high), lowest), highest)
                               : _mm256_min_epi8(_mm256_max_epi8(_mm256_packs_epi16(low, high), lowest), highest));
    }
}
