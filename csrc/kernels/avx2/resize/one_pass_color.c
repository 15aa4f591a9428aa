/* Both passes of a linear resize of colour pixels at once. Sixteen pixels are split into one vector for each channel,
 * so the channels share their weights and are ready to be stored as planes. */
#include "kernels/avx2/vector.h"

enum { PIXELS = LW_COLOR_BLOCK };

#define EACH_CHANNEL LW_UNROLL for (size_t c = 0; c < channels; c++)

LW_INLINE __m256i load_eights(const char *row, ptrdiff_t a, ptrdiff_t b, ptrdiff_t c, ptrdiff_t d)
{
#define EIGHT(at) _mm256_castpd_si256(_mm256_broadcast_sd((const double *)(row + (at))))
    return _mm256_blend_epi32(_mm256_blend_epi32(EIGHT(a), EIGHT(b), 0x0C),
                              _mm256_blend_epi32(EIGHT(c), EIGHT(d), 0xC0), 0xF0);
}

/* One block's values with LW_ROW_BITS, in the order of the tables' lanes. */
LW_INLINE void interpolate(const lw_color *k, size_t block, size_t channels, bool is_far, __m256i *x)
{
    const int32_t *offsets = k->tables.offsets + (block * (is_far ? PIXELS : PIXELS / 2));
    __m256i picked[2][4];
    LW_UNROLL for (size_t v = 0; v < 4; v++)
    {
        __m256i picks = load_32(k->tables.picks + (128 * block) + (32 * v));
        HOLD(picks);
        const int32_t *o = offsets + (is_far ? 2 * v : v);
        LW_UNROLL for (size_t r = 0; r < 2; r++)
        {
            const char *row = k->rows[r];
            picked[r][v] = _mm256_shuffle_epi8(
                is_far ? load_eights(row, o[0], o[1], o[8], o[9]) : load_halves(row + o[0], row + o[4]), picks);
        }
    }
    __m256i high = load_32((const char *)k->tables.weights + (64 * block));
    __m256i low = load_32((const char *)k->tables.weights + (64 * block) + 32);
    HOLD(high);
    HOLD(low);
    EACH_CHANNEL
    {
        __m256i sums[2];
        LW_UNROLL for (size_t r = 0; r < 2; r++)
        {
            const __m256i *q = picked[r];
            const __m256i left = c < 2 ? _mm256_unpacklo_epi32(q[0], q[1]) : _mm256_unpackhi_epi32(q[0], q[1]);
            const __m256i right = c < 2 ? _mm256_unpacklo_epi32(q[2], q[3]) : _mm256_unpackhi_epi32(q[2], q[3]);
            const __m256i pairs = c % 2 ? _mm256_unpackhi_epi64(left, right) : _mm256_unpacklo_epi64(left, right);
            sums[r] = _mm256_add_epi16(_mm256_maddubs_epi16(pairs, high),
                                       _mm256_srai_epi16(_mm256_maddubs_epi16(pairs, low), LW_ROW_BITS));
        }
        x[c] = _mm256_add_epi16(
            sums[0], _mm256_mulhrs_epi16(_mm256_sub_epi16(sums[1], sums[0]), _mm256_set1_epi16(k->lower_weight)));
    }
}

/* Three channels spill four bytes. */
LW_INLINE void store_pixels(char *dst, size_t channels, __m256i *x)
{
    EACH_CHANNEL x[c] = _mm256_mulhrs_epi16(x[c], _mm256_set1_epi16(1 << (15 - LW_ROW_BITS)));
    const __m256i first = x[0] | _mm256_slli_epi16(x[1], 8);
    const __m256i second = channels == 3 ? x[2] : _mm256_or_si256(x[2], _mm256_slli_epi16(x[3], 8));
    const __m256i squeeze =
        _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14, 0, 0, 0, 0));
    LW_UNROLL for (size_t half = 0; half < 2; half++, dst += 8 * channels)
    {
        const __m256i pixels = half ? _mm256_unpackhi_epi16(first, second) : _mm256_unpacklo_epi16(first, second);
        if (channels == 3)
            store_halves(dst, dst + 12, _mm256_shuffle_epi8(pixels, squeeze));
        else
            store_32(dst, pixels);
    }
}

LW_INLINE void store_planes(const lw_color *k, char *dst, ptrdiff_t pitch, int type, size_t channels, const __m256i *x)
{
    const __m256i zero = _mm256_setzero_si256();
    EACH_CHANNEL
    {
        LW_UNROLL for (size_t half = 0; half < 2; half++)
        {
            const vf value =
                _mm256_cvtepi32_ps(half ? _mm256_unpackhi_epi16(x[c], zero) : _mm256_unpacklo_epi16(x[c], zero));
            v_store(type, dst + ((ptrdiff_t)c * pitch), half * LANES,
                    v_add_scaled(v_scalar(k->epilogue.biases[c]), k->epilogue.scales[c], value, LANES), LANES);
        }
    }
}

LW_INLINE void make_block(const lw_color *k, size_t block, char *dst, ptrdiff_t pitch, int type, size_t channels,
                          bool is_far)
{
    __m256i x[4];
    interpolate(k, block, channels, is_far, x);
    if (type == LW_U8)
        store_pixels(dst, channels, x);
    else
        store_planes(k, dst, pitch, type, channels, x);
}

LW_INLINE void make_row(const lw_color *arguments, int type, size_t channels, bool is_far)
{
    lw_color k = *arguments;
    float scales[4]; /* these take away the bits after the point, and no store to the result can change them */
    float biases[4];
    EACH_CHANNEL scales[c] = (k.epilogue.scales ? k.epilogue.scales[c] : 1) / (1 << LW_ROW_BITS);
    EACH_CHANNEL biases[c] = k.epilogue.biases ? k.epilogue.biases[c] : 0;
    k.epilogue = (lw_epilogue){.scales = scales, .biases = biases};
    const size_t pixel = type == LW_U8 ? channels : (size_t)1 << lw_type_shift(type);
    const size_t spilled = type == LW_U8 && channels == 3 ? 2 : 0;
    size_t block = 0;
    for (; ((block + 1) * PIXELS) + spilled <= k.pixels; block++)
        make_block(&k, block, k.dst + (block * PIXELS * pixel), k.plane_pitch, type, channels, is_far);
    for (; block * PIXELS < k.pixels; block++) {
        float tail[4][PIXELS];
        make_block(&k, block, (char *)tail, sizeof *tail, type, channels, is_far);
        for (size_t c = 0; c < (type == LW_U8 ? 1 : channels); c++)
            memcpy(k.dst + ((ptrdiff_t)c * k.plane_pitch) + (block * PIXELS * pixel), tail[c],
                   lw_min(k.pixels - (block * PIXELS), PIXELS) * pixel);
    }
}

#define COLOR(name, type)                                                                                              \
    static void name(const lw_color *k)                                                                                \
    {                                                                                                                  \
        if (k->tables.group == 1)                                                                                      \
            k->channels == 3 ? make_row(k, type, 3, true) : make_row(k, type, 4, true);                                \
        else                                                                                                           \
            k->channels == 3 ? make_row(k, type, 3, false) : make_row(k, type, 4, false);                              \
    }
COLOR(lw_color_u8_avx2, LW_U8)
COLOR(lw_color_f32_avx2, LW_F32)
COLOR(lw_color_f16_avx2, LW_F16)

void lw_install_resize_color_avx2(lw_kernels *kernels)
{
    kernels->resize.color[LW_U8] = lw_color_u8_avx2;
    kernels->resize.color[LW_F32] = lw_color_f32_avx2;
    kernels->resize.color[LW_F16] = lw_color_f16_avx2;
}
