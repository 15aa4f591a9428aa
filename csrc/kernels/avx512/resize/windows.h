/* As avx2/resize/windows.h, for vectors that have two blocks of the tables. */
#pragma once
#include "kernels/avx512/elements.h"

LW_INLINE vi load_table(const void *first, const void *second)
{
    return _mm512_inserti64x4(_mm512_castsi256_si512(_mm256_loadu_si256(first)), _mm256_loadu_si256(second), 1);
}

/* A broadcast under a mask takes a load and a blend, where an insertion would take a shuffle's ports. */
LW_INLINE vi load_sixteens(const char *row, const ptrdiff_t *offsets)
{
    vi x = _mm512_castsi128_si512(_mm_loadu_si128((const void *)(row + offsets[0])));
    LW_EACH(i, 3)
    x = _mm512_mask_broadcast_i32x4(x, 0xF0U << (4 * i), _mm_loadu_si128((const void *)(row + offsets[i + 1])));
    return x;
}

LW_INLINE void store_sixteens(void *dst, size_t apart, vi x)
{
    char *p = dst;
    _mm_storeu_si128((void *)p, _mm512_castsi512_si128(x));
    _mm_storeu_si128((void *)(p + apart), _mm512_extracti32x4_epi32(x, 1));
    _mm_storeu_si128((void *)(p + (2 * apart)), _mm512_extracti32x4_epi32(x, 2));
    _mm_storeu_si128((void *)(p + (3 * apart)), _mm512_extracti32x4_epi32(x, 3));
}
