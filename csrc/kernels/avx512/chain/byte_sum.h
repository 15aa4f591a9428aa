/* The scaled sum of two tensors of bytes, widened and packed within each quarter of a vector. */
#pragma once
#include "kernels/avx512/elements.h"

enum { BYTES_AT_ONCE = 64 };

/* Bytes 4j to 4j + 3 of each quarter. Signed ones go to the top of their lanes, and so come out times 2^24. */
LW_INLINE vf widened(__m512i bytes, size_t j, int type)
{
#define PLACE(i) (int)(type == LW_I8 ? 0x00808080U | ((4U * j) + (i)) << 24 : 0x80808000U | ((4U * j) + (i)))
    return _mm512_cvtepi32_ps(_mm512_shuffle_epi8(bytes, _mm512_set4_epi32(PLACE(3), PLACE(2), PLACE(1), PLACE(0))));
}

LW_INLINE void add_bytes(int type, char *dst, const char *a, const char *b, const float *scales, const int *bounds,
                         size_t n)
{
    const vf first = _mm512_set1_ps(scales[0] * (type == LW_I8 ? 0x1p-24F : 1));
    const vf second = _mm512_set1_ps(scales[1] * (type == LW_I8 ? 0x1p-24F : 1));
    const __m512i lowest = _mm512_set1_epi8((char)bounds[0]);
    const __m512i highest = _mm512_set1_epi8((char)bounds[1]);
    for (size_t at = 0; at < n; at += BYTES_AT_ONCE) {
        const uint64_t lanes = first_of_64(n - at);
        const __m512i x = _mm512_maskz_loadu_epi8(lanes, a + at);
        const __m512i y = _mm512_maskz_loadu_epi8(lanes, b + at);
        __m512i sums[4];
        LW_EACH(j, 4)
        {
            const vf scaled = _mm512_mul_ps(widened(x, j, type), first);
            sums[j] = _mm512_cvtps_epi32(_mm512_fmadd_ps(widened(y, j, type), second, scaled));
        }
        const __m512i bytes = pack_quarters(type, sums);
        _mm512_mask_storeu_epi8(dst + at, lanes,
                                type == LW_U8 ? _mm512_min_epu8(_mm512_max_epu8(bytes, lowest), highest)
                                              : _mm512_min_epi8(_mm512_max_epi8(bytes, lowest), highest));
    }
}
