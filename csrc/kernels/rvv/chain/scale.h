/* The body of lw_kernels.scale, compiled beside the registers' pass for each way of converting float16. */
#pragma once
#include "kernels/rvv/vector.h"

LW_INLINE void scale_rows(const lw_scaled_rows *rows, int type)
{
    lw_scaled_rows s = *rows;
    const lw_epilogue e = s.epilogue;
    const size_t pitch = s.n << lw_type_shift(type);
    for (size_t r = 0; r < s.rows; r++, s.src += pitch, s.dst += pitch) {
        for (size_t at = 0, vl; at < s.n; at += vl) {
            vl = v_length(s.n - at);
            vf x = v_load(type, s.src, at, vl);
            if (e.scales)
                x = s.by_rows ? v_mul(x, e.scales[r], vl) : v_mul(x, v_load(LW_F32, e.scales, at, vl), vl);
            if (e.biases)
                x = s.by_rows ? v_add(x, e.biases[r], vl) : v_add(x, v_load(LW_F32, e.biases, at, vl), vl);
            v_store(type, s.dst, at, e.clamps ? v_clamp(x, &e, vl) : x, vl);
        }
    }
}
