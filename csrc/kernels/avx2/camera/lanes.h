/* What the camera's kernels on floats share. */
#pragma once
#include "kernels/avx2/vector.h"

/* Whole vectors, and then the rest, so that the loop has no branch for it. */
#define EACH_VECTOR(i, vl, n, ...)                                                                                     \
    {                                                                                                                  \
        size_t i = 0;                                                                                                  \
        for (const size_t vl = LANES; i + vl <= (n); i += vl) {                                                        \
            __VA_ARGS__;                                                                                               \
        }                                                                                                              \
        if (i < (n)) {                                                                                                 \
            const size_t vl = ((n) - i) % LANES;                                                                       \
            __VA_ARGS__;                                                                                               \
        }                                                                                                              \
    }

enum { QUAD = 4 };

/* Vector q holds the four floats at places q and q + 4. */
LW_INLINE void load_quads(vf *quads, const char *const *places, ptrdiff_t offset)
{
    LW_EACH(q, QUAD) quads[q] = _mm256_castsi256_ps(load_halves(places[q] + offset, places[q + QUAD] + offset));
}

LW_INLINE void transpose_quads(vf *x)
{
    const vf low_01 = _mm256_unpacklo_ps(x[0], x[1]);
    const vf low_23 = _mm256_unpacklo_ps(x[2], x[3]);
    const vf high_01 = _mm256_unpackhi_ps(x[0], x[1]);
    const vf high_23 = _mm256_unpackhi_ps(x[2], x[3]);
    x[0] = _mm256_shuffle_ps(low_01, low_23, 0x44);
    x[1] = _mm256_shuffle_ps(low_01, low_23, 0xEE);
    x[2] = _mm256_shuffle_ps(high_01, high_23, 0x44);
    x[3] = _mm256_shuffle_ps(high_01, high_23, 0xEE);
}

/* The lane may be in the result, which is far from the caches. A masked store is slow on Zen, but only ends a row. */
LW_INLINE void store_lane(float *dst, size_t i, vf x, size_t n)
{
    prefetch(dst + i, 1);
    if (__builtin_expect(i + LANES <= n, 1))
        _mm256_storeu_ps(dst + i, x);
    else
        _mm256_maskstore_ps(
            dst + i, _mm256_cmpgt_epi32(_mm256_set1_epi32((int)(n - i)), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7)), x);
}

LW_INLINE vf scaled(const lw_lanes *lanes, size_t lane, vf x)
{
    return _mm256_fmadd_ps(x, _mm256_set1_ps(lanes->scales[lane]), _mm256_set1_ps(lanes->biases[lane]));
}
