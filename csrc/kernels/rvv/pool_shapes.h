/* Kernels for the shapes of lw_window_shape. */
#pragma once
#include "kernels/rvv/pool_taps.h"

/* Sliding windows: a strip of channels moves along the row, each column is reduced once, and the windows that it
 * belongs to wait in registers. Squares are unrolled; `rows` is 0 for any other height. */

LW_INLINE bool is_sliding(const lw_windows *w)
{
    return w->shape == LW_SLIDING_WINDOWS && (w->columns == 3 || w->columns == 5) &&
           w->tap_count <= MOST_UNROLLED * w->columns && w->pixels > 1;
}

#define BY_SLIDING_SHAPE(function, ...)                                                                                \
    (w->columns == 5 ? (w->tap_count == 25 ? function(*w, 5, 1, 5, __VA_ARGS__) : function(*w, 5, 1, 0, __VA_ARGS__))  \
     : w->src_pixel == w->taps[1] - w->taps[0]                                                                         \
         ? (w->tap_count == 9 ? function(*w, 3, 1, 3, __VA_ARGS__) : function(*w, 3, 1, 0, __VA_ARGS__))               \
         : (w->tap_count == 9 ? function(*w, 3, 2, 3, __VA_ARGS__) : function(*w, 3, 2, 0, __VA_ARGS__)))

/* COLUMN reduces the column at `src`, and FINISH stores `result` at `at`. */
#define SLIDE(set_length, COLUMN, combine, FINISH)                                                                     \
    const size_t tap_count = rows ? rows : w.tap_count / columns;                                                      \
    const ptrdiff_t pitch = w.taps[1] - w.taps[0];                                                                     \
    ptrdiff_t taps[MOST_UNROLLED];                                                                                     \
    UNROLL_TAPS for (size_t t = 0; t < tap_count; t++) taps[t] = w.taps[t * columns] - w.taps[0];                      \
    taps[0] = 0;                                                                                                       \
    for (size_t r = 0; r < w.rows; r++) {                                                                              \
        for (size_t i = 0, vl; i < w.run; i += vl) {                                                                   \
            vl = set_length(w.run - i);                                                                                \
            const char *src = w.src + w.taps[0] + ((ptrdiff_t)r * w.src_row) + (i << lw_type_shift(type));             \
            /* The reductions of the last one, two, three and four columns. */                                         \
            __auto_type one = COLUMN;                                                                                  \
            __auto_type two = one;                                                                                     \
            __auto_type three = one;                                                                                   \
            __auto_type four = one;                                                                                    \
            LW_UNROLL for (size_t c = stride; c + 1 < columns; c++)                                                    \
            {                                                                                                          \
                src += pitch;                                                                                          \
                const __auto_type column = COLUMN;                                                                     \
                four = combine(three, column, vl), three = combine(two, column, vl);                                   \
                two = combine(one, column, vl), one = column;                                                          \
            }                                                                                                          \
            _Pragma("GCC unroll 2") for (size_t p = w.pixels, at = (r * w.dst_row) + i; p; p--, at += w.dst_pixel)     \
            {                                                                                                          \
                if (stride == 2) {                                                                                     \
                    src += pitch;                                                                                      \
                    two = combine(one, COLUMN, vl);                                                                    \
                }                                                                                                      \
                src += pitch;                                                                                          \
                const __auto_type column = COLUMN;                                                                     \
                __auto_type result = combine(columns == 5 ? four : two, column, vl);                                   \
                FINISH;                                                                                                \
                four = combine(three, column, vl), three = combine(two, column, vl);                                   \
                two = combine(one, column, vl), one = column;                                                          \
            }                                                                                                          \
        }                                                                                                              \
    }

LW_INLINE bool slide_average(lw_windows w, size_t columns, size_t stride, size_t rows, int type, enum finish finish)
{
    const float reciprocal = 1 / w.divisor;
    w.divisors = NULL;
    SLIDE(v_length, sum_taps(src, taps, tap_count, vl, type), __riscv_vfadd,
          finish_average(&w, result, reciprocal, i, at, vl, type, finish))
    return true;
}

/* vfmax drops NaN. A running sum of products notices one with one operation for two taps; it may also be set off by an
 * infinity, which only costs a second, careful pass. `count` is the tap count where that is a constant, else 0. */
#define MAX_OF_TAPS(name, Element, bits, group)                                                                        \
    LW_INLINE vfloat##bits##group##_t name(const char *src, const ptrdiff_t *taps, size_t tap_count, size_t count,     \
                                           vfloat##bits##group##_t *witness, size_t vl)                                \
    {                                                                                                                  \
        __auto_type best = __riscv_vle##bits##_v_f##bits##group((const Element *)(src + taps[0]), vl);                 \
        __auto_type unpaired = best;                                                                                   \
        UNROLL_TAPS for (size_t t = 1; t < tap_count; t++)                                                             \
        {                                                                                                              \
            const __auto_type x = __riscv_vle##bits##_v_f##bits##group((const Element *)(src + taps[t]), vl);          \
            if (witness && (t % 2 || !count))                                                                          \
                *witness = __riscv_vfmacc_tu(*witness, count ? unpaired : best, x, vl);                                \
            best = __riscv_vfmax(best, x, vl);                                                                         \
            unpaired = x;                                                                                              \
        }                                                                                                              \
        if (witness && (count ? count % 2 : tap_count == 1))                                                           \
            *witness = __riscv_vfadd_tu(*witness, *witness, unpaired, vl);                                             \
        return best;                                                                                                   \
    }

#define NEW_WITNESS(bits, group)                                                                                       \
    const size_t all = __riscv_vsetvlmax_e##bits##group();                                                             \
    __auto_type witness = __riscv_vreinterpret_f##bits##group(__riscv_vmv_v_x_u##bits##group(0, all))
#define SAW_NAN (__riscv_vfirst(__riscv_vmfne(witness, witness, all), all) >= 0)
#define STORE_MAX(Element, bits, best)                                                                                 \
    __riscv_vse##bits((Element *)w.dst + at, (bits) == 32 && w.relu ? __riscv_vfmax(best, (Element)0, vl) : (best), vl)

#define SLIDE_MAX(name, Element, bits)                                                                                 \
    MAX_OF_TAPS(name##_column, Element, bits, m4)                                                                      \
    LW_INLINE bool name(lw_windows w, size_t columns, size_t stride, size_t rows, int type)                            \
    {                                                                                                                  \
        NEW_WITNESS(bits, m4);                                                                                         \
        SLIDE(__riscv_vsetvl_e##bits##m4, name##_column(src, taps, tap_count, rows, &witness, vl), __riscv_vfmax,      \
              STORE_MAX(Element, bits, result))                                                                        \
        return SAW_NAN;                                                                                                \
    }

SLIDE_MAX(slide_max_f32, float, 32)
#ifdef __riscv_zvfh
SLIDE_MAX(slide_max_f16, _Float16, 16)
#endif

/* Paired and contiguous windows, in float32 whatever the type. */

LW_INLINE vf combine(vf a, vf b, size_t vl, bool is_max, bool has_no_nan)
{
    return !is_max ? v_add(a, b, vl) : has_no_nan ? __riscv_vfmax(a, b, vl) : v_max_or_nan(a, b, vl);
}

LW_INLINE void finish(const lw_windows *w, vf x, float reciprocal, size_t at, size_t vl, int type, bool is_max)
{
    if (is_max)
        v_store(type, w->dst, at, type == LW_F32 && w->relu ? v_at_least(x, 0, vl) : x, vl);
    else
        finish_in_any_way(w, x, reciprocal, 0, at, vl, type);
}

/* Adjacent pairs of float elements. */
LW_INLINE void load_pairs(int type, const char *src, size_t vl, vf *even, vf *odd)
{
    if (type == LW_F32) {
        const vfloat32m4x2_t pairs = __riscv_vlseg2e32_v_f32m4x2((const float *)src, vl);
        *even = __riscv_vget_f32m4(pairs, 0);
        *odd = __riscv_vget_f32m4(pairs, 1);
        return;
    }
    const vuint16m2x2_t pairs = __riscv_vlseg2e16_v_u16m2x2((const uint16_t *)src, vl);
    *even = from_f16(__riscv_vget_u16m2(pairs, 0), vl);
    *odd = from_f16(__riscv_vget_u16m2(pairs, 1), vl);
}

LW_INLINE void reduce_pairs(lw_windows w, int type, bool is_max, bool has_no_nan)
{
    const float reciprocal = 1 / w.divisor;
    for (size_t r = 0; r < w.rows; r++, w.src += w.src_row) {
        for (size_t p = 0, vl; p < w.pixels; p += vl) {
            vl = v_length(w.pixels - p);
            const char *src = w.src + (2 * p << lw_type_shift(type));
            vf result = RV32(vundefined_f32)();
            for (size_t t = 0; t < w.tap_count; t += w.columns) {
                vf even;
                vf odd;
                load_pairs(type, src + w.taps[t], vl, &even, &odd);
                const vf both = combine(even, odd, vl, is_max, has_no_nan);
                result = t ? combine(result, both, vl, is_max, has_no_nan) : both;
                if (w.columns == 3) {
                    load_pairs(type, src + w.taps[t + 1], vl, &even, &odd);
                    result = combine(result, odd, vl, is_max, has_no_nan);
                }
            }
            finish(&w, result, reciprocal, (r * w.dst_row) + p, vl, type, is_max);
        }
    }
}

LW_INLINE float reduce_run(const char *src, size_t n, int type, bool is_max)
{
    const size_t most = v_length(lw_min(n, RV32(vsetvlmax_e32)()));
    vf lanes = v_load(type, src, 0, most);
    for (size_t i = most, vl; i < n; i += vl) {
        vl = v_length(lw_min(n - i, most));
        const vf x = v_load(type, src, i, vl);
        lanes = is_max ? __riscv_vmerge_tu(lanes, lanes, x, __riscv_vmor(v_lt(lanes, x, vl), v_ne(x, x, vl), vl), vl)
                       : __riscv_vfadd_tu(lanes, lanes, x, vl);
    }
    if (!is_max)
        return __riscv_vfmv_f(__riscv_vfredusum(lanes, __riscv_vfmv_s_f_f32m1(-0.0F, 1), most));
    if (__riscv_vfirst(v_ne(lanes, lanes, most), most) >= 0)
        return __builtin_nanf("");
    return __riscv_vfmv_f(__riscv_vfredmax(lanes, __riscv_vget_f32m1(lanes, 0), most));
}

LW_INLINE void reduce_contiguous(lw_windows w, int type, bool is_max)
{
    float reduced[16]; /* a vector at the least VLEN */
    const float reciprocal = 1 / w.divisor;
    const char *src = w.src + w.taps[0];
    for (size_t p = 0, vl; p < w.pixels; p += vl) {
        vl = lw_min(w.pixels - p, 16);
        for (size_t j = 0; j < vl; j++, src += w.src_pixel)
            reduced[j] = reduce_run(src, w.tap_count, type, is_max);
        finish(&w, v_load(LW_F32, reduced, 0, vl), reciprocal, p, vl, type, is_max);
    }
}

/* Returns false, having done nothing, unless the windows are paired or contiguous. */
LW_INLINE bool reduce_narrow_shape(const lw_windows *w, int type, bool is_max)
{
    if (w->shape == LW_CONTIGUOUS_WINDOWS && w->rows == 1 && w->dst_pixel == 1)
        reduce_contiguous(*w, type, is_max);
    else if (w->shape != LW_PAIRED_WINDOWS || w->dst_pixel != 1 || (type != LW_F32 && type != LW_F16))
        return false;
    else if (is_max && w->has_no_nan)
        reduce_pairs(*w, type, true, true);
    else
        reduce_pairs(*w, type, is_max, false);
    return true;
}
