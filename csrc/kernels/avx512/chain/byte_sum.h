/* The scaled sum of two tensors of bytes, widened and packed within each quarter of a vector. */
#pragma once
#include "kernels/avx512/elements.h"

/* Bytes 4j to 4j + 3 of each quarter. Signed ones go to the top of their lanes, and so come out times 2^24. */
LW_INLINE vf widened(__m512i bytes, size_t j, int type)
{
#define PLACE(i) (int)(type == LW_I8 ? 0x00808080U | ((4U * j) + (i)) << 24 : 0x80808000U | ((4U * j) + (i)))
    return _mm512_cvtepi32_ps(_mm512_shuffle_epi8(bytes, _mm512_set4_epi32(PLACE(3), PLACE(2), PLACE(1), PLACE(0))));
}

LW_INLINE vi sum_of_bytes(int type, vi x, vi y, const vf *scales, const vi *bounds)
{
    vi sums[4];
    LW_EACH(j, 4)
    {
        const vf scaled = _mm512_mul_ps(widened(x, j, type), scales[0]);
        sums[j] = _mm512_cvtps_epi32(_mm512_fmadd_ps(widened(y, j, type), scales[1], scaled));
    }
    const vi bytes = pack_quarters(type, sums);
    return type == LW_U8 ? _mm512_min_epu8(_mm512_max_epu8(bytes, bounds[0]), bounds[1])
                         : _mm512_min_epi8(_mm512_max_epi8(bytes, bounds[0]), bounds[1]);
}

LW_INLINE void add_bytes(int type, char *dst, const char *a, const char *b, const float *scales, const int *bounds,
                         size_t n)
{
    const float unit = type == LW_I8 ? 0x1p-24F : 1;
    const vf factors[] = {v_scalar(scales[0] * unit), v_scalar(scales[1] * unit)};
    const vi limits[] = {_mm512_set1_epi8((char)bounds[0]), _mm512_set1_epi8((char)bounds[1])};
    size_t at = 0;
    for (; at + VECTOR_BYTES <= n; at += VECTOR_BYTES) {
        prefetch(a + at, VECTOR_BYTES);
        prefetch(b + at, VECTOR_BYTES);
        prefetch(dst + at, VECTOR_BYTES);
        store_whole(dst + at, sum_of_bytes(type, load_whole(a + at), load_whole(b + at), factors, limits));
    }
    const size_t rest = n - at;
    if (rest)
        store_bytes(dst, at, 0, sum_of_bytes(type, load_bytes(a + at, rest), load_bytes(b + at, rest), factors, limits),
                    rest);
}
