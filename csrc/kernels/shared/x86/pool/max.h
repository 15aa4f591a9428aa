/* Maxima of windows. The tier first defines reduce_narrow_shape, as in avx2/pool/shapes.h. */
#pragma once
#include "kernels/shared/x86/pool/slides.h"

/* The maxima of a group so far. `take` joins one tap to them, and `put` stores them. */
typedef struct {
    vi best[4], lowest_bits[4];
} maxima;

enum max_kind { WITHOUT_NAN, NOTING_NAN, OF_HALVES };

/* Float32 takes the plain maximum, which may drop a NaN, and carries a test to notice one. A product does half of that
 * on other ports; an infinity may set it off too, which only costs the careful pass.
 *
 * On the bits of 16-bit floats, the signed maximum is right if it is not negative, else the unsigned minimum is. A NaN
 * with its sign set is the one thing that those miss; it has the highest bits of all, which are carried. */
LW_INLINE void take(maxima *m, group g, ptrdiff_t tap, int type, enum max_kind kind, bool is_first, vi *carried)
{
    vi x[4];
    EACH_VECTOR
    {
        x[j] = load_bytes(g.src + ((ptrdiff_t)j * g.src_step) + tap, g.vl << lw_type_shift(type));
        if (kind != WITHOUT_NAN)
            HOLD(x[j]);
        m->best[j] = is_first ? x[j] : larger(m->best[j], x[j], type);
        if (kind == OF_HALVES)
            m->lowest_bits[j] = is_first ? x[j] : MM(min_epu16)(m->lowest_bits[j], x[j]);
    }
    if (kind == NOTING_NAN) {
        const vf three = g.vectors == 4 ? MM(fmadd_ps)((vf)x[1], (vf)x[2], (vf)x[3]) : (vf)x[0];
        *carried = set_where_nan(*carried, (vf)x[0], three);
    } else if (kind == OF_HALVES) {
        if (g.vectors == 4)
            x[0] = MM(max_epu16)(MM(max_epu16)(x[0], x[1]), MM(max_epu16)(x[2], x[3]));
        *carried = MM(max_epu16)(*carried, x[0]);
    }
}

LW_INLINE void put(const lw_windows *w, maxima m, group g, int type, enum max_kind kind)
{
    if (kind == OF_HALVES)
        EACH_VECTOR m.best[j] = by_sign(m.best[j], m.lowest_bits[j], m.best[j], 2);
    if (type == LW_F32)
        clamp_vectors(&w->epilogue, (vf *)m.best, g.vectors);
    EACH_VECTOR store_bytes(w->dst, AT, lw_type_shift(type), m.best[j], g.vl);
}

LW_INLINE void max_of_window(const lw_windows *w, group g, int type, enum max_kind kind, vi *carried)
{
    maxima m;
    take(&m, g, w->taps[0], type, kind, true, carried);
    for (size_t t = 1; t < w->tap_count; t++)
        take(&m, g, w->taps[t], type, kind, false, carried);
    put(w, m, g, type, kind);
}

/* Two windows, one above the other, take their shared taps once. `w` has the steps of such pairs. */
LW_INLINE void max_of_stack(const lw_windows *w, group g, int type, enum max_kind kind, vi *carried)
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
    LW_INLINE void name(const lw_windows *w, group g, int type, vi *carried)                                           \
    {                                                                                                                  \
        body(w, g, type, kind, carried);                                                                               \
    }
REDUCTION(max_without_nan, max_of_window, WITHOUT_NAN)
REDUCTION(max_noting_nan, max_of_window, NOTING_NAN)
REDUCTION(max_of_halves, max_of_window, OF_HALVES)
REDUCTION(stack_without_nan, max_of_stack, WITHOUT_NAN)
REDUCTION(stack_noting_nan, max_of_stack, NOTING_NAN)
REDUCTION(stack_of_halves, max_of_stack, OF_HALVES)

LW_INLINE void max_keeping_nan(const lw_windows *w, group g, int type, vi *carried)
{
    vf best[4];
    EACH_VECTOR best[j] = MM(set1_ps)(w->epilogue.clamps ? w->epilogue.low : -__builtin_inff());
    for (size_t t = 0; t < w->tap_count; t++)
        EACH_VECTOR best[j] = max_or_nan(best[j], v_load(type, SOURCE(t), 0, g.vl));
    finish(w, g, type, MAX_OR_NAN, (vf)*carried, best);
}

HOT_SWEEPS(max_i8, max_without_nan, LW_I8, VECTOR_BYTES)
HOT_SWEEPS(max_u8, max_without_nan, LW_U8, VECTOR_BYTES)
SWEEPS(max_i16, max_without_nan, LW_I16, VECTOR_BYTES / 2)
SWEEPS(max_u16, max_without_nan, LW_U16, VECTOR_BYTES / 2)
SWEEPS(max_i32, max_without_nan, LW_I32, LANES)
HOT_SWEEPS(max_f32, max_without_nan, LW_F32, LANES)
HOT_SWEEPS(max_f32_noting_nan, max_noting_nan, LW_F32, LANES)
SWEEPS(max_f32_keeping_nan, max_keeping_nan, LW_F32, LANES)
HOT_SWEEPS(max_halves_noting_nan, max_of_halves, LW_F16, VECTOR_BYTES / 2)
SWEEPS(max_f16_keeping_nan, max_keeping_nan, LW_F16, LANES)
SWEEPS(max_bf16_keeping_nan, max_keeping_nan, LW_BF16, LANES)

STACKS(stacked_max_i8, max_i8, stack_without_nan, LW_I8, VECTOR_BYTES)
STACKS(stacked_max_u8, max_u8, stack_without_nan, LW_U8, VECTOR_BYTES)
STACKS(stacked_max_f32, max_f32_noting_nan, stack_noting_nan, LW_F32, LANES)
STACKS(stacked_max_halves, max_halves_noting_nan, stack_of_halves, LW_F16, VECTOR_BYTES / 2)

SLIDES(sliding_max_f32, LW_F32, PLAIN_MAX, LANES)
SLIDES(sliding_max_i8, LW_I8, PLAIN_MAX, VECTOR_BYTES)
SLIDES(sliding_max_u8, LW_U8, PLAIN_MAX, VECTOR_BYTES)

/* The lanes of 16-bit floats whose bits are higher than those of minus infinity. */
LW_INLINE vi negative_nans(vi bits, int type)
{
    return MM(subs_epu16)(bits, MM(set1_epi16)((int16_t)(type == LW_F16 ? 0xFC00 : 0xFF80)));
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
