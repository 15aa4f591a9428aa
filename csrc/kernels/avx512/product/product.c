/* Products in tiles of 6 x 4 vectors: with four of weights and one of a value, that is 29 of the 32 registers. */
#include "kernels/avx512/vector.h"

enum { TILE_VECTORS = 4, HAS_MASKS = true, BLOCK_BYTES = 512 << 10 };
#define SLIDING_VECTORS 2

#define v_sub(a, b, vl) _mm512_sub_ps(a, b)
#define v_mul(a, b, vl) _mm512_mul_ps(a, b)
#define v_multiply_add(sum, a, b) _mm512_fmadd_ps(a, b, sum)
#define v_total(x) _mm512_reduce_add_ps(x)

#define PRODUCT_TIER avx512
#include "kernels/shared/product/slots.h"
