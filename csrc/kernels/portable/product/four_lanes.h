/* Those of vector.h's operations that products need, on the compiler's generic vectors of four floats, for a
 * baseline that has SSE2 or Neon. */
#pragma once
#include "kernels/kernels.h"

typedef float vf __attribute__((vector_size(16)));
typedef int32_t vm __attribute__((vector_size(16)));
typedef float unaligned_vf __attribute__((vector_size(16), aligned(4)));

enum { LANES = 4 };

#define v_splat(value, vl) four_of(value)
#define v_add(a, b, vl) ((a) + (b))
#define v_sub(a, b, vl) ((a) - (b))
#define v_mul(a, b, vl) ((a) * (b))
#define v_multiply_add(sum, a, b) ((sum) + ((a) * (b)))
#define v_at_least(x, low, vl) replaced_where((x) < four_of(low), x, low)
#define v_at_most(x, high, vl) replaced_where((x) > four_of(high), x, high)
#define v_clamp(x, epilogue, vl) v_at_most(v_at_least(x, (epilogue)->low, vl), (epilogue)->high, vl)
#define v_load(type, data, at, vl) load_floats((const float *)(data) + (at), vl)
#define v_store(type, data, at, x, vl) store_floats((float *)(data) + (at), x, vl)

LW_INLINE vf four_of(float value)
{
    return (vf){value, value, value, value};
}

LW_INLINE vf replaced_where(vm mask, vf x, float value)
{
    return (vf)((mask & (vm)four_of(value)) | (~mask & (vm)x));
}

LW_INLINE float v_total(vf x)
{
    return (x[0] + x[2]) + (x[1] + x[3]);
}

LW_INLINE vf load_floats(const float *p, size_t vl)
{
    if (vl == LANES)
        return *(const unaligned_vf *)p;
    return (vf){p[0], vl > 1 ? p[1] : 0, vl > 2 ? p[2] : 0, 0};
}

LW_INLINE void store_floats(float *p, vf x, size_t vl)
{
    if (vl == LANES)
        *(unaligned_vf *)p = x;
    else
        LW_EACH(i, LANES - 1) if (i < vl) p[i] = x[i];
}
