/* Linear interpolation over a tier's vector.h. */
#pragma once

/* Leaves out a term of weight 0, so that NaN and infinity do not spread, and the other's bits stay as they are. */
LW_INLINE vf between_any(vf from, vf to, vf fraction, size_t vl)
{
    (void)vl;
    const vf sum = v_add(v_mul(from, v_rsub(fraction, v_scalar(1), vl), vl), v_mul(to, fraction, vl), vl);
    const vf short_of_one = v_select(v_eq(fraction, v_scalar(0), vl), from, sum, vl);
    return v_select(v_eq(fraction, v_scalar(1), vl), to, short_of_one, vl);
}
