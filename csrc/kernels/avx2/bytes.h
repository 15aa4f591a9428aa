/* Loads and stores of whole and partial vectors. A partial one touches only its own bytes. */
#pragma once
#include "kernels/kernels.h"

#include <immintrin.h>

typedef __m256 vf;
typedef __m256i vi;

#define MM(name) _mm256_##name
#include "kernels/shared/x86/any_width.h"

LW_INLINE __m256i load_32(const void *p)
{
    return _mm256_loadu_si256((const __m256i *)p);
}
LW_INLINE __m128i load_16(const void *p)
{
    return _mm_loadu_si128((const __m128i *)p);
}
LW_INLINE __m128i load_8(const void *p)
{
    return _mm_loadl_epi64((const __m128i *)p);
}
LW_INLINE void store_32(void *p, __m256i v)
{
    _mm256_storeu_si256((__m256i *)p, v);
}
LW_INLINE void store_16(void *p, __m128i v)
{
    _mm_storeu_si128((__m128i *)p, v);
}
LW_INLINE void store_8(void *p, __m128i v)
{
    _mm_storel_epi64((__m128i *)p, v);
}

/* On Zen, an insertion takes a shuffle's ports, and a blend any. */
LW_INLINE __m256i load_halves(const void *low, const void *high)
{
    __m256i both = _mm256_broadcastsi128_si256(load_16(high));
    HOLD(both);
    return _mm256_blend_epi32(both, _mm256_castsi128_si256(load_16(low)), 0x0F);
}

LW_INLINE void store_halves(void *low, void *high, __m256i v)
{
    store_16(low, _mm256_castsi256_si128(v));
    store_16(high, _mm256_extracti128_si256(v, 1));
}

/* Copies up to 32 bytes as two pieces that overlap. */
LW_INLINE void copy_short(void *dst, const void *src, size_t bytes)
{
#define COPY_ENDS(piece)                                                                                               \
    memcpy(dst, src, piece), memcpy((char *)dst + bytes - (piece), (const char *)src + bytes - (piece), piece)
    if (bytes >= 16)
        COPY_ENDS(16);
    else if (bytes >= 8)
        COPY_ENDS(8);
    else if (bytes >= 4)
        COPY_ENDS(4);
    else if (bytes >= 2)
        COPY_ENDS(2);
    else if (bytes)
        memcpy(dst, src, 1);
#undef COPY_ENDS
}

/* Up to 32 bytes; the other lanes are zero. These two stay out of line, since only tails need them. */
__m256i lw_load_partial_avx2(const void *p, size_t bytes);
void lw_store_partial_avx2(void *p, __m256i v, size_t bytes);

LW_INLINE __m256i load_bytes(const char *p, size_t bytes)
{
    return bytes == 32 ? load_32(p) : lw_load_partial_avx2(p, bytes);
}

LW_INLINE void store_bytes(void *base, size_t at, int shift, __m256i v, size_t vl)
{
    if (vl << shift == 32)
        store_32((char *)base + (at << shift), v);
    else
        lw_store_partial_avx2((char *)base + (at << shift), v, vl << shift);
}

LW_INLINE bool any(vi bits)
{
    return !_mm256_testz_si256(bits, bits);
}

/* `bits`, with all of them set in the lanes where a or b is NaN. */
LW_INLINE vi set_where_nan(vi bits, vf a, vf b)
{
    return bits | (vi)_mm256_cmp_ps(a, b, _CMP_UNORD_Q);
}

/* Lanes of `size` bytes, 2 or 4: from `yes` where `sign` is negative, and else from `no`. */
LW_INLINE vi by_sign(vi sign, vi yes, vi no, size_t size)
{
    return size == 2 ? _mm256_blendv_epi8(no, yes, _mm256_srai_epi16(sign, 15))
                     : (vi)_mm256_blendv_ps((vf)no, (vf)yes, (vf)sign);
}

/* 32-bit lanes from two vectors in turn. */
LW_INLINE vi even_and_odd(vi even, vi odd)
{
    return _mm256_blend_epi32(even, odd, 0xAA);
}
