/* The float32 operations that arithmetic is written over, here on one lane. Each tier's vector.h has these names. */
#pragma once
#include "kernels/portable/elements.h"

typedef float vf;
typedef bool vm;

/* The lane count `vl` matters only to RVV, and to loads and stores. */
#define v_splat(value, vl) ((float)(value))
/* A number as the last operand of arithmetic or a comparison, which RVV takes without a splat. */
#define v_scalar(value) ((float)(value))
#define v_add(a, b, vl) ((a) + (b))
#define v_sub(a, b, vl) ((a) - (b))
#define v_mul(a, b, vl) ((a) * (b))
#define v_div(a, b, vl) ((a) / (b))
/* b - a and b / a, where b is a v_scalar. */
#define v_rsub(a, b, vl) v_sub(b, a, vl)
#define v_rdiv(a, b, vl) v_div(b, a, vl)
#define v_abs(x, vl) fabsf(x)
#define v_sqrt(x, vl) sqrtf(x)
#define v_round(x, vl) round_even(x)
#define v_eq(a, b, vl) ((a) == (b))
#define v_ne(a, b, vl) ((a) != (b))
#define v_lt(a, b, vl) ((a) < (b))
#define v_le(a, b, vl) ((a) <= (b))
#define v_gt(a, b, vl) v_lt(b, a, vl)
#define v_ge(a, b, vl) v_le(b, a, vl)
#define v_select(mask, yes, no, vl) ((mask) ? (yes) : (no))
#define v_one_where(mask, vl) ((float)(mask))
#define v_mul_where(mask, x, b, vl) ((mask) ? (x) * (b) : (x))
/* x + scale * b, for a scalar scale. */
#define v_add_scaled(x, scale, b, vl) ((x) + ((scale) * (b)))
/* Clamps by a scalar that is not NaN; NaN in x stays. */
#define v_at_least(x, low, vl) ((x) < (low) ? (low) : (x))
#define v_at_most(x, high, vl) ((x) > (high) ? (high) : (x))
/* To the bounds of an lw_epilogue that clamps. */
#define v_clamp(x, epilogue, vl) v_at_most(v_at_least(x, (epilogue)->low, vl), (epilogue)->high, vl)
#define v_max_or_nan(x, b, vl) max_or_nan(x, b)
#define v_min_or_nan(x, b, vl) min_or_nan(x, b)

LW_INLINE float max_or_nan(float x, float b)
{
    return x < b || isnan(b) ? b : x;
}
LW_INLINE float min_or_nan(float x, float b)
{
    return x > b || isnan(b) ? b : x;
}
