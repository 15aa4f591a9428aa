/* The sum or the maximum of one long run, such as a whole plane. */
#pragma once
#include "kernels/avx2/pool/shapes.h"
#include "kernels/avx2/pool/total.h"
#include "kernels/shared/x86/pool/max.h"

LW_INLINE double sum_of_bytes(const char *src, size_t n, int type)
{
    const __m256i bias = _mm256_set1_epi8(type == LW_I8 ? INT8_MIN : 0);
    __m256i sums = _mm256_sad_epu8(lw_load_partial_avx2(src + n - (n % 32), n % 32) ^ bias, NONE);
    _Pragma("GCC unroll 4") for (size_t at = 0; at + 32 <= n; at += 32) sums +=
        _mm256_sad_epu8(load_32(src + at) ^ bias, NONE);
    const size_t added = n - (n % 32) + 32;
    return (double)(sums[0] + sums[1] + sums[2] + sums[3] - (type == LW_I8 ? 128 * (int64_t)added : 0));
}

LW_INLINE double sum_of_run(const char *src, size_t n, int type)
{
    const int shift = lw_type_shift(type);
    if (!shift)
        return sum_of_bytes(src, n, type);
    __m256i halves[] = {NONE, NONE};
    size_t at = 0;
    for (; at + (8 * (size_t)LANES) <= n; at += 8 * (size_t)LANES)
        add_pixels(halves, src + (at << shift), 8, LANES << shift, LANES, type);
    for (; at + LANES <= n; at += LANES)
        add_pixels(halves, src + (at << shift), 1, 0, LANES, type);
    if (at < n)
        add_pixels(halves, src + (at << shift), 1, 0, n - at, type);
    const __m256d sums = (__m256d)halves[0] + (__m256d)halves[1];
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

LW_INLINE double careful_max_of_run(const char *src, size_t n, int type)
{
    vf best = v_load(type, src, n - LANES, LANES);
    for (size_t at = 0; at + LANES < n; at += LANES)
        best = combine(best, v_load(type, src, at, LANES), MAX_OR_NAN);
    best = combine(best, _mm256_permute2f128_ps(best, best, 1), MAX_OR_NAN);
    best = combine(best, _mm256_shuffle_ps(best, best, 0x4E), MAX_OR_NAN);
    return combine(best, _mm256_shuffle_ps(best, best, 0xB1), MAX_OR_NAN)[0];
}

LW_INLINE double max_of_run(const char *src, size_t n, int type)
{
    const int shift = lw_type_shift(type);
    const enum max_kind kind = type == LW_F32                      ? NOTING_NAN
                               : type == LW_F16 || type == LW_BF16 ? OF_HALVES
                                                                   : WITHOUT_NAN;
    const size_t lanes = 32 >> shift;
    const group g = {.src = src, .src_step = 32, .at_step = lanes, .vectors = 4, .vl = lanes};
    const ptrdiff_t last = (ptrdiff_t)(n << shift) - 128;
    __m256i carried = NONE;
    maxima m;
    take(&m, g, 0, type, kind, true, &carried);
    for (ptrdiff_t at = 128 - (ptrdiff_t)((uintptr_t)src % 32); at < last; at += 128)
        take(&m, g, at, type, kind, false, &carried);
    take(&m, g, last, type, kind, false, &carried);
    if (any(kind == OF_HALVES ? negative_nans(carried, type) : carried))
        return careful_max_of_run(src, n, type);
    for (size_t j = 1; j < 4; j++) {
        m.best[0] = larger(m.best[0], m.best[j], type);
        if (kind == OF_HALVES)
            m.lowest_bits[0] = _mm256_min_epu16(m.lowest_bits[0], m.lowest_bits[j]);
    }
    char best[32];
    put(&(lw_windows){.dst = best}, m, (group){.vectors = 1, .vl = lanes}, type, kind);
    return careful_max_of_run(best, lanes, type);
}
