/* A row of a YUV frame as bytes of colour. Even and odd pixels take a vector each, whose lanes match the chroma's. */
#include "kernels/avx2/bytes.h"
#include "kernels/shared/camera/decode_picks.h"

enum { PIXELS = 32 };

#define BOTH_HALVES(...) _mm256_setr_epi8(__VA_ARGS__, __VA_ARGS__)

/* 32 bytes of luma, and 16 pairs of chroma. */
LW_INLINE void load_block(const uint8_t *const *rows, size_t i, enum lw_yuv_packing packing, __m256i *luma,
                          __m256i *chroma)
{
    if (packing == LW_YUV_PLANAR) {
        const __m256i second = _mm256_slli_epi16(_mm256_cvtepu8_epi16(load_16(rows[2] + (i / 2))), 8);
        *luma = load_32(rows[0] + i);
        *chroma = _mm256_or_si256(_mm256_cvtepu8_epi16(load_16(rows[1] + (i / 2))), second);
    } else if (packing == LW_YUV_SEMI_PLANAR) {
        *luma = load_32(rows[0] + i);
        *chroma = load_32(rows[1] + i);
    } else {
        const uint8_t *p = rows[0] + (2 * i);
        const __m256i even_then_odd = BOTH_HALVES(EVEN_THEN_ODD);
        const __m256i a = _mm256_shuffle_epi8(load_halves(p, p + 32), even_then_odd);
        const __m256i b = _mm256_shuffle_epi8(load_halves(p + 16, p + 48), even_then_odd);
        *(packing == LW_YUV_LUMA_FIRST ? luma : chroma) = _mm256_unpacklo_epi64(a, b);
        *(packing == LW_YUV_LUMA_FIRST ? chroma : luma) = _mm256_unpackhi_epi64(a, b);
    }
}

/* In each half, eight even pixels and then eight odd ones. */
LW_INLINE __m256i levels(__m256i even, __m256i odd, __m256i term)
{
    return _mm256_packus_epi16(_mm256_srai_epi16(_mm256_adds_epi16(even, term), 6),
                               _mm256_srai_epi16(_mm256_adds_epi16(odd, term), 6));
}

LW_INLINE void store_pixels(uint8_t *dst, const __m256i *channels)
{
    const __m256i spread[] = {_mm256_shuffle_epi8(channels[0], BOTH_HALVES(PLACES(0))),
                              _mm256_shuffle_epi8(channels[1], BOTH_HALVES(PLACES(1))),
                              _mm256_shuffle_epi8(channels[2], BOTH_HALVES(PLACES(2)))};
    const __m256i second = BOTH_HALVES(0, -1, 0, 0, -1, 0, 0, -1, 0, 0, -1, 0, 0, -1, 0, 0);
    const __m256i third = BOTH_HALVES(0, 0, -1, 0, 0, -1, 0, 0, -1, 0, 0, -1, 0, 0, -1, 0);
    __m256i parts[3];
    LW_EACH(p, 3)
    parts[p] =
        _mm256_blendv_epi8(_mm256_blendv_epi8(spread[p], spread[(p + 1) % 3], second), spread[(p + 2) % 3], third);
    store_32(dst, _mm256_permute2x128_si256(parts[0], parts[1], 0x20));
    store_32(dst + 32, _mm256_blend_epi32(parts[2], parts[0], 0xF0));
    store_32(dst + 64, _mm256_permute2x128_si256(parts[1], parts[2], 0x31));
}

LW_INLINE void decode_blocks(const lw_yuv_row *arguments, enum lw_yuv_packing packing)
{
    const lw_yuv_row k = *arguments;
    /* They make the upper bytes of the chroma of the first channel and of the last. */
    const __m256i lower = BOTH_HALVES(LOWER_AS_UPPER);
    const __m256i upper = _mm256_add_epi16(lower, _mm256_set1_epi16(0x100));
    const __m256i picks[] = {k.is_swapped ? upper : lower, k.is_swapped ? lower : upper};
    const __m256i own[] = {_mm256_set1_epi16(k.own[k.is_swapped]), _mm256_set1_epi16(k.own[!k.is_swapped])};
    const __m256i green[] = {_mm256_set1_epi16(k.green[k.is_swapped]), _mm256_set1_epi16(k.green[!k.is_swapped])};
    const __m256i scale = _mm256_set1_epi16(k.scale);
    const __m256i half = _mm256_set1_epi16(32);
    for (size_t i = 0; i + PIXELS <= k.n; i += PIXELS) {
        __m256i luma;
        __m256i chroma;
        load_block(k.rows, i, packing, &luma, &chroma);
        luma = _mm256_subs_epu8(luma, _mm256_set1_epi8((char)k.floor));
        chroma = _mm256_xor_si256(chroma, _mm256_set1_epi8(-128));
        const __m256i even = _mm256_add_epi16(_mm256_mulhi_epu16(_mm256_slli_epi16(luma, 8), scale), half);
        const __m256i odd =
            _mm256_add_epi16(_mm256_mulhi_epu16(_mm256_and_si256(luma, _mm256_set1_epi16(-256)), scale), half);
        const __m256i a = _mm256_shuffle_epi8(chroma, picks[0]);
        const __m256i b = _mm256_shuffle_epi8(chroma, picks[1]);
        const __m256i mixed = _mm256_add_epi16(_mm256_mulhrs_epi16(a, green[0]), _mm256_mulhrs_epi16(b, green[1]));
        const __m256i channels[] = {levels(even, odd, _mm256_mulhrs_epi16(a, own[0])), levels(even, odd, mixed),
                                    levels(even, odd, _mm256_mulhrs_epi16(b, own[1]))};
        if (k.plane_pitch) {
            const __m256i in_order = BOTH_HALVES(IN_ORDER_AGAIN);
            LW_EACH(c, 3)
            store_32(k.dst + ((ptrdiff_t)c * k.plane_pitch) + i, _mm256_shuffle_epi8(channels[c], in_order));
        } else {
            prefetch(k.dst + (3 * i), 3 * (size_t)PIXELS);
            store_pixels(k.dst + (3 * i), channels);
        }
    }
}

static void decode_whole_blocks(const lw_yuv_row *k)
{
    switch (k->packing) {
    case LW_YUV_PLANAR: decode_blocks(k, LW_YUV_PLANAR); break;
    case LW_YUV_SEMI_PLANAR: decode_blocks(k, LW_YUV_SEMI_PLANAR); break;
    case LW_YUV_LUMA_FIRST: decode_blocks(k, LW_YUV_LUMA_FIRST); break;
    default: decode_blocks(k, LW_YUV_CHROMA_FIRST);
    }
}

/* What is left after the whole blocks is copied in and out of one. */
static void lw_decode_avx2(const lw_yuv_row *k)
{
    decode_whole_blocks(k);
    const size_t left = k->n % PIXELS;
    const size_t done = k->n - left;
    if (!left)
        return;
    uint8_t rows[3][2 * PIXELS] = {0};
    uint8_t colors[3 * PIXELS];
    lw_yuv_row tail = *k;
    tail.dst = colors;
    tail.plane_pitch = k->plane_pitch ? PIXELS : 0;
    tail.n = PIXELS;
    for (size_t plane = 0; plane < 3; plane++) {
        const size_t pair_bytes = lw_yuv_pair_bytes(k->packing, plane);
        if (pair_bytes)
            memcpy(rows[plane], k->rows[plane] + (done / 2 * pair_bytes), left / 2 * pair_bytes);
        tail.rows[plane] = rows[plane];
    }
    decode_whole_blocks(&tail);
    if (!k->plane_pitch)
        memcpy(k->dst + (3 * done), colors, 3 * left);
    for (ptrdiff_t c = 0; k->plane_pitch && c < 3; c++)
        memcpy(k->dst + (c * k->plane_pitch) + done, colors + (c * PIXELS), left);
}

void lw_install_camera_decode_avx2(lw_kernels *kernels)
{
    kernels->camera.decode = lw_decode_avx2;
}
