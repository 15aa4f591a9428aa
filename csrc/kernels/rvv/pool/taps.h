/* What the kernels of lw_windows share. The usual tap counts are unrolled, with their offsets in scalar registers, so
 * that a tap costs one addition beside its vector work. */
#pragma once
#define LW_LMUL 4
#include "kernels/rvv/vector.h"

enum { MOST_UNROLLED = 9 };

/* Time goes with the grouping, not with vl, so the last strip of a run is a whole one moved back. vl then never
 * changes, and no accumulator has a tail to keep. */
#define STRIP_LENGTH(w, lanes) const size_t vl = __riscv_vsetvl_##lanes(lw_min((w).run, __riscv_vsetvlmax_##lanes()))

LW_INLINE size_t next_strip(size_t i, size_t vl, size_t last)
{
    return i == last ? SIZE_MAX : lw_min(i + vl, last);
}

/* Visits every strip of every window. AT_STRIP then sets `src`, and `at` into the result; `i` is into the run. */
#define FOR_STRIPS(w)                                                                                                  \
    for (size_t r = 0; r < (w).rows; r++)                                                                              \
        for (ptrdiff_t p = (w).pixels, pixel = r * (w).src_row, base = r * (w).dst_row; p;                             \
             p--, pixel += (w).src_pixel, base += (w).dst_pixel)                                                       \
            for (size_t i = 0; i != SIZE_MAX; i = next_strip(i, vl, (w).run - vl))
#define AT_STRIP(w, type)                                                                                              \
    const char *src = (w).src + pixel + (i << lw_type_shift(type));                                                    \
    const size_t at = base + i

/* A copy of the taps that the compiler can keep in registers, if their count is a constant. */
#define HOLD_TAPS(w, count)                                                                                            \
    ptrdiff_t held[MOST_UNROLLED];                                                                                     \
    LW_UNROLL for (size_t t = 0; t < (count); t++) held[t] = (w).taps[t];                                              \
    const size_t tap_count = (count) ? (count) : (w).tap_count;                                                        \
    const ptrdiff_t *taps = (count) ? held : (w).taps;                                                                 \
    assert((uintptr_t)((w).src + taps[0]) % (1U << lw_type_shift(type)) == 0)

#define BY_TAP_COUNT(function, ...)                                                                                    \
    (w->tap_count == 2   ? function(*w, 2, __VA_ARGS__)                                                                \
     : w->tap_count == 3 ? function(*w, 3, __VA_ARGS__)                                                                \
     : w->tap_count == 4 ? function(*w, 4, __VA_ARGS__)                                                                \
     : w->tap_count == 5 ? function(*w, 5, __VA_ARGS__)                                                                \
     : w->tap_count == 6 ? function(*w, 6, __VA_ARGS__)                                                                \
     : w->tap_count == 9 ? function(*w, 9, __VA_ARGS__)                                                                \
                         : function(*w, 0, __VA_ARGS__))

#define UNROLL_TAPS _Pragma("GCC unroll 9")

/* Narrow types are widened by the additions themselves. */
#define WIDENING_SUM(load, first_two, add, first_alone)                                                                \
    __auto_type sum = tap_count == 1 ? first_alone                                                                     \
                                     : first_two(load((const void *)(src + taps[0]), vl),                              \
                                                 load((const void *)(src + taps[1]), vl), vl);                         \
    UNROLL_TAPS for (size_t t = 2; t < tap_count; t++) sum = add(sum, load((const void *)(src + taps[t]), vl), vl);

LW_INLINE vf sum_taps(const char *src, const ptrdiff_t *taps, size_t tap_count, size_t vl, int type)
{
    if (type == LW_I8) {
        WIDENING_SUM(RV8(vle8_v_i8), __riscv_vwadd_vv, __riscv_vwadd_wv,
                     __riscv_vsext_vf2(RV8(vle8_v_i8)((const int8_t *)src + taps[0], vl), vl))
        return __riscv_vfwcvt_f(sum, vl);
    }
    if (type == LW_U8) {
        WIDENING_SUM(RV8(vle8_v_u8), __riscv_vwaddu_vv, __riscv_vwaddu_wv,
                     __riscv_vzext_vf2(RV8(vle8_v_u8)((const uint8_t *)src + taps[0], vl), vl))
        return __riscv_vfwcvt_f(sum, vl);
    }
#ifdef __riscv_zvfh
    if (type == LW_F16) {
        WIDENING_SUM(RV16(vle16_v_f16), __riscv_vfwadd_vv, __riscv_vfwadd_wv, v_load(type, src + taps[0], 0, vl))
        return sum;
    }
#endif
    vf sum = v_load(type, src + taps[0], 0, vl);
    UNROLL_TAPS for (size_t t = 1; t < tap_count; t++) sum = v_add(sum, v_load(type, src + taps[t], 0, vl), vl);
    return sum;
}

/* The remainder of a product with the reciprocal is exact, and corrects it to the true quotient. */
LW_INLINE vf corrected(vf estimate, vf sum, vf divisor, vf reciprocal, size_t vl)
{
    const vf better = __riscv_vfmacc(estimate, __riscv_vfnmsac(sum, estimate, divisor, vl), reciprocal, vl);
    return v_select(v_ne(better, better, vl), estimate, better, vl);
}

enum finish { AS_SUM, SCALED_TO_F32, SCALED_TO_F16, IN_ANY_WAY };

LW_INLINE void finish_in_any_way(const lw_windows *w, vf sum, float reciprocal, size_t i, size_t at, size_t vl,
                                 enum lw_type type)
{
    vf x;
    if (w->divisors) {
        const vf reciprocals = v_load(LW_F32, w->divisors + w->run, i, vl);
        x = v_mul(sum, reciprocals, vl);
        if (w->exact)
            x = corrected(x, sum, v_load(LW_F32, w->divisors, i, vl), reciprocals, vl);
    } else {
        x = v_mul(sum, reciprocal, vl);
        if (w->exact)
            x = corrected(x, sum, v_splat(w->divisor, vl), v_splat(reciprocal, vl), vl);
    }
    if (w->epilogue.clamps)
        x = v_clamp(x, &w->epilogue, vl);
    if (w->dst_type == LW_F32)
        v_store(LW_F32, w->dst, at, x, vl);
    else if (w->dst_type < LW_I32) /* always, which spares the store its other cases */
        v_store(type == LW_F32 ? w->dst_type : type, w->dst, at, x, vl);
    else
        __builtin_unreachable();
}

LW_INLINE void finish_average(const lw_windows *w, vf sum, float reciprocal, size_t i, size_t at, size_t vl, int type,
                              enum finish finish)
{
    if (finish == IN_ANY_WAY)
        finish_in_any_way(w, sum, reciprocal, i, at, vl, type);
    else
        v_store(finish == SCALED_TO_F16 ? LW_F16 : LW_F32, w->dst, at,
                finish == AS_SUM ? sum : v_mul(sum, reciprocal, vl), vl);
}
