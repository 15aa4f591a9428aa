/* Kernels for the shapes of lw_window_shape, in float32 whatever the type, and the last steps of every average. */
#pragma once
#include "kernels/avx2/pool_sweep.h"

/* The remainder of a product with the reciprocal is exact, and corrects it to the true quotient. */
LW_INLINE vf quotient(vf sum, vf divisor, vf reciprocal, bool exact)
{
    const vf estimate = _mm256_mul_ps(sum, reciprocal);
    if (!exact)
        return estimate;
    const vf corrected = _mm256_fmadd_ps(_mm256_fnmadd_ps(estimate, divisor, sum), reciprocal, estimate);
    return v_select(v_ne(corrected, corrected, LANES), estimate, corrected, LANES);
}

LW_INLINE void store_vectors(const lw_windows *w, group g, int type, const vf *x)
{
    if (__builtin_constant_p(g.at_step) && g.at_step == LANES && g.vectors == 4)
        v_store_four(type, w->dst, g.at, x);
    else
        EACH_VECTOR v_store(type, w->dst, AT, x[j], g.vl);
}

LW_INLINE void finish_averages(const lw_windows *w, group g, int type, vf reciprocal, vf *x)
{
    if (w->divisors) {
        const float *divisors = w->divisors + g.along;
        EACH_VECTOR x[j] = quotient(x[j], v_load(LW_F32, divisors, j * g.along_step, g.vl),
                                    v_load(LW_F32, divisors + w->run, j * g.along_step, g.vl), w->exact);
    } else {
        EACH_VECTOR x[j] = quotient(x[j], _mm256_set1_ps(w->divisor), reciprocal, w->exact);
    }
    if (w->relu)
        EACH_VECTOR x[j] = v_at_least(x[j], 0, g.vl);
    if (w->dst_type == LW_F32) {
        store_vectors(w, g, LW_F32, x);
        return;
    }
    switch (type == LW_F32 ? w->dst_type : type) {
    case LW_F16: store_vectors(w, g, LW_F16, x); break;
    case LW_BF16: store_vectors(w, g, LW_BF16, x); break;
    case LW_I8: store_vectors(w, g, LW_I8, x); break;
    case LW_U8: store_vectors(w, g, LW_U8, x); break;
    case LW_I16: store_vectors(w, g, LW_I16, x); break;
    default: store_vectors(w, g, LW_U16, x);
    }
}

/* On Zen, conversions share their ports with additions, and leave the multipliers idle. */
LW_INLINE vf add_loaded(vf sum, vf x, int type)
{
    vf one = _mm256_set1_ps(1);
    __asm__("" : "+x"(one));
    return type == LW_F32 ? _mm256_add_ps(sum, x) : _mm256_fmadd_ps(x, one, sum);
}

/* A plain maximum may drop a NaN. */
enum combination { SUM, PLAIN_MAX, MAX_OR_NAN };

LW_INLINE vf combine(vf a, vf b, enum combination how)
{
    if (how == SUM)
        return _mm256_add_ps(a, b);
    return how == PLAIN_MAX ? _mm256_max_ps(b, a)
                            : _mm256_or_ps(_mm256_max_ps(b, a), _mm256_cmp_ps(a, b, _CMP_UNORD_Q));
}

LW_INLINE void finish(const lw_windows *w, group g, int type, enum combination how, vf reciprocal, vf *x)
{
    if (how == SUM) {
        finish_averages(w, g, type, reciprocal, x);
        return;
    }
    if (type == LW_F32 && w->relu)
        EACH_VECTOR x[j] = v_at_least(x[j], 0, g.vl);
    EACH_VECTOR v_store(type, w->dst, AT, x[j], g.vl);
}

LW_INLINE __m256i larger(__m256i a, __m256i b, int type)
{
    switch (type) {
    case LW_F32: return (__m256i)_mm256_max_ps((vf)b, (vf)a);
    case LW_I8: return _mm256_max_epi8(a, b);
    case LW_U8: return _mm256_max_epu8(a, b);
    case LW_U16: return _mm256_max_epu16(a, b);
    case LW_I32: return _mm256_max_epi32(a, b);
    default: return _mm256_max_epi16(a, b);
    }
}

/* Sliding windows are held as float32, but for the maxima of integers. */
LW_INLINE bool slides_as_bits(int type, enum combination how)
{
    return how != SUM && type != LW_F32;
}

LW_INLINE vf join(vf a, vf b, int type, enum combination how)
{
    if (how == SUM)
        return add_loaded(a, b, type);
    return slides_as_bits(type, how) ? (vf)larger((__m256i)a, (__m256i)b, type) : combine(a, b, how);
}

/* Joins the next `count` columns of a row to their reductions. */
LW_INLINE const char *take_columns(vf *reduced, size_t count, const char *src, ptrdiff_t pitch, int type,
                                   __m256i *unordered, enum combination how, bool is_first)
{
    vf previous = _mm256_setzero_ps();
    LW_UNROLL for (size_t c = 0; c < count; c++, src += pitch)
    {
        __asm__("" : "+r"(src)); /* or GCC keeps each column's offset, on the stack */
        vf x = v_load(slides_as_bits(type, how) ? LW_F32 : type, src, 0, LANES);
        if (how != SUM && type == LW_F32) {
            __asm__("" : "+x"(x)); /* or it loads this for each use */
            if (c + 1 == count)
                *unordered |= (__m256i)_mm256_cmp_ps(x, previous, _CMP_UNORD_Q);
            if (c)
                previous = _mm256_add_ps(previous, x);
            else
                previous = x;
        }
        reduced[c] = is_first ? x : join(reduced[c], x, type, how);
    }
    return src;
}

/* Four neighbouring windows cover three columns, those that all four share, and three more. */
LW_INLINE void take_row(vf *reduced, const char *src, ptrdiff_t pitch, size_t shared, int type, __m256i *unordered,
                        enum combination how, bool is_first)
{
    if (!shared) {
        take_columns(reduced, 6, src, pitch, type, unordered, how, is_first);
        return;
    }
    src = take_columns(reduced, 3, src, pitch, type, unordered, how, is_first);
    src = take_columns(reduced + 6, 1, src, pitch, type, unordered, how, is_first);
    for (size_t c = 1; c < shared; c++)
        src = take_columns(reduced + 6, 1, src, pitch, type, unordered, how, false);
    take_columns(reduced + 3, 3, src, pitch, type, unordered, how, is_first);
}

/* Four windows at stride 1, each column loaded once. `carried` is a sum's reciprocal, or collects signs of NaN. */
LW_INLINE void slide(const lw_windows *w, group g, int type, __m256i *carried, enum combination how, bool is_wide)
{
    const size_t shared = is_wide ? w->columns - 3 : 0;
    if (is_wide && !shared)
        __builtin_unreachable();
    vf r[7];
    take_row(r, g.src + w->taps[0], g.src_step, shared, type, carried, how, true);
    for (size_t t = shared + 3; t < w->tap_count; t += shared + 3)
        take_row(r, g.src + w->taps[t], g.src_step, shared, type, carried, how, false);
#define JOIN(a, b) join(a, b, type, how)
    const vf before = JOIN(r[1], is_wide ? JOIN(r[2], r[6]) : r[2]);
    const vf after = JOIN(is_wide ? JOIN(r[6], r[3]) : r[3], r[4]);
    vf x[] = {JOIN(r[0], before), JOIN(before, r[3]), JOIN(r[2], after), JOIN(after, r[5])};
    if (slides_as_bits(type, how))
        EACH_VECTOR store_32((char *)w->dst + (AT << lw_type_shift(type)), (__m256i)x[j]);
    else
        finish(w, g, type, how, (vf)*carried, x);
}

/* Eight windows from sixteen adjacent columns, split into even and odd ones after their rows are reduced. */
LW_INLINE vf reduce_pairs(const lw_windows *w, const char *src, int type, enum combination how, size_t columns)
{
    vf x[4];
#define PART(t) v_load(type, src + w->taps[t], (j % 2 * LANES) + (j / 2), LANES)
    LW_UNROLL for (size_t j = 0; j < 2 * (columns - 1); j++) x[j] = PART(0);
    LW_UNROLL for (size_t j = 0; j < 2 * (columns - 2);
                   j++) __asm__("" : "+x"(x[j])); /* or GCC loads them for each use */
    for (size_t t = columns; t < w->tap_count; t += columns)
        LW_UNROLL for (size_t j = 0; j < 2 * (columns - 1); j++) x[j] = combine(x[j], PART(t), how);
    vf result = combine(_mm256_shuffle_ps(x[0], x[1], 0x88), _mm256_shuffle_ps(x[0], x[1], 0xDD), how);
    if (columns == 3)
        result = combine(result, _mm256_shuffle_ps(x[2], x[3], 0xDD), how);
    return (vf)_mm256_permute4x64_pd((__m256d)result, 0xD8);
}

LW_INLINE void finish_pairs(const lw_windows *w, size_t r, size_t p, int type, enum combination how, size_t columns,
                            vf reciprocal)
{
    vf x = reduce_pairs(w, w->src + (2 * p << lw_type_shift(type)), type, how, columns);
    finish(w, (group){.at = (r * w->dst_row) + p, .vectors = 1, .vl = LANES}, type, how, reciprocal, &x);
}

LW_INLINE void sweep_pairs(lw_windows w, int type, enum combination how, size_t columns, size_t tap_count)
{
    const vf reciprocal = _mm256_set1_ps(1 / w.divisor);
    const size_t last = w.pixels - LANES;
    ptrdiff_t taps[4];
    if (tap_count) { /* a constant, so the taps can stay in registers */
        memcpy(taps, w.taps, tap_count * sizeof *taps);
        w.taps = taps;
        w.tap_count = tap_count;
    }
    w.divisors = NULL;
    for (size_t r = 0; r < w.rows; r++, w.src += w.src_row) {
        for (size_t p = 0; p < last; p += LANES)
            finish_pairs(&w, r, p, type, how, columns, reciprocal);
        finish_pairs(&w, r, last, type, how, columns, reciprocal);
    }
}

/* Two 2x2 windows of 3 or 4 channels. Loads one pixel apart line up both windows' columns in different lanes. */
LW_INLINE void reduce_two_squares(const lw_windows *w, const char *src, size_t at, size_t vl, int type,
                                  enum combination how, vf reciprocal, vf second)
{
    vf columns[3];
    LW_UNROLL for (size_t j = 0; j < 3; j++) columns[j] =
        combine(v_load(type, src + w->taps[0], j * w->run, vl), v_load(type, src + w->taps[2], j * w->run, vl), how);
    vf x = combine(columns[1], v_select(second, columns[2], columns[0], LANES), how);
    finish(w, (group){.at = at, .vectors = 1, .vl = vl}, type, how, reciprocal, &x);
}

/* Each whole vector spills into the pixel after its two, which the next one overwrites. */
LW_INLINE void sweep_squares(lw_windows w, int type, enum combination how)
{
    const vf reciprocal = _mm256_set1_ps(1 / w.divisor);
    const vf second = (vf)_mm256_cmpgt_epi32(_mm256_setr_epi32(1, 2, 3, 4, 5, 6, 7, 8), _mm256_set1_epi32((int)w.run));
    const ptrdiff_t taps[] = {w.taps[0], 0, w.taps[2]};
    w.taps = taps;
    w.divisors = NULL;
    for (size_t r = 0; r < w.rows; r++, w.src += w.src_row) {
        for (size_t p = 0; p + 3 <= w.pixels; p += 2)
            reduce_two_squares(&w, w.src + (p * w.src_pixel), (r * w.dst_row) + (p * w.run), LANES, type, how,
                               reciprocal, second);
    }
    for (size_t r = w.rows, p = w.pixels - 2; r--;) {
        w.src -= w.src_row;
        reduce_two_squares(&w, w.src + (p * w.src_pixel), (r * w.dst_row) + (p * w.run), 2 * w.run, type, how,
                           reciprocal, second);
    }
}

/* Eight windows side by side; one tree of shuffles then reduces each one's vector to a lane. */
LW_INLINE void sweep_contiguous(lw_windows w, int type, enum combination how)
{
    const vf reciprocal = _mm256_set1_ps(1 / w.divisor);
    const size_t n = w.tap_count;
    const __m256i lane = _mm256_setr_epi32(7, 6, 5, 4, 3, 2, 1, 0);
    const vf unseen = (vf)_mm256_cmpgt_epi32(_mm256_set1_epi32((int)(n % LANES)), lane); /* of the last vector */
    w.divisors = NULL;
    for (size_t next = 0; next < w.pixels; next += LANES) {
        const size_t p = lw_min(next, w.pixels - LANES);
        const char *src = w.src + ((ptrdiff_t)p * w.src_pixel) + w.taps[0];
        vf x[8];
        LW_UNROLL for (ptrdiff_t j = 0; j < 8; j++)
        {
            x[j] = v_load(type, src + (j * w.src_pixel), n - LANES, LANES);
            if (how == SUM)
                x[j] = v_select(unseen, x[j], _mm256_set1_ps(-0.0F), LANES);
        }
        for (size_t i = 0; i + LANES <= n; i += LANES)
            LW_UNROLL for (ptrdiff_t j = 0; j < 8; j++) x[j] =
                combine(x[j], v_load(type, src + (j * w.src_pixel), i, LANES), how);
        LW_UNROLL for (size_t count = 4; count > 1; count /= 2)
        {
            LW_UNROLL for (size_t j = 0; j < count; j++) x[j] =
                combine(_mm256_shuffle_ps(x[2 * j], x[(2 * j) + 1], 0x88),
                        _mm256_shuffle_ps(x[2 * j], x[(2 * j) + 1], 0xDD), how);
        }
        x[0] = combine(_mm256_permute2f128_ps(x[0], x[1], 0x20), _mm256_permute2f128_ps(x[0], x[1], 0x31), how);
        finish(&w, (group){.at = p, .vectors = 1, .vl = LANES}, type, how, reciprocal, x);
    }
}

/* The commonest of these loops, for float32 without an exact quotient, each in a function of its own. */
#define PLAIN_LOOP(name, ...)                                                                                          \
    static __attribute__((noinline)) void name(const lw_windows *windows)                                              \
    {                                                                                                                  \
        lw_windows w = *windows;                                                                                       \
        w.dst_type = LW_F32, w.exact = false;                                                                          \
        if (w.relu)                                                                                                    \
            w.relu = true, __VA_ARGS__;                                                                                \
        else                                                                                                           \
            w.relu = false, __VA_ARGS__;                                                                               \
    }

PLAIN_LOOP(average_squares, sweep_squares(w, LW_F32, SUM))
PLAIN_LOOP(average_2x2_pairs, sweep_pairs(w, LW_F32, SUM, 2, 4))
PLAIN_LOOP(max_2x2_pairs, sweep_pairs(w, LW_F32, MAX_OR_NAN, 2, 4))
PLAIN_LOOP(max_buffered_pairs, sweep_pairs(w, LW_F32, PLAIN_MAX, 3, 3))

/* Returns false, having done nothing, unless the windows are paired, square or contiguous and there is a vector of
 * them. */
LW_INLINE bool reduce_narrow_shape(const lw_windows *w, int type, enum combination how)
{
    if (w->pixels < LANES || w->dst_pixel != w->run)
        return false;
    const bool is_plain = type == LW_F32 && w->dst_type == LW_F32 && !w->exact;
    if (is_plain && w->shape == LW_SQUARE_WINDOWS && how == SUM)
        average_squares(w);
    else if (is_plain && w->shape == LW_PAIRED_WINDOWS && w->columns == 2 && w->tap_count == 4)
        (how == SUM ? average_2x2_pairs : max_2x2_pairs)(w);
    else if (is_plain && w->shape == LW_PAIRED_WINDOWS && w->tap_count == 3 && how == PLAIN_MAX)
        max_buffered_pairs(w);
    else if (w->shape == LW_SQUARE_WINDOWS && (how == SUM || type == LW_F32))
        sweep_squares(*w, type, how);
    else if (w->shape == LW_CONTIGUOUS_WINDOWS && w->rows == 1)
        sweep_contiguous(*w, type, how);
    else if (w->shape != LW_PAIRED_WINDOWS || (how != SUM && type != LW_F32 && type != LW_F16))
        return false;
    else if (w->columns == 2 && w->tap_count == 4)
        sweep_pairs(*w, type, how, 2, 4);
    else if (w->columns == 3 && w->tap_count == 3)
        sweep_pairs(*w, type, how, 3, 3);
    else if (w->columns == 2)
        sweep_pairs(*w, type, how, 2, 0);
    else
        sweep_pairs(*w, type, how, 3, 0);
    return true;
}

#define SLIDE(name, type, how, lanes, is_wide)                                                                         \
    LW_INLINE void name##_step(const lw_windows *w, group g, int source_type, __m256i *carried)                        \
    {                                                                                                                  \
        slide(w, g, source_type, carried, how, is_wide);                                                               \
    }                                                                                                                  \
    SWEEP(name, ACROSS, name##_step, type, lanes)

/* Defines `sweeper *name(const lw_windows *)`, which gives NULL unless the windows slide at stride 1. */
#define SLIDES(name, type, how, lanes)                                                                                 \
    SLIDE(name##_3, type, how, lanes, false)                                                                           \
    SLIDE(name##_wide, type, how, lanes, true)                                                                         \
    static sweeper *name(const lw_windows *w)                                                                          \
    {                                                                                                                  \
        if (w->shape != LW_SLIDING_WINDOWS || w->pixels < 4 || w->run < (lanes) ||                                     \
            w->src_pixel != w->taps[1] - w->taps[0])                                                                   \
            return NULL;                                                                                               \
        return w->columns == 3 ? name##_3_ACROSS : name##_wide_ACROSS;                                                 \
    }
