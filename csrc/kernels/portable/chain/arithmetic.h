/* The operations that activations need beyond vector.h, here on one lane. */
#pragma once
#include "kernels/portable/vector.h"

/* a * b + c, where b may be a v_scalar. v_fused rounds only the sum; v_fma may round the product too. */
#ifdef FP_FAST_FMAF
#define v_fused(a, b, c, vl) fmaf(a, b, c)
#define v_fma v_fused
#else
#define v_fused(a, b, c, vl) ((float)(((double)(a) * (b)) + (c)))
#define v_fma(a, b, c, vl) (((a) * (b)) + (c))
#endif
/* a / b within an ulp, for a finite a >= 0 and 1 <= b < 2^126. */
#define v_quotient v_div
/* Clamps by a scalar; NaN in x may stay or go. */
#define v_max_of_numbers v_at_least
#define v_min_of_numbers v_at_most
/* `magnitude` has no sign of its own. */
#define v_with_sign(magnitude, x, vl) copysignf(magnitude, x)
#define v_replace(mask, value, x, vl) ((mask) ? (float)(value) : (x))
#define v_sub_where(mask, x, b, vl) ((x) - ((mask) ? (b) : 0))
/* These treat a float's bits as an int32. */
#define v_bits_sub(a, b, vl) float_of(bits_of(a) - bits_of(b))
#define v_bits_left(x, count, vl) float_of(bits_of(x) << (count))
#define v_bits_right(x, count, vl) float_of((uint32_t)((int32_t)bits_of(x) >> (count)))
#define v_bits_as_integer(x, vl) ((float)(int32_t)bits_of(x))
