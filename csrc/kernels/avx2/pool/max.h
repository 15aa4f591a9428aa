/* Maxima of windows, with and without their indices. */
#pragma once
#include "kernels/avx2/pool/shapes.h"
#include "kernels/avx2/pool/slides.h"

/* The maxima of a group so far. `take` joins one tap to them, and `put` stores them. */
typedef struct {
    __m256i best[4], lowest_bits[4];
} maxima;

enum max_kind { WITHOUT_NAN, NOTING_NAN, OF_HALVES };

/* Float32 takes the plain maximum, which may drop a NaN, and carries a test to notice one. A product does half of that
 * on other ports; an infinity may set it off too, which only costs the careful pass.
 *
 * On the bits of 16-bit floats, the signed maximum is right if it is not negative, else the unsigned minimum is. A NaN
 * with its sign set is the one thing that those miss; it has the highest bits of all, which are carried. */
LW_INLINE void take(maxima *m, group g, ptrdiff_t tap, int type, enum max_kind kind, bool is_first, __m256i *carried)
{
    __m256i x[4];
    EACH_VECTOR
    {
        x[j] = load_bytes(g.src + ((ptrdiff_t)j * g.src_step) + tap, g.vl << lw_type_shift(type));
        if (kind != WITHOUT_NAN)
            HOLD(x[j]);
        m->best[j] = is_first ? x[j] : larger(m->best[j], x[j], type);
        if (kind == OF_HALVES)
            m->lowest_bits[j] = is_first ? x[j] : _mm256_min_epu16(m->lowest_bits[j], x[j]);
    }
    if (kind == NOTING_NAN) {
        const vf three = g.vectors == 4 ? _mm256_fmadd_ps((vf)x[1], (vf)x[2], (vf)x[3]) : (vf)x[0];
        *carried |= (__m256i)_mm256_cmp_ps((vf)x[0], three, _CMP_UNORD_Q);
    } else if (kind == OF_HALVES) {
        if (g.vectors == 4)
            x[0] = _mm256_max_epu16(_mm256_max_epu16(x[0], x[1]), _mm256_max_epu16(x[2], x[3]));
        *carried = _mm256_max_epu16(*carried, x[0]);
    }
}

LW_INLINE void put(const lw_windows *w, maxima m, group g, int type, enum max_kind kind)
{
    if (kind == OF_HALVES)
        EACH_VECTOR m.best[j] = _mm256_blendv_epi8(m.best[j], m.lowest_bits[j], _mm256_srai_epi16(m.best[j], 15));
    if (type == LW_F32)
        clamp_vectors(&w->epilogue, (vf *)m.best, g.vectors);
    EACH_VECTOR store_bytes(w->dst, AT, lw_type_shift(type), m.best[j], g.vl);
}

LW_INLINE void max_of_window(const lw_windows *w, group g, int type, enum max_kind kind, __m256i *carried)
{
    maxima m;
    take(&m, g, w->taps[0], type, kind, true, carried);
    for (size_t t = 1; t < w->tap_count; t++)
        take(&m, g, w->taps[t], type, kind, false, carried);
    put(w, m, g, type, kind);
}

/* Two windows, one above the other, take their shared taps once. `w` has the steps of such pairs. */
LW_INLINE void max_of_stack(const lw_windows *w, group g, int type, enum max_kind kind, __m256i *carried)
{
    const size_t own = w->tap_count - w->shared_taps;
    maxima shared;
    take(&shared, g, w->taps[own], type, kind, true, carried);
    for (size_t t = own + 1; t < w->tap_count; t++)
        take(&shared, g, w->taps[t], type, kind, false, carried);
    maxima upper = shared;
    for (size_t t = 0; t < own; t++)
        take(&upper, g, w->taps[t], type, kind, false, carried);
    put(w, upper, g, type, kind);
    g.src += w->src_row / 2;
    g.at += w->dst_row / 2;
    for (size_t t = w->shared_taps; t < w->tap_count; t++)
        take(&shared, g, w->taps[t], type, kind, false, carried);
    put(w, shared, g, type, kind);
}

#define REDUCTION(name, body, kind)                                                                                    \
    LW_INLINE void name(const lw_windows *w, group g, int type, __m256i *carried)                                      \
    {                                                                                                                  \
        body(w, g, type, kind, carried);                                                                               \
    }
REDUCTION(max_without_nan, max_of_window, WITHOUT_NAN)
REDUCTION(max_noting_nan, max_of_window, NOTING_NAN)
REDUCTION(max_of_halves, max_of_window, OF_HALVES)
REDUCTION(stack_without_nan, max_of_stack, WITHOUT_NAN)
REDUCTION(stack_noting_nan, max_of_stack, NOTING_NAN)
REDUCTION(stack_of_halves, max_of_stack, OF_HALVES)

LW_INLINE void max_keeping_nan(const lw_windows *w, group g, int type, __m256i *carried)
{
    vf best[4];
    EACH_VECTOR best[j] = _mm256_set1_ps(w->epilogue.clamps ? w->epilogue.low : -__builtin_inff());
    for (size_t t = 0; t < w->tap_count; t++)
        EACH_VECTOR best[j] = max_or_nan(best[j], v_load(type, SOURCE(t), 0, g.vl));
    finish(w, g, type, MAX_OR_NAN, (vf)*carried, best);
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

STACKS(stacked_max_i8, max_i8, stack_without_nan, LW_I8, 32)
STACKS(stacked_max_u8, max_u8, stack_without_nan, LW_U8, 32)
STACKS(stacked_max_f32, max_f32_noting_nan, stack_noting_nan, LW_F32, 8)
STACKS(stacked_max_halves, max_halves_noting_nan, stack_of_halves, LW_F16, 16)

SLIDES(sliding_max_f32, LW_F32, PLAIN_MAX, 8)
SLIDES(sliding_max_i8, LW_I8, PLAIN_MAX, 32)
SLIDES(sliding_max_u8, LW_U8, PLAIN_MAX, 32)

LW_INLINE bool any(__m256i bits)
{
    return !_mm256_testz_si256(bits, bits);
}

/* The lanes of 16-bit floats whose bits are higher than those of minus infinity. */
LW_INLINE __m256i negative_nans(__m256i bits, int type)
{
    return _mm256_subs_epu16(bits, _mm256_set1_epi16((int16_t)(type == LW_F16 ? 0xFC00 : 0xFF80)));
}

LW_INLINE bool reduce_max(const lw_windows *w, int type)
{
    static sweeper *const plain[] = {[LW_F32] = max_f32,
                                     [LW_F16] = max_halves_noting_nan,
                                     [LW_BF16] = max_halves_noting_nan,
                                     [LW_I8] = stacked_max_i8,
                                     [LW_U8] = stacked_max_u8,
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
    if (type == LW_F32 && !any((sliding ? sliding : stacked_max_f32)(w, NONE)))
        return false;
    if (type != LW_F32 && !any(negative_nans(stacked_max_halves(w, NONE), type)))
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
