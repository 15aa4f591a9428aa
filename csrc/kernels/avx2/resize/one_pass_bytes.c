/* lw_channels of bytes, on the high halves of 16-bit products. A lane is 256 times its odd byte plus its even one, so
 * taking away the even bytes' sum leaves the odd ones', and nothing is widened or packed. */
#include "kernels/avx2/bytes.h"

enum { BITS = 7, BLOCK = 32 };

LW_INLINE __m256i interpolate(const char *const *sources, const __m256i *weights, size_t at, int type)
{
    const __m256i bias = _mm256_set1_epi8(type == LW_I8 ? INT8_MIN : 0);
    __m256i even = _mm256_set1_epi16((1 << (BITS - 1)) + 2); /* rounds, and makes up for what the products drop */
    __m256i both = even;
    LW_UNROLL for (size_t k = 0; k < 4; k++)
    {
        __m256i x = _mm256_xor_si256(load_32(sources[k] + at), bias);
        HOLD(x);
        even = _mm256_add_epi16(even, _mm256_mulhi_epu16(_mm256_slli_epi16(x, 8), weights[k]));
        both = _mm256_add_epi16(both, _mm256_mulhi_epu16(x, weights[k]));
    }
    const __m256i odd = _mm256_sub_epi16(both, _mm256_srli_epi16(even, 8));
    const __m256i high = _mm256_and_si256(_mm256_slli_epi16(odd, 8 - BITS), _mm256_set1_epi16(-256));
    return _mm256_xor_si256(_mm256_or_si256(high, _mm256_srli_epi16(even, BITS)), bias);
}

/* A missing row or column repeats the other, with the weight 0. */
LW_INLINE void blend_row(const lw_channels *b, size_t r, int type)
{
    const size_t n = b->n;
    const float upper = b->row_weights[r][0] * (1 << (8 + BITS));
    const float lower = b->source_rows == 2 ? b->row_weights[r][1] * (1 << (8 + BITS)) : 0;
    const __m256 vertical = _mm256_setr_ps(upper, upper, lower, lower, upper, upper, lower, lower);
    const char *rows[] = {b->src[0], b->src[b->source_rows - 1]};
    const lw_taps taps = b->taps;
    char *dst = b->dst[r];
    for (size_t j = 0, pixels = b->pixels; j < pixels; j++, dst += n) {
        const int32_t first = taps.starts[j];
        const int32_t last = taps.starts[j + 1] - 1;
        const float *column_weights = taps.weights;
        const __m256 horizontal = _mm256_blend_ps(_mm256_broadcast_ss(column_weights + first),
                                                  _mm256_set1_ps(last > first ? column_weights[last] : 0), 0xAA);
        const __m256i products = _mm256_cvtps_epi32(_mm256_mul_ps(horizontal, vertical));
        const char *sources[4];
        __m256i weights[4];
        LW_UNROLL for (int k = 0; k < 4; k++)
        {
            sources[k] = rows[k / 2] + (taps.indices[k % 2 ? last : first] * n);
            weights[k] = _mm256_shuffle_epi8(products, _mm256_set1_epi16((int16_t)(0x0100 + (0x0404 * k))));
        }
        for (size_t at = 0; at + BLOCK < n; at += BLOCK)
            store_32(dst + at, interpolate(sources, weights, at, type));
        store_32(dst + n - BLOCK, interpolate(sources, weights, n - BLOCK, type));
    }
}

LW_INLINE void blend_rows(const lw_channels *b, int type)
{
    for (size_t r = 0; r < b->rows; r++)
        blend_row(b, r, type);
}

LW_KERNEL(lw_channels_i8_avx2, lw_channels, blend_rows(arguments, LW_I8))
LW_KERNEL(lw_channels_u8_avx2, lw_channels, blend_rows(arguments, LW_U8))

void lw_install_resize_bytes_avx2(lw_kernels *kernels)
{
    kernels->resize.channels[LW_I8] = lw_channels_i8_avx2;
    kernels->resize.channels[LW_U8] = lw_channels_u8_avx2;
}
