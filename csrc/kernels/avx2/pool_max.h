/* Maxima of windows, with and without their indices. */
#pragma once
#include "kernels/avx2/pool_shapes.h"

LW_INLINE void max_without_nan(const lw_windows *w, group g, int type, __m256i *carried)
{
    const int shift = lw_type_shift(type);
    __m256i best[4];
    (void)carried;
    EACH_VECTOR best[j] = load_bytes(SOURCE(0), g.vl << shift);
    for (size_t t = 1; t < w->tap_count; t++)
        EACH_VECTOR best[j] = larger(best[j], load_bytes(SOURCE(t), g.vl << shift), type);
    if (type == LW_F32 && w->relu)
        EACH_VECTOR best[j] = (__m256i)v_at_least((vf)best[j], 0, g.vl);
    EACH_VECTOR store_bytes(w->dst, AT, shift, best[j], g.vl);
}

/* The plain maximum, which may drop a NaN, and a test to notice it. Additions do half of that on other ports; opposite
 * infinities set it off too, which only costs the careful pass. */
LW_INLINE void max_noting_nan(const lw_windows *w, group g, int type, __m256i *carried)
{
    vf best[4];
    vf x[4];
    EACH_VECTOR best[j] = _mm256_set1_ps(type == LW_F32 && w->relu ? 0 : -__builtin_inff());
    for (size_t t = 0; t < w->tap_count; t++) {
        EACH_VECTOR x[j] = v_load(type, SOURCE(t), 0, g.vl);
        EACH_VECTOR __asm__("" : "+x"(x[j])); /* or GCC loads it for each use */
        EACH_VECTOR best[j] = _mm256_max_ps(x[j], best[j]);
        *carried |=
            (__m256i)(g.vectors == 1 ? v_ne(x[0], x[0], g.vl) : _mm256_cmp_ps(x[0] + x[1], x[2] + x[3], _CMP_UNORD_Q));
    }
    EACH_VECTOR v_store(type, w->dst, AT, best[j], g.vl);
}

LW_INLINE void max_keeping_nan(const lw_windows *w, group g, int type, __m256i *carried)
{
    vf best[4];
    (void)carried;
    EACH_VECTOR best[j] = _mm256_set1_ps(type == LW_F32 && w->relu ? 0 : -__builtin_inff());
    for (size_t t = 0; t < w->tap_count; t++)
        EACH_VECTOR best[j] = max_or_nan(best[j], v_load(type, SOURCE(t), 0, g.vl));
    EACH_VECTOR v_store(type, w->dst, AT, best[j], g.vl);
}

/* On the bits of 16-bit floats: the signed maximum is right if it is not negative, else the unsigned minimum is. A NaN
 * with its sign set is the one thing that those miss; it has the highest bits of all, which are carried. */
LW_INLINE void max_of_halves(const lw_windows *w, group g, int type, __m256i *highest_bits)
{
    (void)type;
    __m256i highest[4];
    __m256i lowest_bits[4];
    __m256i x[4];
    EACH_VECTOR highest[j] = _mm256_set1_epi16(INT16_MIN);
    EACH_VECTOR lowest_bits[j] = _mm256_set1_epi16(-1);
    for (size_t t = 0; t < w->tap_count; t++) {
        EACH_VECTOR
        {
            x[j] = load_bytes(SOURCE(t), g.vl * 2);
            __asm__("" : "+x"(x[j])); /* or GCC loads it for each use */
            highest[j] = _mm256_max_epi16(highest[j], x[j]);
            lowest_bits[j] = _mm256_min_epu16(lowest_bits[j], x[j]);
        }
        if (g.vectors == 4)
            x[0] = _mm256_max_epu16(_mm256_max_epu16(x[0], x[1]), _mm256_max_epu16(x[2], x[3]));
        *highest_bits = _mm256_max_epu16(*highest_bits, x[0]);
    }
    EACH_VECTOR store_bytes(w->dst, AT, 1,
                            _mm256_blendv_epi8(highest[j], lowest_bits[j], _mm256_srai_epi16(highest[j], 15)), g.vl);
}

HOT_SWEEPS(max_i8, max_without_nan, LW_I8, 32)
HOT_SWEEPS(max_u8, max_without_nan, LW_U8, 32)
SWEEPS(max_i16, max_without_nan, LW_I16, 16)
SWEEPS(max_u16, max_without_nan, LW_U16, 16)
SWEEPS(max_i32, max_without_nan, LW_I32, 8)
HOT_SWEEPS(max_f32, max_without_nan, LW_F32, 8)
HOT_SWEEPS(max_f32_noting_nan, max_noting_nan, LW_F32, 8)
SWEEPS(max_f32_keeping_nan, max_keeping_nan, LW_F32, 8)
HOT_SWEEPS(max_halves_noting_nan, max_of_halves, LW_F16, 16)
SWEEPS(max_f16_keeping_nan, max_keeping_nan, LW_F16, 8)
SWEEPS(max_bf16_keeping_nan, max_keeping_nan, LW_BF16, 8)

SLIDES(sliding_max_f32, LW_F32, PLAIN_MAX, 8)
SLIDES(sliding_max_i8, LW_I8, PLAIN_MAX, 32)
SLIDES(sliding_max_u8, LW_U8, PLAIN_MAX, 32)

LW_INLINE bool any(__m256i bits)
{
    return !_mm256_testz_si256(bits, bits);
}

LW_INLINE bool reduce_max(const lw_windows *w, int type)
{
    static sweeper *const plain[] = {[LW_F32] = max_f32,
                                     [LW_F16] = max_halves_noting_nan,
                                     [LW_BF16] = max_halves_noting_nan,
                                     [LW_I8] = max_i8,
                                     [LW_U8] = max_u8,
                                     [LW_I16] = max_i16,
                                     [LW_U16] = max_u16,
                                     [LW_I32] = max_i32};
    const bool may_have_nan = !w->has_no_nan && (type == LW_F32 || type == LW_F16 || type == LW_BF16);
    if (type != LW_I32 &&
        (may_have_nan ? reduce_narrow_shape(w, type, MAX_OR_NAN) : reduce_narrow_shape(w, type, PLAIN_MAX)))
        return may_have_nan;
    sweeper *sliding = type == LW_F32  ? sliding_max_f32(w)
                       : type == LW_I8 ? sliding_max_i8(w)
                       : type == LW_U8 ? sliding_max_u8(w)
                                       : NULL;
    if (!may_have_nan) {
        (sliding ? sliding : plain[type])(w, NONE);
        return false;
    }
    const __m256i minus_infinity = _mm256_set1_epi16((int16_t)(type == LW_F16 ? 0xFC00 : 0xFF80));
    if (type == LW_F32 && !any((sliding ? sliding : max_f32_noting_nan)(w, NONE)))
        return false;
    if (type != LW_F32 && !any(_mm256_subs_epu16(max_halves_noting_nan(w, NONE), minus_infinity)))
        return true; /* a NaN without a sign has been kept, unnoticed */
    (type == LW_F32 ? max_f32_keeping_nan : type == LW_F16 ? max_f16_keeping_nan : max_bf16_keeping_nan)(w, NONE);
    return true;
}

/* Every type but int32 is exact in float32; int32 is carried as bits. */
LW_INLINE void argmax(const lw_windows *w, group g, int type, __m256i *carried)
{
    const int held = type == LW_I32 ? LW_F32 : type;
    vf best[4];
    vf winner[4];
    (void)carried;
    EACH_VECTOR best[j] = v_load(held, SOURCE(0), 0, g.vl);
    EACH_VECTOR winner[j] = (vf)_mm256_set1_epi32(w->positions[0]);
    for (size_t t = 1; t < w->tap_count; t++) {
        const vf position = (vf)_mm256_set1_epi32(w->positions[t]);
        EACH_VECTOR
        {
            const vf x = v_load(held, SOURCE(t), 0, g.vl);
            vm wins = type == LW_I32 ? (vf)_mm256_cmpgt_epi32((__m256i)x, (__m256i)best[j]) : v_lt(best[j], x, g.vl);
            if (type == LW_F32 || type == LW_F16 || type == LW_BF16)
                wins = _mm256_or_ps(wins, v_ne(x, x, g.vl));
            best[j] = v_select(wins, x, best[j], g.vl);
            winner[j] = v_select(wins, position, winner[j], g.vl);
        }
    }
    EACH_VECTOR v_store(held, w->dst, AT, best[j], g.vl);
    EACH_VECTOR v_store(LW_F32, w->winners, AT, winner[j], g.vl);
}

#define ARGMAX_SWEEPS(suffix, type) SWEEPS(argmax_##suffix, argmax, type, LANES)
#define ARGMAX_ENTRY(suffix, type) [type] = argmax_##suffix,
LW_POOLED_TYPES(ARGMAX_SWEEPS)

LW_INLINE bool reduce_argmax(const lw_windows *w, int type)
{
    static sweeper *const sweeps[] = {LW_POOLED_TYPES(ARGMAX_ENTRY)};
    sweeps[type](w, NONE);
    return true;
}
