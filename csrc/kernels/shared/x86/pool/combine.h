/* How the taps of a window are combined, and the result clamped. */
#pragma once
#include "kernels/kernels.h"

/* A plain maximum may drop a NaN. */
enum combination { SUM, PLAIN_MAX, MAX_OR_NAN };

LW_INLINE vf combine(vf a, vf b, enum combination how)
{
    if (how == SUM)
        return MM(add_ps)(a, b);
    const vf plain = MM(max_ps)(b, a);
    return how == PLAIN_MAX ? plain : (vf)set_where_nan((vi)plain, a, b);
}

LW_INLINE void clamp_vectors(const lw_epilogue *epilogue, vf *x, size_t count)
{
    if (!epilogue->clamps)
        return;
    LW_EACH(j, count) x[j] = v_at_least(x[j], epilogue->low, LANES);
    if (lw_clamps_above(epilogue))
        LW_EACH(j, count) x[j] = v_at_most(x[j], epilogue->high, LANES);
}

LW_INLINE vi larger(vi a, vi b, int type)
{
    switch (type) {
    case LW_F32: return (vi)MM(max_ps)((vf)b, (vf)a);
    case LW_I8: return MM(max_epi8)(a, b);
    case LW_U8: return MM(max_epu8)(a, b);
    case LW_U16: return MM(max_epu16)(a, b);
    case LW_I32: return MM(max_epi32)(a, b);
    default: return MM(max_epi16)(a, b);
    }
}
