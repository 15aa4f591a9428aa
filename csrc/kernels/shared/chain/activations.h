/* The activations, for inclusion in each tier's activations.c; docs/activations.md has their methods and bounds.
 * No function branches on its data, so a lane's result depends on that lane alone.
 * Beyond its vector.h, the tier defines the operations listed in portable/chain/arithmetic.h, and
 *   EACH_VECTOR(expression)  to run over the pass's source, as `x`, and store to its result;
 *   KERNEL(name)             the name of a pass, and INSTALLER, that of the installer which this defines. */
#pragma once
#include "kernels/shared/chain/exponential.h"

/* e^x is held as 2^-32 e^r times 2^(n + 32), whose product rounds once even if it is subnormal. From EXP_END on, the
 * second factor's bits are zero. */
#define HEADROOM 32
#define SHRINK 0x1p-32F
#define EXP_END 110.2F

/* e^(sign * x) is the result times `scale`, for -EXP_END <= sign * x <= 60. */
LW_INLINE vf exp_parts(float sign, vf x, vf *scale, size_t vl)
{
    const vf r = reduce(sign, x, 127 + HEADROOM, scale, vl);
    *scale = power_of_two(*scale, vl);
    return exp_reduced(sign, r, SHRINK, vl);
}

/* e^r 2^n for |n| <= 253, with n + 254 in the low bits of `rounded`. Two factors reach past both ends of float32. */
LW_INLINE vf exp_scaled(vf r, vf rounded, size_t vl)
{
    const vf first = power_of_two(v_bits_right(rounded, 1, vl), vl);
    const vf second = v_bits_sub(power_of_two(rounded, vl), first, vl);
    return v_mul(v_mul(exp_reduced(1, r, 1, vl), second, vl), first, vl);
}

/* e^x - 1 for |x| <= 80. */
LW_INLINE vf expm1_of(vf x, size_t vl)
{
    vf rounded;
    const vf r = reduce(1, x, 127, &rounded, vl);
    const vf scale = power_of_two(rounded, vl);
    const vf curve = polynomial(EXPM1_RATIO + 1, COUNT(EXPM1_RATIO) - 1, 1, r, vl);
    return v_fma(v_fma(v_mul(curve, r, vl), r, r, vl), scale, v_sub(scale, C(1), vl), vl);
}

/* Splits a positive finite x into 2^k (1 + f), with 1 + f within a factor sqrt(2) of 1. Returns f. */
LW_INLINE vf split(vf x, vf *k, size_t vl)
{
    const vm is_subnormal = v_lt(x, C(FLT_MIN), vl);
    const vf normal = v_mul_where(is_subnormal, x, C(0x1p23F), vl);
    const vf exponent = v_bits_right(v_bits_sub(normal, SPLAT(0.70710678F), vl), 23, vl);
    *k = v_sub_where(is_subnormal, v_bits_as_integer(exponent, vl), C(23), vl);
    return v_sub(v_bits_sub(normal, power_of_two(exponent, vl), vl), C(1), vl);
}

/* ln(1 + f) / f - 1, for the f of `split`. */
LW_INLINE vf log_curve(vf f, size_t vl)
{
    return v_mul(polynomial(LOG1P_RATIO + 1, COUNT(LOG1P_RATIO) - 1, 1, f, vl), f, vl);
}

/* max(x, -0) for a number x: taking a tail from it leaves the sign of x on a zero. */
LW_INLINE vf positive_part(vf x, size_t vl)
{
    return v_max_of_numbers(x, -0.0F, vl);
}

LW_INLINE vf exp_of(vf x, size_t vl)
{
    /* At the lower limit the first factor is zero, which spares -infinity the slow path for underflow on some CPUs. */
    vf rounded;
    const vf r = reduce(1, v_at_most(v_at_least(x, -175.4F, vl), 89.0F, vl), 254, &rounded, vl);
    return exp_scaled(r, rounded, vl);
}

LW_INLINE vf log_of(vf x, size_t vl)
{
    vf k;
    const vf f = split(x, &k, vl);
    vf y = v_fma(k, C(LN2), v_fma(log_curve(f, vl), f, f, vl), vl);
    y = v_select(v_lt(x, C(INFINITY), vl), y, x, vl);
    y = v_replace(v_le(x, C(0), vl), NAN, y, vl);
    return v_replace(v_eq(x, C(0), vl), -INFINITY, y, vl);
}

/* Half of e^2a - 1, from a = n ln(2) / 2 + r. The doubling goes into the constants, and n is so small, wherever the
 * result is sensitive, that one part of ln(2) will do. */
LW_INLINE vf tanh_of(vf x, size_t vl)
{
    const vf a = v_at_most(v_abs(x, vl), 10.0F, vl);
    const vf rounded = v_fma(a, C(2 * LOG2_E), SPLAT(ROUNDER + 127), vl);
    const vf r = v_fused(v_sub(rounded, C(ROUNDER + 127), vl), C(-LN2 / 2), a, vl);
    const vf scale = power_of_two(rounded, vl);
    float coefficients[COUNT(EXPM1_RATIO) - 1];
    LW_UNROLL for (int k = 0; k < COUNT(coefficients); k++) coefficients[k] = EXPM1_RATIO[k + 1] * (float)(2 << k);
    const vf near_zero = v_fma(v_mul(POLYNOMIAL(coefficients, r), r, vl), r, r, vl);
    const vf m = v_fma(near_zero, scale, v_fma(scale, C(0.5F), SPLAT(-0.5F), vl), vl);
    return v_with_sign(v_quotient(m, v_add(m, C(1), vl), vl), x, vl);
}

LW_INLINE vf sigmoid_of(vf x, size_t vl)
{
    vf scale;
    const vf part = exp_parts(-1, v_at_most(v_abs(x, vl), EXP_END, vl), &scale, vl);
    const vf e = v_mul(part, scale, vl);
    return v_quotient(v_replace(v_gt(x, C(0), vl), 1, e, vl), v_add(e, C(1), vl), vl);
}

/* x p(x) is max(x, 0) - a p(-a) with a = |x|, for any p(x) = 1 - p(-x). That form is also right at both infinities.
 * Here p(-a) is sigmoid(-z), and a is clamped where z reaches EXP_END. */
LW_INLINE vf gated(vf x, vf a, vf z, size_t vl)
{
    vf scale;
    const vf part = exp_parts(-1, z, &scale, vl);
    const vf tail = v_quotient(v_mul(v_mul(a, scale, vl), part, vl), v_fma(part, scale, SPLAT(1), vl), vl);
    return v_sub(positive_part(x, vl), tail, vl);
}

LW_INLINE vf silu_of(vf x, size_t vl)
{
    const vf a = v_at_most(v_abs(x, vl), EXP_END, vl);
    return gated(x, a, a, vl);
}

/* z = sqrt(8 / pi) (a + 0.044715 a^3). */
LW_INLINE vf gelu_tanh_of(vf x, size_t vl)
{
    const vf a = v_at_most(v_abs(x, vl), 10.91F, vl);
    return gated(x, a, v_mul(v_fma(v_mul(a, a, vl), C(0.0713548163F), SPLAT(1.59576912F), vl), a, vl), vl);
}

#ifdef v_look_up
/* The same form, with p a short polynomial for each quarter. A tier that picks from 32 floats in registers defines
 *   v_look_up(table, index, vl)         by the low bits of `index`;
 *   v_negative_within(x, limit, vl)     -min(|x|, limit), and any number for NaN;
 *   v_past_quarter(x, vl)               x less the nearest multiple of 1/4. */
LW_INLINE vf gelu_of(vf x, size_t vl)
{
    const vf m = v_negative_within(x, 31 / 4.0F, vl);
    const vf piece = v_rsub(m, C(ROUNDER / 4), vl);
    const vf r = v_past_quarter(m, vl);
    vf p = v_look_up(NORMAL_PIECES[COUNT(NORMAL_PIECES) - 1], piece, vl);
    LW_UNROLL for (int k = COUNT(NORMAL_PIECES) - 2; k >= 0; k--) p =
        v_fma(p, r, v_look_up(NORMAL_PIECES[k], piece, vl), vl);
    return v_fma(p, m, positive_part(x, vl), vl);
}
#else
/* The same form, with log2 p(-a) a polynomial. */
LW_INLINE vf gelu_of(vf x, size_t vl)
{
    const vf a = v_at_most(v_abs(x, vl), GELU_TAIL_END, vl);
    const vf exponent = POLYNOMIAL(GELU_TAIL, a);
    const vf rounded = v_add(exponent, C(ROUNDER + 127), vl);
    const vf r = v_sub(exponent, v_sub(rounded, C(ROUNDER + 127), vl), vl);
    const vf scaled = v_mul(a, power_of_two(rounded, vl), vl);
    return v_fma(polynomial(EXP2, COUNT(EXP2), -1, r, vl), scaled, positive_part(x, vl), vl);
}
#endif

/* 1 - erfc, with the logarithm of erfc a polynomial. From 4 on it rounds to 1. */
LW_INLINE vf erf_of(vf x, size_t vl)
{
    const vf a = v_at_most(v_abs(x, vl), 4.0F, vl);
    return v_with_sign(v_abs(expm1_of(v_mul(POLYNOMIAL(ERF_EXPONENT, a), a, vl), vl), vl), x, vl);
}

LW_INLINE vf elu_of(vf x, float alpha, size_t vl)
{
    const vf m = expm1_of(v_max_of_numbers(x, -20.0F, vl), vl);
    return v_select(v_lt(x, C(0), vl), v_mul(m, C(alpha), vl), x, vl);
}

/* max(x, 0) + ln(1 + e) / beta with e = exp(-beta |x|). The exponential would magnify the rounding of that product, so
 * what it lost is put back after the reduction. */
LW_INLINE vf softplus_of(vf x, float beta, float inverse, size_t vl)
{
    const vf a = v_abs(x, vl);
    const vf z = v_at_most(v_mul(a, C(beta), vl), EXP_END, vl);
    const vf excess = v_max_of_numbers(v_fused(a, C(-beta), z, vl), -0x1p-16F, vl);
    vf rounded;
    const vf r = v_sub(reduce(-1, z, 127 + HEADROOM, &rounded, vl), excess, vl);
    const vf part = exp_reduced(-1, r, SHRINK, vl);
    const vf scale = power_of_two(rounded, vl);
    const vf ratio = POLYNOMIAL(SOFTPLUS_RATIO, v_mul(part, scale, vl));
    return v_fma(v_mul(v_mul(part, ratio, vl), C(inverse), vl), scale, positive_part(x, vl), vl);
}

/* tanh(ln(1 + e)) is e (e + 2) / (e (e + 2) + 2), which rounds to 1 from x = 10 on. */
LW_INLINE vf mish_of(vf x, size_t vl)
{
    vf scale;
    const vf bounded = v_at_least(x, -EXP_END, vl);
    const vf part = exp_parts(1, bounded, &scale, vl);
    const vf e = v_mul(part, scale, vl);
    const vf numerator = v_fma(part, e, v_add(part, part, vl), vl);
    const vf ratio = v_quotient(numerator, v_fma(numerator, scale, SPLAT(2), vl), vl);
    return v_select(v_gt(bounded, C(10), vl), bounded, v_mul(v_mul(bounded, scale, vl), ratio, vl), vl);
}

LW_INLINE vf hard_swish_of(vf x, size_t vl)
{
    const vf bounded = v_at_least(x, -3.0F, vl);
    return v_mul(bounded, v_min_of_numbers(v_mul(v_add(bounded, C(3), vl), C(1.0F / 6), vl), 1.0F, vl), vl);
}

/* |x|^y for a finite y that is not zero. y ln|x| is never rounded as a whole: n ln(2) is taken from its terms. */
LW_INLINE vf magnitude_power(vf x, float y, size_t vl)
{
    vf k;
    const vf a = v_abs(x, vl);
    const vf f = split(a, &k, vl);
    const vf bend = v_mul(log_curve(f, vl), f, vl);
    const vf estimate = v_mul(v_fma(v_add(f, bend, vl), C(LOG2_E), k, vl), C(y), vl);
    const vf bounded = v_min_of_numbers(v_max_of_numbers(estimate, -253.0F, vl), 253.0F, vl);
    const vf rounded = v_add(bounded, C(ROUNDER + 254), vl);
    const vf octaves = v_fused(k, C(y), v_rsub(rounded, C(ROUNDER + 254), vl), vl);
    const vf r = v_fused(f, C(y), v_fused(octaves, C(LN2), v_mul(bend, C(y), vl), vl), vl);
    vf power = exp_scaled(v_min_of_numbers(v_max_of_numbers(r, -1.0F, vl), 1.0F, vl), rounded, vl);
    power = v_replace(v_eq(a, C(0), vl), y > 0 ? 0 : INFINITY, power, vl);
    power = v_replace(v_eq(a, C(INFINITY), vl), y > 0 ? INFINITY : 0, power, vl);
    return v_select(v_eq(a, a, vl), power, a, vl);
}

/* The sign is that of max(x, signed_from), and a finite x below `defined_from` has no power. */
LW_INLINE vf pow_of(vf x, float y, float signed_from, float defined_from, size_t vl)
{
    const vf power = v_with_sign(magnitude_power(x, y, vl), v_max_of_numbers(x, signed_from, vl), vl);
    const vf finite = v_replace(v_eq(x, C(-INFINITY), vl), 0, x, vl);
    return v_replace(v_lt(finite, C(defined_from), vl), NAN, power, vl);
}

/* x^(1/2), which unlike the square root is positive at -0 and at -infinity. */
LW_INLINE vf root_of(vf x, size_t vl)
{
    return v_sqrt(v_replace(v_eq(x, C(-INFINITY), vl), INFINITY, v_add(x, C(0), vl), vl), vl);
}

#define ACTIVATION(name, expression)                                                                                   \
    static void KERNEL(name)(const lw_instruction *program, size_t n)                                                  \
    {                                                                                                                  \
        __attribute__((unused)) const float parameter = program->value;                                                \
        EACH_VECTOR(expression)                                                                                        \
    }

ACTIVATION(exp, exp_of(x, vl))
ACTIVATION(log, log_of(x, vl))
ACTIVATION(tanh, tanh_of(x, vl))
ACTIVATION(sigmoid, sigmoid_of(x, vl))
ACTIVATION(silu, silu_of(x, vl))
ACTIVATION(gelu, gelu_of(x, vl))
ACTIVATION(gelu_tanh, gelu_tanh_of(x, vl))
ACTIVATION(erf, erf_of(x, vl))
ACTIVATION(elu, elu_of(x, parameter, vl))
ACTIVATION(mish, mish_of(x, vl))
ACTIVATION(hard_swish, hard_swish_of(x, vl))

static void KERNEL(softplus)(const lw_instruction *program, size_t n)
{
    const float beta = program->value;
    const float inverse = beta < FLT_MIN ? FLT_MAX : 1 / beta;
    EACH_VECTOR(softplus_of(x, beta, inverse, vl))
}

static void KERNEL(pow)(const lw_instruction *program, size_t n)
{
    /* Beyond 2^31, which is even, every power is 0, 1 or infinite. */
    const float y = fabsf(program->value) > 0x1p31F ? copysignf(0x1p31F, program->value) : program->value;
    if (y == 0 || isnan(y)) {
        EACH_VECTOR(v_select(v_eq(x, C(1), vl), x, SPLAT(y + 1), vl))
    } else if (y == 0.5F) {
        EACH_VECTOR(root_of(x, vl))
    } else if (y == -0.5F) {
        EACH_VECTOR(v_rdiv(root_of(x, vl), C(1), vl))
    } else if (y == -1) {
        EACH_VECTOR(v_rdiv(x, C(1), vl))
    } else if (y == 3) {
        EACH_VECTOR(v_mul(v_mul(x, x, vl), x, vl))
    } else {
        const int64_t truncated = (int64_t)y;
        const float defined_from = (float)truncated == y ? -INFINITY : 0;
        const float signed_from = (float)truncated == y && truncated % 2 ? -INFINITY : 1;
        EACH_VECTOR(pow_of(x, y, signed_from, defined_from, vl))
    }
}

void INSTALLER(lw_kernels *kernels)
{
    kernels->passes[LW_PASS_EXP] = KERNEL(exp);
    kernels->passes[LW_PASS_LOG] = KERNEL(log);
    kernels->passes[LW_PASS_TANH] = KERNEL(tanh);
    kernels->passes[LW_PASS_SIGMOID] = KERNEL(sigmoid);
    kernels->passes[LW_PASS_SILU] = KERNEL(silu);
    kernels->passes[LW_PASS_GELU] = KERNEL(gelu);
    kernels->passes[LW_PASS_GELU_TANH] = KERNEL(gelu_tanh);
    kernels->passes[LW_PASS_ERF] = KERNEL(erf);
    kernels->passes[LW_PASS_ELU] = KERNEL(elu);
    kernels->passes[LW_PASS_SOFTPLUS] = KERNEL(softplus);
    kernels->passes[LW_PASS_MISH] = KERNEL(mish);
    kernels->passes[LW_PASS_HARD_SWISH] = KERNEL(hard_swish);
    kernels->passes[LW_PASS_POW] = KERNEL(pow);
}
