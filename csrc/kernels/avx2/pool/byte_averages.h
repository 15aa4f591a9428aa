/* Averages of windows of bytes. */
#pragma once
#include "kernels/avx2/pool/shapes.h"

/* Bytes add up in 16-bit lanes, which hold 256 of them. */
LW_INLINE void average_bytes(const lw_windows *w, group g, int type, __m256i *carried)
{
    __m256i sums[4];
    EACH_VECTOR sums[j] = _mm256_setzero_si256();
    for (size_t t = 0; t < w->tap_count; t++) {
        EACH_VECTOR
        {
            const __m128i x = load_16(SOURCE(t));
            sums[j] = _mm256_add_epi16(sums[j], type == LW_I8 ? _mm256_cvtepi8_epi16(x) : _mm256_cvtepu8_epi16(x));
        }
    }
    const bool adjacent = __builtin_constant_p(g.at_step) && g.at_step == 16;
    LW_UNROLL for (size_t half = 0; half < 2; half++)
    {
        vf x[4];
        EACH_VECTOR
        {
            const __m256i pair = sums[adjacent ? (2 * half) + (j / 2) : j];
            const __m128i part =
                (adjacent ? j % 2 : half) ? _mm256_extracti128_si256(pair, 1) : _mm256_castsi256_si128(pair);
            x[j] = _mm256_cvtepi32_ps(type == LW_I8 ? _mm256_cvtepi16_epi32(part) : _mm256_cvtepu16_epi32(part));
        }
        const size_t skip = half * (adjacent ? 4 * LANES : LANES);
        finish_averages(w,
                        (group){.at = g.at + skip,
                                .at_step = adjacent ? LANES : g.at_step,
                                .along = g.along + skip,
                                .along_step = adjacent ? LANES : 0,
                                .vectors = g.vectors,
                                .vl = LANES},
                        type, (vf)*carried, x);
    }
}

SWEEP(average_i8_bytes, ALONG, average_bytes, LW_I8, 16)
SWEEP(average_u8_bytes, ALONG, average_bytes, LW_U8, 16)
SWEEP(average_i8_bytes, ACROSS, average_bytes, LW_I8, 16)
SWEEP(average_u8_bytes, ACROSS, average_bytes, LW_U8, 16)

/* NULL unless the windows fill these loops' vectors. */
LW_INLINE sweeper *byte_averages(const lw_windows *w, int type)
{
    if (w->run >= 64 && (w->run % 64 == 0 || w->run > 256 || w->pixels < 4))
        return type == LW_I8 ? average_i8_bytes_ALONG : average_u8_bytes_ALONG;
    if (w->run >= 16 && w->pixels >= 4)
        return type == LW_I8 ? average_i8_bytes_ACROSS : average_u8_bytes_ACROSS;
    return NULL;
}
