/* The row kernels. */
#include "kernels/avx512/elements.h"
#include "kernels/avx512/rows/short_lines.h"

enum { TAKES_PAIRS = true };

#define took_lines lw_took_short_lines_avx512
#define v_prefetch prefetch_line
#define v_lanes() ((size_t)LANES)
#define v_fma(a, b, c, vl) _mm512_fmadd_ps(a, b, c)
#define v_replace(mask, value, x, vl) v_select(mask, v_splat(value, vl), x, vl)
#define v_bits_left(x, count, vl) _mm512_castsi512_ps(_mm512_slli_epi32(_mm512_castps_si512(x), count))
#define v_first(fresh, old, vl) v_select(first_lanes(vl), fresh, old, vl)
#define v_positions(vl) _mm512_setr_ps(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15)
#define v_total(x) _mm512_reduce_add_ps(x)
#define v_greatest(x) (has_nan(x) ? NAN : _mm512_reduce_max_ps(x))
#define v_least(x) (has_nan(x) ? NAN : _mm512_reduce_min_ps(x))

LW_INLINE bool has_nan(vf x)
{
    return _mm512_cmp_ps_mask(x, x, _CMP_UNORD_Q) != 0;
}

#define ROWS_TIER avx512
#include "kernels/shared/rows/slots.h"
