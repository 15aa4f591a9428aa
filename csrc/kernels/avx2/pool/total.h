/* Sums of very large windows, in 64 bits. */
#pragma once
#include "kernels/avx2/pool/sweep.h"

/* Adds 1 or 8 pixels of one vector to its two halves of 64-bit totals. */
LW_INLINE void add_pixels(__m256i *halves, const char *src, size_t pixels, ptrdiff_t step, size_t vl, int type)
{
    if (type == LW_I32) {
        LW_UNROLL for (size_t p = 0; p < pixels; p++)
        {
            const __m256i x = load_bytes(src + ((ptrdiff_t)p * step), vl * 4);
            halves[0] += _mm256_cvtepi32_epi64(_mm256_castsi256_si128(x));
            halves[1] += _mm256_cvtepi32_epi64(_mm256_extracti128_si256(x, 1));
        }
        return;
    }
    vf x[8];
    LW_UNROLL for (size_t p = 0; p < pixels; p++) x[p] = v_load(type, src + ((ptrdiff_t)p * step), 0, vl);
    LW_UNROLL for (size_t half = pixels / 2; half; half /= 2)
    {
        LW_UNROLL for (size_t p = 0; p < half; p++) x[p] = add_loaded(x[p], x[half + p], type);
    }
    halves[0] = (__m256i)((__m256d)halves[0] + _mm256_cvtps_pd(_mm256_castps256_ps128(x[0])));
    halves[1] = (__m256i)((__m256d)halves[1] + _mm256_cvtps_pd(_mm256_extractf128_ps(x[0], 1)));
}

/* A strip of `vectors` vectors through all the pixels, with its totals in registers. */
LW_INLINE void add_strip(int64_t *totals, const char *src, size_t pixels, ptrdiff_t step, size_t vectors, size_t vl,
                         int type)
{
    const size_t bytes = (size_t)LANES << lw_type_shift(type);
    __m256i halves[8];
    int64_t partial[LANES] = {0};
    if (vl < LANES)
        memcpy(partial, totals, vl * 8);
    int64_t *whole = vl < LANES ? partial : totals;
    LW_UNROLL for (size_t j = 0; j < 2 * vectors; j++) halves[j] = load_32(whole + (4 * j));
    for (; pixels >= 8; pixels -= 8, src += 8 * step) {
        if (type == LW_F32 && vectors == 4) /* strips in turn are not an order that prefetchers follow */
            LW_EACH(p, 8) LW_EACH(line, 2) prefetch_line(src + (64 * line), (ptrdiff_t)(p + 16) * step);
        LW_UNROLL for (size_t j = 0; j < vectors; j++)
            add_pixels(halves + (2 * j), src + (j * bytes), 8, step, vl, type);
    }
    for (; pixels; pixels--, src += step)
        LW_UNROLL for (size_t j = 0; j < vectors; j++)
            add_pixels(halves + (2 * j), src + (j * bytes), 1, step, vl, type);
    LW_UNROLL for (size_t j = 0; j < 2 * vectors; j++) store_32(whole + (4 * j), halves[j]);
    if (vl < LANES)
        memcpy(totals, partial, vl * 8);
}

/* Up to 256 pixels of 32 bytes. Whole 16-bit lanes wrap, but taking away the high bytes' sum leaves the low bytes'. */
LW_INLINE void add_byte_strip(double *totals, const char *src, size_t pixels, ptrdiff_t step, int type)
{
    __m256i pairs = NONE;
    __m256i odd = NONE;
    _Pragma("GCC unroll 4") for (size_t p = 0; p < pixels; p++, src += step)
    {
        const __m256i x = _mm256_xor_si256(load_32(src), _mm256_set1_epi8(type == LW_I8 ? INT8_MIN : 0));
        pairs = _mm256_add_epi16(pairs, x);
        odd = _mm256_add_epi16(odd, _mm256_srli_epi16(x, 8));
    }
    const __m256i even = _mm256_sub_epi16(pairs, _mm256_slli_epi16(odd, 8));
    const __m256i bias = _mm256_set1_epi32(type == LW_I8 ? 128 * (int)pixels : 0);
    LW_UNROLL for (size_t j = 0; j < 4; j++)
    {
        const __m256i zipped = j / 2 ? _mm256_unpackhi_epi16(even, odd) : _mm256_unpacklo_epi16(even, odd);
        const __m256i sums =
            _mm256_sub_epi32(j % 2 ? _mm256_unpackhi_epi16(zipped, NONE) : _mm256_unpacklo_epi16(zipped, NONE), bias);
        double *low = totals + (4 * j);
        _mm256_storeu_pd(low, _mm256_loadu_pd(low) + _mm256_cvtepi32_pd(_mm256_castsi256_si128(sums)));
        _mm256_storeu_pd(low + 16, _mm256_loadu_pd(low + 16) + _mm256_cvtepi32_pd(_mm256_extracti128_si256(sums, 1)));
    }
}

LW_INLINE void add_to_totals(void *totals, const char *src, size_t pixels, ptrdiff_t step, size_t run, int type)
{
    const int shift = lw_type_shift(type);
    /* Few enough pixels at a time that the next strip finds their cache lines in place. */
    const size_t most = run << shift <= 128 ? 256 : shift ? 16 : 64;
    for (size_t count; pixels; pixels -= count, src += (ptrdiff_t)count * step) {
        count = lw_min(pixels, most);
        size_t at = 0;
        for (; at + 32 <= run; at += 32) {
            if (shift)
                add_strip((int64_t *)totals + at, src + (at << shift), count, step, 4, LANES, type);
            else
                add_byte_strip((double *)totals + at, src + at, count, step, type);
        }
        for (; at + LANES <= run; at += LANES)
            add_strip((int64_t *)totals + at, src + (at << shift), count, step, 1, LANES, type);
        if (at < run)
            add_strip((int64_t *)totals + at, src + (at << shift), count, step, 1, run - at, type);
    }
}
