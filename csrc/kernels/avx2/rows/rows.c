/* The row kernels. Rows are often short, so their tails take masks rather than a call. */
#include "kernels/avx2/vector.h"

enum { TAKES_PAIRS = true };

#define v_lanes() ((size_t)LANES)
#define v_fma(a, b, c, vl) _mm256_fmadd_ps(a, b, c)
#define v_replace(mask, value, x, vl) v_select(mask, v_splat(value, vl), x, vl)
#define v_bits_left(x, count, vl) _mm256_castsi256_ps(_mm256_slli_epi32(_mm256_castps_si256(x), count))
#define v_first(fresh, old, vl) v_select(_mm256_castsi256_ps(first_lanes(vl)), fresh, old, vl)
#define v_positions(vl) _mm256_setr_ps(0, 1, 2, 3, 4, 5, 6, 7)

LW_INLINE __m256i first_lanes(size_t vl)
{
    return _mm256_cmpgt_epi32(_mm256_set1_epi32((int)vl), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}

/* QEMU reads the lanes that a mask leaves out, so a tail that ends near a page's end is loaded piece by piece. */
LW_INLINE vf load_floats(const float *p, size_t vl)
{
    const bool crosses_page = (uintptr_t)p % 4096 > 4096 - sizeof(vf);
    return vl == LANES || crosses_page ? v_load(LW_F32, p, 0, vl) : _mm256_maskload_ps(p, first_lanes(vl));
}

#define store_floats(p, x, vl) v_store(LW_F32, p, 0, x, vl) /* a masked store is slow on Zen */

/* Defines a function that joins all lanes. */
#define OVER_LANES(name, join)                                                                                         \
    LW_INLINE float name(vf x)                                                                                         \
    {                                                                                                                  \
        x = join(x, _mm256_permute2f128_ps(x, x, 1));                                                                  \
        x = join(x, _mm256_permute_ps(x, 0x4E));                                                                       \
        return _mm256_cvtss_f32(join(x, _mm256_permute_ps(x, 0xB1)));                                                  \
    }

OVER_LANES(v_total, _mm256_add_ps)
OVER_LANES(v_greatest, max_or_nan)
OVER_LANES(v_least, min_or_nan)

#define ROWS_TIER avx2
#include "kernels/shared/rows/slots.h"
