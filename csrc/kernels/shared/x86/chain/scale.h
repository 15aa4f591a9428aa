/* Rows times scales plus biases. A row ends with a vector that overlaps the one before it, and is computed first, since
 * the result may be the source. */
#pragma once
#include "kernels/kernels.h"

typedef struct {
    int type;
    bool by_rows, multiplies, adds, clamps;
} form;

typedef struct {
    const char *src;
    lw_epilogue epilogue;
    vf scale, bias; /* this row's */
} row;

LW_INLINE vf scaled(const row *r, form f, size_t at, size_t vl)
{
    vf x = v_load(f.type, r->src, at, vl);
    if (f.multiplies)
        x = MM(mul_ps)(x, f.by_rows ? r->scale : v_load(LW_F32, r->epilogue.scales, at, vl));
    if (f.adds)
        x = add_loaded(f.by_rows ? r->bias : v_load(LW_F32, r->epilogue.biases, at, vl), x, f.type);
    return f.clamps ? v_clamp(x, &r->epilogue, vl) : x;
}

LW_INLINE void scale_row(const row *r, form f, char *dst, size_t n)
{
    if (n < LANES) {
        v_store(f.type, dst, 0, scaled(r, f, 0, n), n);
        return;
    }
    const vf last = scaled(r, f, n - LANES, LANES);
    size_t at = 0;
    for (; at + (4 * (size_t)LANES) < n; at += 4 * (size_t)LANES) {
        vf x[4];
        LW_UNROLL for (size_t j = 0; j < 4; j++) x[j] = scaled(r, f, at + (j * LANES), LANES);
        v_store_four(f.type, dst, at, x);
    }
    for (; at + LANES < n; at += LANES)
        v_store(f.type, dst, at, scaled(r, f, at, LANES), LANES);
    v_store(f.type, dst, n - LANES, last, LANES);
}

LW_INLINE void scale_rows(lw_scaled_rows s, form f)
{
    const size_t pitch = s.n << lw_type_shift(f.type);
    row r = {.src = s.src, .epilogue = s.epilogue};
    for (size_t i = 0; i < s.rows; i++, r.src += pitch, s.dst += pitch) {
        if (f.by_rows && f.multiplies)
            r.scale = MM(set1_ps)(s.epilogue.scales[i]);
        if (f.by_rows && f.adds)
            r.bias = MM(set1_ps)(s.epilogue.biases[i]);
        scale_row(&r, f, s.dst, s.n);
    }
}

LW_INLINE void scale_with(const lw_scaled_rows *s, int type, bool by_rows, bool clamps)
{
    if (!s->epilogue.biases)
        scale_rows(*s, (form){type, by_rows, true, false, clamps});
    else if (!s->epilogue.scales)
        scale_rows(*s, (form){type, by_rows, false, true, clamps});
    else
        scale_rows(*s, (form){type, by_rows, true, true, clamps});
}

LW_INLINE void scale(const lw_scaled_rows *s, int type)
{
    if (s->by_rows)
        s->epilogue.clamps ? scale_with(s, type, true, true) : scale_with(s, type, true, false);
    else
        s->epilogue.clamps ? scale_with(s, type, false, true) : scale_with(s, type, false, false);
}
