/* Both passes of a linear resize of colour pixels at once. A block or two of pixels are split into one vector for each
 * channel, so the channels share their weights and are ready to be stored as planes. The tier first defines
 *   load_table(first, second)                  32 bytes of the tables, for each of a vector's one or two blocks;
 *   load_windows(row, first, second, is_far)   the source's windows, at those blocks' offsets;
 *   for_unpacking(x)                           x, in the order that unpacking puts right;
 *   store_three(dst, pixels)                   the first three bytes of each four, which may spill four more. */
#pragma once
#include "kernels/kernels.h"

enum { PIXELS = VECTOR_BYTES / 2 };

#define EACH_CHANNEL LW_UNROLL for (size_t c = 0; c < channels; c++)

/* One vector's values with LW_ROW_BITS. If it has a second block, that is `apart` blocks after the first. */
LW_INLINE void interpolate(const lw_color *k, size_t block, size_t apart, size_t channels, bool is_far, vi *x)
{
    const size_t windows = is_far ? LW_COLOR_BLOCK : LW_COLOR_BLOCK / 2;
    const int32_t *offsets = k->tables.offsets + (block * windows);
    const char *weights = (const char *)k->tables.weights + (64 * block);
    vi picked[2][4];
    LW_UNROLL for (size_t v = 0; v < 4; v++)
    {
        const uint8_t *order = k->tables.picks + (128 * block) + (32 * v);
        vi picks = load_table(order, order + (128 * apart));
        HOLD(picks);
        const int32_t *o = offsets + (is_far ? 2 * v : v);
        LW_EACH(r, 2)
        picked[r][v] = MM(shuffle_epi8)(load_windows(k->rows[r], o, o + (windows * apart), is_far), picks);
    }
    vi high = load_table(weights, weights + (64 * apart));
    vi low = load_table(weights + 32, weights + 32 + (64 * apart));
    HOLD(high);
    HOLD(low);
    EACH_CHANNEL
    {
        vi sums[2];
        LW_UNROLL for (size_t r = 0; r < 2; r++)
        {
            const vi *q = picked[r];
            const vi left = c < 2 ? MM(unpacklo_epi32)(q[0], q[1]) : MM(unpackhi_epi32)(q[0], q[1]);
            const vi right = c < 2 ? MM(unpacklo_epi32)(q[2], q[3]) : MM(unpackhi_epi32)(q[2], q[3]);
            const vi pairs = c % 2 ? MM(unpackhi_epi64)(left, right) : MM(unpacklo_epi64)(left, right);
            sums[r] = MM(add_epi16)(MM(maddubs_epi16)(pairs, high),
                                    MM(srai_epi16)(MM(maddubs_epi16)(pairs, low), LW_ROW_BITS));
        }
        x[c] =
            MM(add_epi16)(sums[0], MM(mulhrs_epi16)(MM(sub_epi16)(sums[1], sums[0]), MM(set1_epi16)(k->lower_weight)));
        x[c] = for_unpacking(x[c]);
    }
}

/* Three channels spill four bytes. */
LW_INLINE void store_pixels(char *dst, size_t channels, vi *x)
{
    EACH_CHANNEL x[c] = MM(mulhrs_epi16)(x[c], MM(set1_epi16)(1 << (15 - LW_ROW_BITS)));
    const vi first = x[0] | MM(slli_epi16)(x[1], 8);
    const vi second = channels == 3 ? x[2] : (vi)(x[2] | MM(slli_epi16)(x[3], 8));
    LW_UNROLL for (size_t half = 0; half < 2; half++, dst += LANES * channels)
    {
        const vi pixels = half ? MM(unpackhi_epi16)(first, second) : MM(unpacklo_epi16)(first, second);
        if (channels == 3)
            store_three(dst, pixels);
        else
            store_whole(dst, pixels);
    }
}

LW_INLINE void store_planes(const lw_color *k, char *dst, ptrdiff_t pitch, int type, size_t channels, const vi *x)
{
    const vi zero = NONE;
    EACH_CHANNEL
    {
        LW_UNROLL for (size_t half = 0; half < 2; half++)
        {
            const vf value = MM(cvtepi32_ps)(half ? MM(unpackhi_epi16)(x[c], zero) : MM(unpacklo_epi16)(x[c], zero));
            v_store(type, dst + ((ptrdiff_t)c * pitch), half * LANES,
                    v_add_scaled(v_scalar(k->epilogue.biases[c]), k->epilogue.scales[c], value, LANES), LANES);
        }
    }
}

LW_INLINE void make_vector(const lw_color *k, size_t block, size_t apart, char *dst, ptrdiff_t pitch, int type,
                           size_t channels, bool is_far)
{
    vi x[4];
    interpolate(k, block, apart, channels, is_far, x);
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
    size_t at = 0;
    for (; at + PIXELS + spilled <= k.pixels; at += PIXELS)
        make_vector(&k, at / LW_COLOR_BLOCK, 1, k.dst + (at * pixel), k.plane_pitch, type, channels, is_far);
    for (; at < k.pixels; at += PIXELS) {
        float tail[4][PIXELS];
        const size_t apart = k.pixels - at > LW_COLOR_BLOCK ? 1 : 0; /* the tables end with the last block */
        make_vector(&k, at / LW_COLOR_BLOCK, apart, (char *)tail, sizeof *tail, type, channels, is_far);
        for (size_t c = 0; c < (type == LW_U8 ? 1 : channels); c++)
            memcpy(k.dst + ((ptrdiff_t)c * k.plane_pitch) + (at * pixel), tail[c],
                   lw_min(k.pixels - at, PIXELS) * pixel);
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
