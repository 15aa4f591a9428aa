/* Polynomials and the parts of e^x, over the operations of a tier's vector.h and of portable/chain/arithmetic.h. */
#pragma once
#include "kernels/shared/chain/polynomials.h"

#include <float.h>
#include <math.h>

#pragma GCC diagnostic ignored "-Wunused-parameter" /* only RVV reads `vl` */

#define C(value) v_scalar(value)
#define SPLAT(value) v_splat(value, vl)
#define COUNT(table) ((int)(sizeof(table) / sizeof *(table)))
#define POLYNOMIAL(table, x) polynomial(table, COUNT(table), 1, x, vl)

#define LOG2_E 1.44269504088896341F
#define LN2 0.693147180559945309F
#define LN2_HIGH 0x1.62E4p-1F /* short enough that its product with an exponent is exact */
#define LN2_LOW 1.42860682030941723e-6F
/* Adding this rounds to an integer, and leaves that integer in the low bits of the sum. */
#define ROUNDER 0x1.8p23F

LW_INLINE vf polynomial(const float *coefficients, int count, float factor, vf x, size_t vl)
{
#define TERM(k) C(coefficients[k] * factor)
#ifdef SCALAR_FACTORS
    /* A scalar can be the factor of a fused product but not its addend, so Horner's rule would take four instructions
     * for two terms. This takes three. */
    const vf square = v_mul(x, x, vl);
    const vf top = v_mul(count % 2 ? square : x, TERM(count - 1), vl);
    vf sum = v_add(count % 2 ? v_fma(x, TERM(count - 2), top, vl) : top, TERM(count - 2 - (count % 2)), vl);
    LW_UNROLL for (int k = count - 4 - (count % 2); k >= 0; k -= 2) sum =
        v_add(v_fma(x, TERM(k + 1), v_mul(square, sum, vl), vl), TERM(k), vl);
#else
    vf sum = TERM(count - 1);
    LW_UNROLL for (int k = count - 2; k >= 0; k--) sum = v_fma(sum, x, TERM(k), vl);
#endif
    return sum;
}

/* The float whose exponent field is the low bits of `rounded`. */
LW_INLINE vf power_of_two(vf rounded, size_t vl)
{
    return v_bits_left(rounded, 23, vl);
}

/* Splits sign * x into n ln(2) + r with |r| <= ln(2) / 2. Returns sign * r, and n + bias in the low bits of `rounded`.
 */
LW_INLINE vf reduce(float sign, vf x, int bias, vf *rounded, size_t vl)
{
    *rounded = v_fma(x, C(sign * LOG2_E), SPLAT(ROUNDER + (float)bias), vl);
    const vf n = v_sub(*rounded, C(ROUNDER + (float)bias), vl);
    return v_fma(n, C(-sign * LN2_LOW), v_fma(n, C(-sign * LN2_HIGH), x, vl), vl);
}

/* factor * e^(sign * r) for a reduced r. The sign goes into the coefficients, where it costs nothing. */
LW_INLINE vf exp_reduced(float sign, vf r, float factor, size_t vl)
{
    float coefficients[1 + COUNT(EXPM1_RATIO)] = {1};
    LW_UNROLL for (int k = 0; k < COUNT(EXPM1_RATIO); k++) coefficients[k + 1] = EXPM1_RATIO[k] * (k % 2 ? 1 : sign);
    return polynomial(coefficients, COUNT(coefficients), factor, r, vl);
}
