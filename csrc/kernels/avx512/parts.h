/* The v_ operations for long chains of dependent instructions, which the CPU cannot overlap by itself. A `vf` is up to
 * four vectors, and every operation is issued for all of them in turn. `vl` counts those, and is always a constant. */
#pragma once
#include "kernels/kernels.h"

#include <immintrin.h>

enum { PARTS = 4, LANES = 16 };

typedef struct {
    __m512 part[PARTS];
} vf;
typedef struct {
    __mmask16 part[PARTS];
} vm;

/* `expression` of one part each of `first`, `second` and `third`, which it knows as a, b and c. */
#define ACROSS(Result, name, First, expression)                                                                        \
    LW_INLINE Result name(First first, vf second, vf third, size_t vl)                                                 \
    {                                                                                                                  \
        Result result = {0};                                                                                           \
        LW_EACH(j, vl)                                                                                                 \
        {                                                                                                              \
            const __auto_type a = first.part[j];                                                                       \
            __attribute__((unused)) const __m512 b = second.part[j], c = third.part[j];                                \
            result.part[j] = (expression);                                                                             \
        }                                                                                                              \
        return result;                                                                                                 \
    }
#define ARITHMETIC(name, expression) ACROSS(vf, name, vf, expression)
#define COMPARISON(name, predicate) ACROSS(vm, name, vf, _mm512_cmp_ps_mask(a, b, predicate))
#define MASKED(name, expression) ACROSS(vf, name, vm, expression)
#define AS_INTEGER _mm512_castps_si512
#define AS_FLOAT _mm512_castsi512_ps

ARITHMETIC(add, _mm512_add_ps(a, b))
ARITHMETIC(subtract, _mm512_sub_ps(a, b))
ARITHMETIC(multiply, _mm512_mul_ps(a, b))
ARITHMETIC(divide, _mm512_div_ps(a, b))
ARITHMETIC(v_fused, _mm512_fmadd_ps(a, b, c))
ARITHMETIC(square_root, _mm512_sqrt_ps(a))
ARITHMETIC(absolute, _mm512_abs_ps(a))
ARITHMETIC(with_sign, _mm512_or_ps(a, _mm512_and_ps(_mm512_set1_ps(-0.0F), b)))
ARITHMETIC(at_least, _mm512_max_ps(b, a))
ARITHMETIC(at_most, _mm512_min_ps(b, a))
ARITHMETIC(bits_subtract, AS_FLOAT(_mm512_sub_epi32(AS_INTEGER(a), AS_INTEGER(b))))
ARITHMETIC(bits_as_integer, _mm512_cvtepi32_ps(AS_INTEGER(a)))
ARITHMETIC(negative_within, _mm512_range_ps(a, b, 14)) /* the lesser magnitude, with its sign set */
ARITHMETIC(past_quarter, _mm512_reduce_ps(a, (2 << 4) | _MM_FROUND_NO_EXC))
COMPARISON(equal, _CMP_EQ_OQ)
COMPARISON(less, _CMP_LT_OQ)
COMPARISON(less_or_equal, _CMP_LE_OQ)
MASKED(v_select, _mm512_mask_blend_ps(a, c, b))
MASKED(v_mul_where, _mm512_mask_mul_ps(b, a, b, c))
MASKED(v_sub_where, _mm512_mask_sub_ps(b, a, b, c))

LW_INLINE vf splat(float value)
{
    vf x;
    LW_EACH(j, PARTS) x.part[j] = _mm512_set1_ps(value);
    return x;
}

LW_INLINE vf shifted(vf x, unsigned left, unsigned right, size_t vl)
{
    LW_EACH(j, vl)
    {
        const __m512i bits = AS_INTEGER(x.part[j]);
        x.part[j] = AS_FLOAT(left ? _mm512_slli_epi32(bits, left) : _mm512_srai_epi32(bits, right));
    }
    return x;
}

LW_INLINE vf look_up(const float *table, vf index, size_t vl)
{
    const __m512 low = _mm512_loadu_ps(table), high = _mm512_loadu_ps(table + LANES);
    LW_EACH(j, vl) index.part[j] = _mm512_permutex2var_ps(low, AS_INTEGER(index.part[j]), high);
    return index;
}

#define NONE splat(0)
#define v_splat(value, vl) splat(value)
#define v_scalar splat
#define v_add(a, b, vl) add(a, b, NONE, vl)
#define v_sub(a, b, vl) subtract(a, b, NONE, vl)
#define v_rsub(a, b, vl) subtract(b, a, NONE, vl)
#define v_mul(a, b, vl) multiply(a, b, NONE, vl)
#define v_div(a, b, vl) divide(a, b, NONE, vl)
#define v_rdiv(a, b, vl) divide(b, a, NONE, vl)
#define v_quotient v_div /* the divider works beside the multipliers, which a refined reciprocal would burden */
#define v_fma v_fused
#define v_sqrt(x, vl) square_root(x, NONE, NONE, vl)
#define v_abs(x, vl) absolute(x, NONE, NONE, vl)
#define v_with_sign(magnitude, x, vl) with_sign(magnitude, x, NONE, vl)
#define v_at_least(x, low, vl) at_least(x, splat(low), NONE, vl)
#define v_at_most(x, high, vl) at_most(x, splat(high), NONE, vl)
#define v_max_of_numbers v_at_least
#define v_min_of_numbers v_at_most
#define v_eq(a, b, vl) equal(a, b, NONE, vl)
#define v_lt(a, b, vl) less(a, b, NONE, vl)
#define v_gt(a, b, vl) less(b, a, NONE, vl)
#define v_le(a, b, vl) less_or_equal(a, b, NONE, vl)
#define v_replace(mask, value, x, vl) v_select(mask, splat(value), x, vl)
#define v_bits_sub(a, b, vl) bits_subtract(a, b, NONE, vl)
#define v_bits_left(x, count, vl) shifted(x, count, 0, vl)
#define v_bits_right(x, count, vl) shifted(x, 0, count, vl)
#define v_bits_as_integer(x, vl) bits_as_integer(x, NONE, NONE, vl)
#define v_look_up look_up
#define v_negative_within(x, limit, vl) negative_within(x, splat(limit), NONE, vl)
#define v_past_quarter(x, vl) past_quarter(x, NONE, NONE, vl)
