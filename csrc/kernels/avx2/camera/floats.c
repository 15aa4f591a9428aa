/* The camera's arithmetic. */
#include "kernels/avx2/camera/lanes.h"

#define v_block(n) ((size_t)LANES)
#define v_greater(a, b, vl) _mm256_max_ps(a, b)
#define v_has_nan(x, vl) _mm256_movemask_ps(v_ne(x, x, vl))
#define load_floats(p, vl) v_load(LW_F32, p, 0, vl)
#define store_floats(p, x, vl) v_store(LW_F32, p, 0, x, vl)
#define v_max_of_numbers(x, low, vl) _mm256_max_ps(x, low)
#define v_within(x, low, high, vl) v_at_most(v_at_least(x, low, vl), high, vl)
#define v_beats(x, best, vl) _mm256_and_ps(_mm256_cmp_ps(x, best, _CMP_NLE_UQ), v_eq(best, best, vl))
#define v_replace(mask, value, x, vl) v_select(mask, v_splat(value, vl), x, vl)

#define CAMERA_TIER avx2
#include "kernels/shared/camera/floats.h"
