/* Pooling kernels, compiled once for each way of handling float16. */
#pragma once
#include "kernels/rvv/pool/shapes.h"

/* Maxima. Time goes with the grouping, not the run, so each comes in groupings of 1, 2 and 4. */

#define LOAD_TAP(Element, bits, lanes, group, t)                                                                       \
    __riscv_vle##bits##_v_##lanes##bits##group((const Element *)(src + taps[t]), vl)

#define INTEGER_MAX(name, Element, bits, lanes, group, larger)                                                         \
    LW_INLINE bool name##_##group(lw_windows w, size_t count, int type)                                                \
    {                                                                                                                  \
        HOLD_TAPS(w, count);                                                                                           \
        STRIP_LENGTH(w, e##bits##group);                                                                               \
        FOR_STRIPS (w) {                                                                                               \
            AT_STRIP(w, type);                                                                                         \
            __auto_type best = LOAD_TAP(Element, bits, lanes, group, 0);                                               \
            UNROLL_TAPS for (size_t t = 1; t < tap_count; t++) best =                                                  \
                larger(best, LOAD_TAP(Element, bits, lanes, group, t), vl);                                            \
            __riscv_vse##bits((Element *)w.dst + at, best, vl);                                                        \
        }                                                                                                              \
        return false;                                                                                                  \
    }

#define FLOAT_MAX(name, Element, bits, lanes, group, unused)                                                           \
    MAX_OF_TAPS(name##_of_taps_##group, Element, bits, group)                                                          \
    LW_INLINE bool name##_noting_##group(lw_windows w, size_t count, int type, bool noting, enum sides sides)          \
    {                                                                                                                  \
        HOLD_TAPS(w, count);                                                                                           \
        STRIP_LENGTH(w, e##bits##group);                                                                               \
        NEW_WITNESS(bits, group);                                                                                      \
        FOR_STRIPS (w) {                                                                                               \
            AT_STRIP(w, type);                                                                                         \
            const __auto_type best =                                                                                   \
                name##_of_taps_##group(src, taps, tap_count, count, noting ? &witness : NULL, vl);                     \
            if (noting && count == MOST_UNROLLED) /* or Clang would add to it last, and spill the taps till then */    \
                __asm__ volatile("" : "+vr"(witness));                                                                 \
            STORE_MAX(Element, bits, best);                                                                            \
        }                                                                                                              \
        return noting && SAW_NAN;                                                                                      \
    }                                                                                                                  \
    LW_INLINE bool name##_##group(lw_windows w, size_t count, int type)                                                \
    {                                                                                                                  \
        return w.has_no_nan ? BY_SIDES(w.epilogue, name##_noting_##group, w, count, type, false)                       \
                            : BY_SIDES(w.epilogue, name##_noting_##group, w, count, type, true);                       \
    }

/* On the bits of 16-bit floats: the signed maximum is right if it is not negative, else the unsigned minimum is. A NaN
 * with its sign set is the one thing that those miss, and the unsigned maximum finds it. */
#define HALF_MAX(name, Element, bits, lanes, group, unused)                                                            \
    LW_INLINE bool name##_##group(lw_windows w, size_t count, int type)                                                \
    {                                                                                                                  \
        HOLD_TAPS(w, count);                                                                                           \
        STRIP_LENGTH(w, e16##group);                                                                                   \
        FOR_STRIPS (w) {                                                                                               \
            AT_STRIP(w, type);                                                                                         \
            vuint16##group##_t lowest_bits = LOAD_TAP(uint16_t, 16, u, group, 0);                                      \
            vuint16##group##_t highest_bits = lowest_bits;                                                             \
            vint16##group##_t highest = __riscv_vreinterpret_i16##group(lowest_bits);                                  \
            UNROLL_TAPS for (size_t t = 1; t < tap_count; t++)                                                         \
            {                                                                                                          \
                const vuint16##group##_t x = LOAD_TAP(uint16_t, 16, u, group, t);                                      \
                highest = __riscv_vmax(highest, __riscv_vreinterpret_i16##group(x), vl);                               \
                lowest_bits = __riscv_vminu(lowest_bits, x, vl);                                                       \
                highest_bits = __riscv_vmaxu(highest_bits, x, vl);                                                     \
            }                                                                                                          \
            const vuint16##group##_t best = __riscv_vmerge(__riscv_vreinterpret_u16##group(highest), lowest_bits,      \
                                                           __riscv_vmslt(highest, 0, vl), vl);                         \
            const __auto_type nan = __riscv_vmsgtu(highest_bits, type == LW_F16 ? 0xFC00 : 0xFF80, vl);                \
            __riscv_vse16((uint16_t *)w.dst + at, __riscv_vmerge(best, highest_bits, nan, vl), vl);                    \
        }                                                                                                              \
        return true;                                                                                                   \
    }

#define IN_GROUPINGS(body, name, Element, bits, lanes, larger)                                                         \
    body(name, Element, bits, lanes, m1, larger) body(name, Element, bits, lanes, m2, larger)                          \
        body(name, Element, bits, lanes, m4, larger) LW_INLINE bool                                                    \
        name(const lw_windows *w, int type)                                                                            \
    {                                                                                                                  \
        if (w->run <= __riscv_vsetvlmax_e##bits##m1())                                                                 \
            return name##_m1(*w, 0, type);                                                                             \
        if (w->run <= __riscv_vsetvlmax_e##bits##m2())                                                                 \
            return w->tap_count == 9 ? name##_m2(*w, 9, type) : name##_m2(*w, 0, type);                                \
        return BY_TAP_COUNT(name##_m4, type);                                                                          \
    }

// clang-format off
IN_GROUPINGS(INTEGER_MAX, max_i8, int8_t, 8, i, __riscv_vmax)
IN_GROUPINGS(INTEGER_MAX, max_u8, uint8_t, 8, u, __riscv_vmaxu)
IN_GROUPINGS(INTEGER_MAX, max_i16, int16_t, 16, i, __riscv_vmax)
IN_GROUPINGS(INTEGER_MAX, max_u16, uint16_t, 16, u, __riscv_vmaxu)
IN_GROUPINGS(INTEGER_MAX, max_i32, int32_t, 32, i, __riscv_vmax)
IN_GROUPINGS(FLOAT_MAX, max_f32, float, 32, f, )
IN_GROUPINGS(HALF_MAX, max_halves, uint16_t, 16, u, )
#ifdef __riscv_zvfh
IN_GROUPINGS(FLOAT_MAX, max_f16, _Float16, 16, f, )
#endif
// clang-format on

LW_INLINE void max_keeping_nan(lw_windows w)
{
    STRIP_LENGTH(w, e32m4);
    FOR_STRIPS (w) {
        AT_STRIP(w, LW_F32);
        vf best = v_splat(w.epilogue.clamps ? w.epilogue.low : -__builtin_inff(), vl);
        for (size_t t = 0; t < w.tap_count; t++)
            best = v_max_or_nan(best, v_load(LW_F32, src + w.taps[t], 0, vl), vl);
        v_store(LW_F32, w.dst, at, lw_clamps_above(&w.epilogue) ? v_at_most(best, w.epilogue.high, vl) : best, vl);
    }
}

LW_INLINE bool reduce_max(const lw_windows *w, int type)
{
    if (type != LW_I32 && reduce_narrow_shape(w, type, true))
        return true;
    switch (type) {
    case LW_I8: return max_i8(w, type);
    case LW_U8: return max_u8(w, type);
    case LW_I16: return max_i16(w, type);
    case LW_U16: return max_u16(w, type);
    case LW_I32: return max_i32(w, type);
    case LW_F32:
        return (is_sliding(w) ? BY_SIDES(w->epilogue, BY_SLIDING_SHAPE, slide_max_f32, type) : max_f32(w, type)) &&
               (max_keeping_nan(*w), true);
#ifdef __riscv_zvfh
    case LW_F16:
        return (is_sliding(w) ? BY_SLIDING_SHAPE(slide_max_f16, type, NO_SIDE) : max_f16(w, type)) &&
               max_halves_m4(*w, 0, type);
#endif
    default: return max_halves(w, type);
    }
}

/* Every type but int32 is exact in float32; int32 is carried as bits. */
LW_INLINE bool reduce_argmax(const lw_windows *windows, int type)
{
    const lw_windows w = *windows;
    const int carried = type == LW_I32 ? LW_F32 : type;
    STRIP_LENGTH(w, e32m4);
    FOR_STRIPS (w) {
        AT_STRIP(w, type);
        vf best = v_load(carried, src + w.taps[0], 0, vl);
        vi32 winner = RV32(vmv_v_x_i32)(w.positions[0], vl);
        for (size_t t = 1; t < w.tap_count; t++) {
            const vf x = v_load(carried, src + w.taps[t], 0, vl);
            vm wins = type == LW_I32 ? __riscv_vmslt(RV32(vreinterpret_i32)(best), RV32(vreinterpret_i32)(x), vl)
                                     : v_lt(best, x, vl);
            if (type == LW_F32 || type == LW_F16 || type == LW_BF16)
                wins = __riscv_vmor(wins, v_ne(x, x, vl), vl);
            best = v_select(wins, x, best, vl);
            winner = __riscv_vmerge(winner, w.positions[t], wins, vl);
        }
        v_store(carried, w.dst, at, best, vl);
        __riscv_vse32(w.winners + at, winner, vl);
    }
    return true;
}

/* Averages. */

LW_INLINE bool average(lw_windows w, size_t count, int type, enum finish finish)
{
    HOLD_TAPS(w, count);
    const float reciprocal = 1 / w.divisor;
    STRIP_LENGTH(w, e32m4);
    FOR_STRIPS (w) {
        AT_STRIP(w, type);
        finish_average(&w, sum_taps(src, taps, tap_count, vl, type), reciprocal, i, at, vl, type, finish);
    }
    return true;
}

LW_INLINE bool are_evenly_spaced(const ptrdiff_t *taps, size_t count)
{
    const ptrdiff_t step = taps[1] - taps[0];
    for (size_t t = 1, vl; t < count; t += vl) {
        vl = __riscv_vsetvl_e64m4(count - t);
        const vint64m4_t expected = __riscv_vadd(__riscv_vle64_v_i64m4(taps + t - 1, vl), step, vl);
        if (__riscv_vfirst(__riscv_vmsne(__riscv_vle64_v_i64m4(taps + t, vl), expected, vl), vl) >= 0)
            return false;
    }
    return true;
}

LW_INLINE vfloat32m8_t add_long_tap(vfloat32m8_t sum, const void *tap, size_t vl, int type)
{
#ifdef __riscv_zvfh
    if (type == LW_F16)
        return __riscv_vfwadd_wv(sum, __riscv_vle16_v_f16m4(tap, vl), vl);
#endif
    assert(type == LW_F32);
    (void)type;
    return __riscv_vfadd(sum, __riscv_vle32_v_f32m8(tap, vl), vl);
}

/* Many evenly spaced taps, as in a global window, need no list, and leave registers for two strips at a time. Returns
 * false, having done nothing, unless that pays. */
LW_INLINE bool average_in_long_strips(lw_windows w, int type)
{
#ifndef __riscv_zvfh
    if (type == LW_F16)
        return false;
#endif
    const size_t vl = __riscv_vsetvlmax_e32m8();
    const size_t half = vl / 2;
    const bool wastes_lanes = w.run < vl || (w.run < 4 * vl && (w.run - 1) / half % 2 == 0);
    if (w.tap_count <= MOST_UNROLLED || wastes_lanes || !are_evenly_spaced(w.taps, w.tap_count))
        return false;
    const float reciprocal = 1 / w.divisor;
    const ptrdiff_t step = w.taps[1] - w.taps[0];
    w.src += w.taps[0];
    FOR_STRIPS (w) {
        AT_STRIP(w, type);
        vfloat32m8_t sum = __riscv_vfmv_v_f_f32m8(-0.0F, vl);
        for (size_t left = w.tap_count % 8; left; left--, src += step)
            sum = add_long_tap(sum, src, vl, type);
        for (size_t left = w.tap_count / 8; left; left--)
            LW_EACH(t, 8) sum = add_long_tap(sum, src, vl, type), src += step;
        finish_in_any_way(&w, __riscv_vget_f32m4(sum, 0), reciprocal, i, at, half, type);
        finish_in_any_way(&w, __riscv_vget_f32m4(sum, 1), reciprocal, i + half, at + half, half, type);
    }
    return true;
}

LW_INLINE bool reduce_average(const lw_windows *w, enum lw_type type)
{
    const bool is_hot = type == LW_F32 || type == LW_F16;
    if (reduce_narrow_shape(w, type, false))
        return true;
    if (!is_hot && lw_type_shift(type))
        return average(*w, 0, type, IN_ANY_WAY);
    const bool is_plain = !w->divisors && !w->exact && !w->epilogue.clamps;
    if (is_hot && is_sliding(w))
        return is_plain && w->dst_type == type
                   ? BY_SLIDING_SHAPE(slide_average, type, type == LW_F16 ? SCALED_TO_F16 : SCALED_TO_F32)
                   : BY_SLIDING_SHAPE(slide_average, type, IN_ANY_WAY);
    if (is_hot && average_in_long_strips(*w, type))
        return true;
    if (is_plain && w->dst_type == LW_F32 && w->divisor == 1)
        return BY_TAP_COUNT(average, type, AS_SUM);
    if (is_hot && is_plain && w->dst_type == LW_F32)
        return BY_TAP_COUNT(average, type, SCALED_TO_F32);
    if (is_hot && is_plain && w->dst_type == LW_F16)
        return BY_TAP_COUNT(average, type, SCALED_TO_F16);
    return BY_TAP_COUNT(average, type, IN_ANY_WAY);
}

/* Totals stay in registers through all the pixels. */
LW_INLINE void add_to_totals(void *totals, const char *src, size_t pixels, ptrdiff_t step, size_t run, int type)
{
    const ptrdiff_t pair[] = {0, step};
    for (size_t i = 0, vl; i < run; i += vl) {
        vl = v_length(run - i);
        const char *pixel = src + (i << lw_type_shift(type));
        size_t left = pixels;
        if (type == LW_I32) {
            vint64m8_t total = __riscv_vle64_v_i64m8((const int64_t *)totals + i, vl);
            for (; left; left--, pixel += step)
                total = __riscv_vwadd_wv(total, __riscv_vle32_v_i32m4((const int32_t *)pixel, vl), vl);
            __riscv_vse64((int64_t *)totals + i, total, vl);
            continue;
        }
        vfloat64m8_t total = __riscv_vle64_v_f64m8((const double *)totals + i, vl);
        for (; left >= 8; left -= 8, pixel += 8 * step) {
#define PAIR(k) sum_taps(pixel + (2 * (k) * step), pair, 2, vl, type)
            const vf first = v_add(PAIR(0), PAIR(1), vl);
            total = __riscv_vfwadd_wv(total, v_add(first, v_add(PAIR(2), PAIR(3), vl), vl), vl);
        }
        for (; left; left--, pixel += step)
            total = __riscv_vfwadd_wv(total, v_load(type, pixel, 0, vl), vl);
        __riscv_vse64((double *)totals + i, total, vl);
    }
}
