/* What the row kernels make of each value. */
#pragma once
#include "kernels/shared/chain/exponential.h"

/* Smaller terms of a softmax become 0, since subnormal ones would slow whatever multiplies by them. */
#define LEAST_EXPONENT (-80.0F)

LW_INLINE bool has_statistic(int kernel)
{
    return kernel <= LW_ROW_EXP;
}
LW_INLINE bool has_centre(int kernel)
{
    return kernel != LW_ROW_MAX && kernel != LW_ROW_MIN;
}
LW_INLINE bool has_factor(int kernel)
{
    return kernel >= LW_ROW_SCALE;
}
LW_INLINE bool has_dst(int kernel)
{
    return kernel >= LW_ROW_EXP;
}
LW_INLINE vf exp_of_negative(vf x, size_t vl)
{
    vf rounded;
    const vf r = reduce(1, v_at_least(x, LEAST_EXPONENT, vl), 127, &rounded, vl);
    const vf power = v_mul(exp_reduced(1, r, 1, vl), power_of_two(rounded, vl), vl);
    return v_replace(v_lt(x, C(LEAST_EXPONENT), vl), 0, power, vl);
}

/* For all but LW_ROW_FIND. */
LW_INLINE vf term_of(int kernel, vf x, vf centre, vf factor, size_t vl)
{
    if (has_centre(kernel))
        x = v_sub(x, centre, vl);
    switch (kernel) {
    case LW_ROW_SQUARES: x = v_mul(x, x, vl); break;
    case LW_ROW_TIES: x = v_replace(v_eq(x, C(0), vl), 1, SPLAT(0), vl); break;
    case LW_ROW_TAIL: x = v_replace(v_eq(x, C(0), vl), 0, exp_of_negative(x, vl), vl); break;
    case LW_ROW_EXP: x = exp_of_negative(x, vl); break;
    case LW_ROW_SCALE: x = v_mul(x, factor, vl); break;
    case LW_ROW_SHIFT: x = v_sub(x, factor, vl); break;
    default: break;
    }
    return x;
}
