/* Products in tiles of 6 x 2 vectors: with two of weights and one of a value, that is 15 of the 16 registers. */
#include "kernels/avx2/vector.h"

enum { TILE_VECTORS = 2, HAS_MASKS = false, BLOCK_BYTES = 192 << 10 };
#define SLIDING_VECTORS 1

#define v_multiply_add(sum, a, b) _mm256_fmadd_ps(a, b, sum)

LW_INLINE float v_total(vf x)
{
    const __m128 four = _mm_add_ps(_mm256_castps256_ps128(x), _mm256_extractf128_ps(x, 1));
    const __m128 two = _mm_add_ps(four, _mm_movehl_ps(four, four));
    return _mm_cvtss_f32(_mm_add_ss(two, _mm_movehdup_ps(two)));
}

#define PRODUCT_TIER avx2
#include "kernels/shared/product/slots.h"
