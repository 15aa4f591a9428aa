/* The body of lw_kernels.scale, compiled beside the registers' pass for each way of converting float16. */
#pragma once
#include "kernels/rvv/vector.h"

LW_INLINE void scale_by_rows(lw_scaled_rows s, int type)
{
    const lw_epilogue e = s.epilogue;
    const size_t pitch = s.n << lw_type_shift(type);
    for (size_t r = 0; r < s.rows; r++, s.src += pitch, s.dst += pitch) {
        for (size_t at = 0, vl; at < s.n; at += vl) {
            vl = v_length(s.n - at);
            vf x = v_load(type, s.src, at, vl);
            if (e.scales)
                x = v_mul(x, e.scales[r], vl);
            if (e.biases)
                x = v_add(x, e.biases[r], vl);
            v_store(type, s.dst, at, e.clamps ? v_clamp(x, &e, vl) : x, vl);
        }
    }
}

/* Runs the statements for each strip of columns [at, at + vl) of each block of rows, whose elements are at `src` and
 * `dst` up to `end`. A strip's operands then stay in registers, and a block is small enough for the cache and TLB. */
enum { BLOCK_ROWS = 64 };
#define EACH_STRIP_OF_COLUMNS(s, Element, length, ...)                                                                 \
    for (size_t top = 0; top < (s).rows; top += BLOCK_ROWS) {                                                          \
        for (size_t at = 0, vl; at < (s).n; at += vl) {                                                                \
            vl = length((s).n - at);                                                                                   \
            const Element *src = (const Element *)(s).src + (top * (s).n) + at;                                        \
            Element *dst = (Element *)(s).dst + (top * (s).n) + at;                                                    \
            const Element *end = dst + (lw_min((s).rows - top, BLOCK_ROWS) * (s).n);                                   \
            __VA_ARGS__                                                                                                \
        }                                                                                                              \
    }

/* Converting float16 with integers takes the registers that a second operand would. */
#ifdef __riscv_zvfhmin
#define HOLDS_OPERANDS(type) true
#else
#define HOLDS_OPERANDS(type) ((type) == LW_F32)
#endif

LW_INLINE void scale_strip(const lw_scaled_rows *s, const void *first, void *result, const void *end, size_t at,
                           size_t vl, int type)
{
    const lw_epilogue *e = &s->epilogue;
    const size_t pitch = s->n << lw_type_shift(type);
    const bool holds = HOLDS_OPERANDS(type);
    const vf scales = holds && e->scales ? v_load(LW_F32, e->scales, at, vl) : RV32(vundefined_f32)();
    const vf biases = holds && e->biases ? v_load(LW_F32, e->biases, at, vl) : RV32(vundefined_f32)();
    const char *src = first;
    for (char *dst = result; dst != end; src += pitch, dst += pitch) {
        vf x = v_load(type, src, 0, vl);
        if (e->scales)
            x = v_mul(x, holds ? scales : v_load(LW_F32, e->scales, at, vl), vl);
        if (e->biases)
            x = v_add(x, holds ? biases : v_load(LW_F32, e->biases, at, vl), vl);
        v_store(type, dst, 0, e->clamps ? v_clamp(x, e, vl) : x, vl);
    }
}

LW_INLINE void scale_rows(const lw_scaled_rows *rows, int type)
{
    const lw_scaled_rows s = *rows;
    if (s.by_rows)
        scale_by_rows(s, type);
    else if (type == LW_F32)
        EACH_STRIP_OF_COLUMNS(s, float, v_length, scale_strip(&s, src, dst, end, at, vl, type);)
    else
        EACH_STRIP_OF_COLUMNS(s, uint16_t, v_length, scale_strip(&s, src, dst, end, at, vl, type);)
}
