/* Paired, square and contiguous windows (see lw_window_shape), in float32 whatever the type. */
#pragma once
#include "kernels/avx2/pool/sweep.h"

/* Eight windows from sixteen adjacent columns, split into even and odd ones after their rows are reduced. */
LW_INLINE vf reduce_pairs(const lw_windows *w, const char *src, int type, enum combination how, size_t columns)
{
    vf x[4];
#define PART(t) v_load(type, src + w->taps[t], (j % 2 * LANES) + (j / 2), LANES)
    LW_UNROLL for (size_t j = 0; j < 2 * (columns - 1); j++) x[j] = PART(0);
    LW_UNROLL for (size_t j = 0; j < 2 * (columns - 2); j++) HOLD(x[j]);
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

/* Two 2x2 windows of `channels` channels, 3 or 4, from two vectors of each row. */
LW_INLINE void reduce_two_squares(const lw_windows *w, const char *src, size_t at, size_t vl, int type,
                                  enum combination how, vf reciprocal)
{
    vf halves[2];
    LW_UNROLL for (size_t j = 0; j < 2; j++) halves[j] =
        combine(v_load(type, src + w->taps[0], j * ((4 * w->run) - LANES), LANES),
                v_load(type, src + w->taps[2], j * ((4 * w->run) - LANES), LANES), how);
    vf x;
    if (w->run == 4) {
        x = combine(_mm256_blend_ps(halves[0], halves[1], 0xF0), _mm256_permute2f128_ps(halves[0], halves[1], 0x21),
                    how);
    } else {
        /* The outer pixels are at the two ends, and the inner ones in the middle lanes but for one element. */
        const vf outer = _mm256_blend_ps(halves[0], halves[1], 0xE0);
        const vf inner = _mm256_blend_ps(halves[0], halves[1], 0x17);
        x = combine(_mm256_permutevar8x32_ps(outer, _mm256_setr_epi32(0, 1, 2, 5, 6, 7, 7, 7)),
                    _mm256_permutevar8x32_ps(inner, _mm256_setr_epi32(3, 0, 1, 6, 7, 4, 4, 4)), how);
    }
    finish(w, (group){.at = at, .vectors = 1, .vl = vl}, type, how, reciprocal, &x);
}

/* Each whole vector of three channels spills into the pixel after its two, which the next one overwrites. */
LW_INLINE void sweep_squares_of(lw_windows w, int type, enum combination how, size_t channels)
{
    const vf reciprocal = _mm256_set1_ps(1 / w.divisor);
    const ptrdiff_t taps[] = {w.taps[0], 0, w.taps[2]};
    const size_t pixel = 2 * channels << lw_type_shift(type);
    w.taps = taps;
    w.divisors = NULL;
    w.run = channels;
    for (size_t r = 0; r < w.rows; r++, w.src += w.src_row) {
        for (size_t p = 0; p + 3 <= w.pixels; p += 2)
            reduce_two_squares(&w, w.src + (p * pixel), (r * w.dst_row) + (p * channels), LANES, type, how, reciprocal);
    }
    for (size_t r = w.rows, p = w.pixels - 2; r--;) {
        w.src -= w.src_row;
        reduce_two_squares(&w, w.src + (p * pixel), (r * w.dst_row) + (p * channels), 2 * channels, type, how,
                           reciprocal);
    }
}

LW_INLINE void sweep_squares(lw_windows w, int type, enum combination how)
{
    if (w.run == 3)
        sweep_squares_of(w, type, how, 3);
    else
        sweep_squares_of(w, type, how, 4);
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

/* The commonest of these loops, for float32 without an exact quotient, each in a function of its own, with a
 * copy for each kind of clamp. */
#define PLAIN_LOOP(name, ...)                                                                                          \
    static __attribute__((noinline)) void name(const lw_windows *windows)                                              \
    {                                                                                                                  \
        lw_windows w = *windows;                                                                                       \
        w.dst_type = LW_F32, w.exact = false;                                                                          \
        if (lw_clamps_above(&w.epilogue))                                                                              \
            w.epilogue.clamps = true, __VA_ARGS__;                                                                     \
        else if (w.epilogue.clamps)                                                                                    \
            w.epilogue.high = __builtin_inff(), __VA_ARGS__;                                                           \
        else                                                                                                           \
            w.epilogue.clamps = false, __VA_ARGS__;                                                                    \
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
