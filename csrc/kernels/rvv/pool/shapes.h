/* Kernels for the shapes of lw_window_shape. */
#pragma once
#include "kernels/rvv/pool/taps.h"

/* Sliding windows: a strip of channels moves along the row, each column is reduced once, and the windows that it
 * belongs to wait in registers. Square windows are unrolled; `rows` is 0 for any other height. */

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

/* Hidden from the optimiser, which would keep a pointer for each tap, and load whole columns ahead into spills. */
LW_INLINE const char *next_column(const char *src, ptrdiff_t pitch)
{
    src += pitch;
    __asm__ volatile("" : "+r"(src));
    return src;
}

/* COLUMN reduces the column at `src`, and FINISH stores `result` at `at`. */
#define SLIDE(COLUMN, combine, FINISH)                                                                                 \
    const size_t tap_count = rows ? rows : w.tap_count / columns;                                                      \
    const ptrdiff_t pitch = w.taps[1] - w.taps[0];                                                                     \
    ptrdiff_t taps[MOST_UNROLLED] = {0};                                                                               \
    UNROLL_TAPS for (size_t t = 0; t < tap_count; t++) taps[t] = w.taps[t * columns] - w.taps[0];                      \
    taps[0] = 0;                                                                                                       \
    if (!w.pixels)                                                                                                     \
        __builtin_unreachable();                                                                                       \
    for (size_t r = 0; r < w.rows; r++) {                                                                              \
        for (size_t i = 0; i != SIZE_MAX; i = next_strip(i, vl, w.run - vl)) {                                         \
            const char *src = w.src + w.taps[0] + ((ptrdiff_t)r * w.src_row) + (i << lw_type_shift(type));             \
            /* The reductions of the last one, two, three and four columns. */                                         \
            __auto_type one = COLUMN;                                                                                  \
            __auto_type two = one;                                                                                     \
            __auto_type three = one;                                                                                   \
            __auto_type four = one;                                                                                    \
            LW_UNROLL for (size_t c = stride; c + 1 < columns; c++)                                                    \
            {                                                                                                          \
                src = next_column(src, pitch);                                                                         \
                const __auto_type column = COLUMN;                                                                     \
                four = combine(three, column, vl), three = combine(two, column, vl);                                   \
                two = combine(one, column, vl), one = column;                                                          \
            }                                                                                                          \
            for (size_t p = w.pixels, at = (r * w.dst_row) + i; p; p--, at += w.dst_pixel) {                           \
                if (stride == 2) {                                                                                     \
                    src = next_column(src, pitch);                                                                     \
                    two = combine(one, COLUMN, vl);                                                                    \
                }                                                                                                      \
                src = next_column(src, pitch);                                                                         \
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
    STRIP_LENGTH(w, e32m4);
    SLIDE(sum_taps(src, taps, tap_count, vl, type), __riscv_vfadd,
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
                *witness = __riscv_vfmacc(*witness, count ? unpaired : best, x, vl);                                   \
            best = __riscv_vfmax(best, x, vl);                                                                         \
            unpaired = x;                                                                                              \
        }                                                                                                              \
        if (witness && (count ? count % 2 : tap_count == 1))                                                           \
            *witness = __riscv_vfadd(*witness, unpaired, vl);                                                          \
        return best;                                                                                                   \
    }

/* Reinterpreted from integers, it would be kept on the stack by Clang. */
#define NEW_WITNESS(bits, group) __auto_type witness = __riscv_vfmv_v_f_f##bits##group(0, vl)
#define SAW_NAN (__riscv_vfirst(__riscv_vmfne(witness, witness, vl), vl) >= 0)

/* Where there is a witness, the sides to clamp are a constant: across a branch, Clang would keep every tap alive for
 * it. The witness also covers the NaN that these instructions drop. */
enum sides { NO_SIDE, LOW_SIDE, BOTH_SIDES };
#define STORE_MAX(Element, bits, best)                                                                                 \
    const __auto_type raised = sides == NO_SIDE ? (best) : __riscv_vfmax(best, (Element)w.epilogue.low, vl);           \
    __riscv_vse##bits((Element *)w.dst + at,                                                                           \
                      sides == BOTH_SIDES ? __riscv_vfmin(raised, (Element)w.epilogue.high, vl) : raised, vl)
#define BY_SIDES(epilogue, function, ...)                                                                              \
    (type != LW_F32 || !(epilogue).clamps ? function(__VA_ARGS__, NO_SIDE)                                             \
     : lw_clamps_above(&(epilogue))       ? function(__VA_ARGS__, BOTH_SIDES)                                          \
                                          : function(__VA_ARGS__, LOW_SIDE))

#define SLIDE_MAX(name, Element, bits)                                                                                 \
    MAX_OF_TAPS(name##_column, Element, bits, m4)                                                                      \
    LW_INLINE bool name(lw_windows w, size_t columns, size_t stride, size_t rows, int type, enum sides sides)          \
    {                                                                                                                  \
        STRIP_LENGTH(w, e##bits##m4);                                                                                  \
        NEW_WITNESS(bits, m4);                                                                                         \
        SLIDE(name##_column(src, taps, tap_count, rows, &witness, vl), __riscv_vfmax,                                  \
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
        v_store(type, w->dst, at, type == LW_F32 && w->epilogue.clamps ? v_clamp(x, &w->epilogue, vl) : x, vl);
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

/* Squares of float32. A segment is two pixels, so each channel of each column arrives in a register of its own. */
LW_INLINE vfloat32m1_t reduce_square(const lw_windows *w, vfloat32m1_t a, vfloat32m1_t b, vfloat32m1_t c,
                                     vfloat32m1_t d, size_t vl, bool is_max)
{
    if (!is_max)
        return __riscv_vfmul(__riscv_vfadd(__riscv_vfadd(a, b, vl), __riscv_vfadd(c, d, vl), vl), 1 / w->divisor, vl);
    const vbool32_t nan = __riscv_vmor(__riscv_vmor(v_ne(a, a, vl), v_ne(b, b, vl), vl),
                                       __riscv_vmor(v_ne(c, c, vl), v_ne(d, d, vl), vl), vl);
    return __riscv_vfmerge(__riscv_vfmax(__riscv_vfmax(a, b, vl), __riscv_vfmax(c, d, vl), vl), __builtin_nanf(""), nan,
                           vl);
}

#define CHANNEL(c, channels)                                                                                           \
    reduce_square(&w, __riscv_vget_f32m1(upper, c), __riscv_vget_f32m1(upper, (c) + (channels)),                       \
                  __riscv_vget_f32m1(lower, c), __riscv_vget_f32m1(lower, (c) + (channels)), vl, is_max)
#define SQUARES(channels, twice, ...)                                                                                  \
    for (size_t r = 0; r < w.rows; r++, w.src += w.src_row) {                                                          \
        const float *src = (const float *)(w.src + w.taps[0]);                                                         \
        float *dst = (float *)w.dst + (r * w.dst_row);                                                                 \
        for (size_t left = w.pixels, vl; left; left -= vl, src += vl * (twice), dst += vl * (channels)) {              \
            vl = __riscv_vsetvl_e32m1(left);                                                                           \
            const __auto_type upper = __riscv_vlseg##twice##e32_v_f32m1x##twice(src, vl);                              \
            const __auto_type lower = __riscv_vlseg##twice##e32_v_f32m1x##twice(src + down, vl);                       \
            __riscv_vsseg##channels##e32(dst, __riscv_vcreate_v_f32m1x##channels(__VA_ARGS__), vl);                    \
        }                                                                                                              \
    }

LW_INLINE void reduce_squares(lw_windows w, bool is_max)
{
    const ptrdiff_t down = (w.taps[2] - w.taps[0]) / (ptrdiff_t)sizeof(float);
    if (w.run == 3) {
        SQUARES(3, 6, CHANNEL(0, 3), CHANNEL(1, 3), CHANNEL(2, 3))
    } else {
        SQUARES(4, 8, CHANNEL(0, 4), CHANNEL(1, 4), CHANNEL(2, 4), CHANNEL(3, 4))
    }
}

/* Returns false, having done nothing, unless the windows are paired, square or contiguous. */
LW_INLINE bool reduce_narrow_shape(const lw_windows *w, int type, bool is_max)
{
    const bool is_plain_f32 = type == LW_F32 && w->dst_type == LW_F32 && !w->epilogue.clamps && !w->exact;
    if (w->shape == LW_SQUARE_WINDOWS && is_plain_f32 && w->dst_pixel == w->run)
        reduce_squares(*w, is_max);
    else if (w->shape == LW_CONTIGUOUS_WINDOWS && w->rows == 1 && w->dst_pixel == 1)
        reduce_contiguous(*w, type, is_max);
    else if (w->shape != LW_PAIRED_WINDOWS || w->dst_pixel != 1 || (type != LW_F32 && type != LW_F16))
        return false;
    else if (is_max && w->has_no_nan)
        reduce_pairs(*w, type, true, true);
    else
        reduce_pairs(*w, type, is_max, false);
    return true;
}
