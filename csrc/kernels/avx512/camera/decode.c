/* A row of a YUV frame as bytes of colour, in AVX2's way. Masks blend the channels, and take the end of a row. */
#include "kernels/kernels.h"
#include "kernels/shared/camera/decode_picks.h"

#include <immintrin.h>

enum { PIXELS = 64 };

#define EACH_QUARTER(...) _mm512_broadcast_i32x4(_mm_setr_epi8(__VA_ARGS__))
#define QUARTERS(a, b, c, d)                                                                                           \
    _mm512_setr_epi64(2 * (a), (2 * (a)) + 1, 2 * (b), (2 * (b)) + 1, 2 * (c), (2 * (c)) + 1, 2 * (d), (2 * (d)) + 1)

/* Of the vector that begins at byte `at` of so many. */
LW_INLINE __mmask64 bytes_from(size_t at, size_t bytes)
{
    return bytes >= at + 64 ? ~0ULL : bytes > at ? (1ULL << (bytes - at)) - 1 : 0;
}

LW_INLINE __m512i load(const uint8_t *p, size_t at, size_t bytes)
{
    return _mm512_maskz_loadu_epi8(bytes_from(at, bytes), p + at);
}

LW_INLINE void store(uint8_t *p, size_t at, size_t bytes, __m512i x)
{
    _mm512_mask_storeu_epi8(p + at, bytes_from(at, bytes), x);
}

/* The luma of n pixels, and their pairs of chroma. */
LW_INLINE void load_block(const lw_yuv_row *k, size_t i, size_t n, enum lw_yuv_packing packing, __m512i *luma,
                          __m512i *chroma)
{
    if (packing == LW_YUV_PLANAR) {
        const __mmask32 pairs = (__mmask32)bytes_from(0, n / 2);
        const __m512i first = _mm512_cvtepu8_epi16(_mm256_maskz_loadu_epi8(pairs, k->rows[1] + (i / 2)));
        const __m512i second = _mm512_cvtepu8_epi16(_mm256_maskz_loadu_epi8(pairs, k->rows[2] + (i / 2)));
        *luma = load(k->rows[0] + i, 0, n);
        *chroma = _mm512_or_si512(first, _mm512_slli_epi16(second, 8));
    } else if (packing == LW_YUV_SEMI_PLANAR) {
        *luma = load(k->rows[0] + i, 0, n);
        *chroma = load(k->rows[1] + i, 0, n);
    } else {
        const __m512i a = _mm512_shuffle_epi8(load(k->rows[0] + (2 * i), 0, 2 * n), EACH_QUARTER(EVEN_THEN_ODD));
        const __m512i b = _mm512_shuffle_epi8(load(k->rows[0] + (2 * i), 64, 2 * n), EACH_QUARTER(EVEN_THEN_ODD));
        const __m512i even = _mm512_permutex2var_epi64(a, _mm512_setr_epi64(0, 2, 4, 6, 8, 10, 12, 14), b);
        const __m512i odd = _mm512_permutex2var_epi64(a, _mm512_setr_epi64(1, 3, 5, 7, 9, 11, 13, 15), b);
        *luma = packing == LW_YUV_LUMA_FIRST ? even : odd;
        *chroma = packing == LW_YUV_LUMA_FIRST ? odd : even;
    }
}

LW_INLINE __m512i levels(__m512i even, __m512i odd, __m512i term)
{
    return _mm512_packus_epi16(_mm512_srai_epi16(_mm512_adds_epi16(even, term), 6),
                               _mm512_srai_epi16(_mm512_adds_epi16(odd, term), 6));
}

LW_INLINE void store_pixels(uint8_t *dst, size_t n, const __m512i *channels)
{
    const __m512i spread[] = {_mm512_shuffle_epi8(channels[0], EACH_QUARTER(PLACES(0))),
                              _mm512_shuffle_epi8(channels[1], EACH_QUARTER(PLACES(1))),
                              _mm512_shuffle_epi8(channels[2], EACH_QUARTER(PLACES(2)))};
    const __mmask64 seconds = 0x2492249224922492;
    __m512i parts[3];
    LW_EACH(p, 3)
    parts[p] = _mm512_mask_blend_epi8(seconds << 1, _mm512_mask_blend_epi8(seconds, spread[p], spread[(p + 1) % 3]),
                                      spread[(p + 2) % 3]);
    /* Quarter q of part p goes to quarter 3q + p of the three stores. Part 2's are put in last. */
    const __m512i orders[] = {QUARTERS(0, 4, 0, 1), QUARTERS(5, 1, 2, 6), QUARTERS(2, 3, 7, 3)};
    const __mmask8 from_last[] = {0x30, 0x0C, 0xC3};
    LW_EACH(v, 3)
    {
        const __m512i from_two = _mm512_permutex2var_epi64(parts[0], orders[v], parts[1]);
        __builtin_prefetch(dst + 1024 + (64 * v));
        store(dst, 64 * v, 3 * n, _mm512_mask_permutexvar_epi64(from_two, from_last[v], orders[v], parts[2]));
    }
}

LW_INLINE void decode_block(const lw_yuv_row *k, size_t i, size_t n, enum lw_yuv_packing packing)
{
    __m512i luma;
    __m512i chroma;
    load_block(k, i, n, packing, &luma, &chroma);
    luma = _mm512_subs_epu8(luma, _mm512_set1_epi8((char)k->floor));
    chroma = _mm512_xor_si512(chroma, _mm512_set1_epi8(-128));
    const __m512i scale = _mm512_set1_epi16(k->scale);
    const __m512i upper = _mm512_set1_epi16(-256);
    const __m512i even = _mm512_add_epi16(_mm512_mulhi_epu16(_mm512_slli_epi16(luma, 8), scale), _mm512_set1_epi16(32));
    const __m512i odd =
        _mm512_add_epi16(_mm512_mulhi_epu16(_mm512_and_si512(luma, upper), scale), _mm512_set1_epi16(32));
    const __m512i a = _mm512_slli_epi16(chroma, 8);
    const __m512i b = _mm512_and_si512(chroma, upper);
#define TERM(chroma, factor) _mm512_mulhrs_epi16(chroma, _mm512_set1_epi16(factor))
    const __m512i of_a = levels(even, odd, TERM(a, k->own[0]));
    const __m512i green = levels(even, odd, _mm512_add_epi16(TERM(a, k->green[0]), TERM(b, k->green[1])));
    const __m512i of_b = levels(even, odd, TERM(b, k->own[1]));
    const __m512i channels[] = {k->is_swapped ? of_b : of_a, green, k->is_swapped ? of_a : of_b};
    if (k->plane_pitch) {
        LW_EACH(c, 3)
        store(k->dst + ((ptrdiff_t)c * k->plane_pitch) + i, 0, n,
              _mm512_shuffle_epi8(channels[c], EACH_QUARTER(IN_ORDER_AGAIN)));
    } else {
        store_pixels(k->dst + (3 * i), n, channels);
    }
}

LW_INLINE void decode(const lw_yuv_row *arguments, enum lw_yuv_packing packing)
{
    const lw_yuv_row k = *arguments;
    size_t i = 0;
    for (; i + PIXELS <= k.n; i += PIXELS)
        decode_block(&k, i, PIXELS, packing);
    if (i < k.n)
        decode_block(&k, i, k.n - i, packing);
}

static void lw_decode_avx512(const lw_yuv_row *k)
{
    switch (k->packing) {
    case LW_YUV_PLANAR: decode(k, LW_YUV_PLANAR); break;
    case LW_YUV_SEMI_PLANAR: decode(k, LW_YUV_SEMI_PLANAR); break;
    case LW_YUV_LUMA_FIRST: decode(k, LW_YUV_LUMA_FIRST); break;
    default: decode(k, LW_YUV_CHROMA_FIRST);
    }
}

void lw_install_camera_decode_avx512(lw_kernels *kernels)
{
    kernels->camera.decode = lw_decode_avx512;
}
