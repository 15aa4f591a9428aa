/* The body of lw_resize_kernels.channels for floats, at the including file's LW_LMUL. A strip of channels moves along
 * one or two rows. Each column of the source is blended vertically once, and stays in registers while pixels need it.
 */
#pragma once
#include "kernels/rvv/vector.h"

void lw_channels_short_f32_rvv(const lw_channels *channels);
void lw_channels_short_f16_rvv_zvfhmin(const lw_channels *channels);

/* Time goes with the grouping, so the smaller one pays where the larger would leave half of one of a few strips idle.
 */
LW_INLINE bool suits_short_strips(const lw_channels *channels)
{
    const size_t strips = ((channels->n - 1) / __riscv_vsetvlmax_e32m2()) + 1;
    return strips % 2 && strips <= 3;
}

/* The usual one, of a feature pyramid, is compiled in. */
enum epilogue { NO_EPILOGUE, ADD_AND_RAISE, ANY_EPILOGUE };

typedef struct {
    int type; /* a constant, as are the next two */
    bool has_two_rows;
    enum epilogue epilogue;
    size_t vl, pixel; /* the latter in bytes */
    const char *src[2];
    char *dst[2];
    const char *addend[2];
} strip;

LW_INLINE void blend_column(const lw_channels *c, const strip *s, int32_t index, vf *first, vf *second)
{
    const size_t vl = s->vl;
    const size_t offset = index * s->pixel;
    const vf upper = v_load(s->type, s->src[0] + offset, 0, vl);
    if (c->source_rows == 1) {
        *first = v_mul(upper, c->row_weights[0][0], vl);
        *second = v_mul(upper, c->row_weights[1][0], vl);
        return;
    }
    const vf lower = v_load(s->type, s->src[1] + offset, 0, vl);
    *first = v_add_scaled(v_mul(upper, c->row_weights[0][0], vl), c->row_weights[0][1], lower, vl);
    *second = v_add_scaled(v_mul(upper, c->row_weights[1][0], vl), c->row_weights[1][1], lower, vl);
}

/* Stores a pixel of row r, and moves on. */
LW_INLINE void finish(const lw_epilogue *e, strip *s, size_t r, vf x)
{
    if (r && !s->has_two_rows)
        return;
    if (s->epilogue == ADD_AND_RAISE || (s->epilogue == ANY_EPILOGUE && e->addend)) {
        x = v_add(x, v_load(s->type, s->addend[r], 0, s->vl), s->vl);
        s->addend[r] += s->pixel;
    }
    if (s->epilogue == ADD_AND_RAISE)
        x = v_at_least(x, e->low, s->vl);
    else if (s->epilogue == ANY_EPILOGUE && e->clamps)
        x = v_clamp(x, e, s->vl);
    v_store(s->type, s->dst[r], 0, x, s->vl);
    s->dst[r] += s->pixel;
}

LW_INLINE void interpolate(const lw_channels *c, strip s)
{
    const size_t vl = s.vl;
    const int32_t *starts = c->taps.starts;
    const int32_t *const end = starts + c->pixels;
    const int32_t *indices = c->taps.indices + *starts;
    const float *weights = (const float *)c->taps.weights + *starts;
    /* For each row, the source's column `held` and the one before it. */
    vf right0 = RV32(vundefined_f32)(), right1 = right0;
    int32_t held = -1;
    for (int32_t start = *starts; starts != end;) {
        const int32_t index = *indices;
        vf left0 = right0, left1 = right1;
        if (index != held)
            blend_column(c, &s, index, &left0, &left1);
        if (starts[1] - start == 1) {
            const float weight = *weights;
            finish(&c->epilogue, &s, 0, v_mul(left0, weight, vl));
            finish(&c->epilogue, &s, 1, v_mul(left1, weight, vl));
            right0 = left0, right1 = left1, held = index;
            starts++, start++, indices++, weights++;
            continue;
        }
        held = index + 1;
        blend_column(c, &s, held, &right0, &right1);
        do {
            const float left_weight = weights[0];
            const float right_weight = weights[1];
            const vf first = v_add_scaled(v_mul(left0, left_weight, vl), right_weight, right0, vl);
            /* An epilogue needs the second row's registers; without one, both rows share each change of type. */
            if (s.epilogue)
                finish(&c->epilogue, &s, 0, first);
            const vf second = v_add_scaled(v_mul(left1, left_weight, vl), right_weight, right1, vl);
            if (!s.epilogue)
                finish(&c->epilogue, &s, 0, first);
            finish(&c->epilogue, &s, 1, second);
            starts++, start += 2, indices += 2, weights += 2;
        } while (starts != end && *indices == index && starts[1] - start == 2);
    }
}

/* Whether each pixel is just one of the source's, as in a nearest resize. */
LW_INLINE bool only_picks(const lw_channels *c)
{
    const int32_t first = c->taps.starts[0];
    const int32_t end = c->taps.starts[c->pixels];
    if (c->source_rows > 1 || (size_t)(end - first) > c->pixels)
        return false;
    bool are_ones = c->row_weights[0][0] == 1 && (c->rows == 1 || c->row_weights[1][0] == 1);
    for (size_t at = first, vl; are_ones && at < (size_t)end; at += vl) {
        vl = v_length(end - at);
        are_ones = __riscv_vfirst(v_ne(v_load(LW_F32, c->taps.weights, at, vl), 1.0F, vl), vl) < 0;
    }
    return are_ones;
}

LW_INLINE void pick(const lw_channels *c, strip s)
{
    const int32_t *indices = c->taps.indices + c->taps.starts[0];
    for (const int32_t *end = indices + c->pixels; indices != end; indices++) {
        const vf x = v_load(s.type, s.src[0] + (*indices * s.pixel), 0, s.vl);
        LW_EACH(r, 2) finish(&c->epilogue, &s, r, x);
    }
}

LW_INLINE void each_strip(const lw_channels *c, int type, bool has_two_rows, enum epilogue epilogue)
{
    const bool picks = epilogue && only_picks(c); /* without one, lowering has a faster way */
    strip s = {.type = type, .has_two_rows = has_two_rows, .epilogue = epilogue};
    s.pixel = c->n << lw_type_shift(type);
    for (size_t i = 0; i < c->n; i += s.vl) {
        s.vl = v_length(c->n - i);
        const size_t offset = i << lw_type_shift(type);
        s.src[0] = c->src[0] + offset;
        s.src[1] = c->src[1] + offset;
        s.dst[0] = c->dst[0] + offset;
        s.dst[1] = c->dst[has_two_rows] + offset;
        s.addend[0] = c->epilogue.addend ? c->epilogue.addend + offset : s.dst[0];
        s.addend[1] = s.addend[0] + c->epilogue.addend_pitch;
        if (picks)
            pick(c, s);
        else
            interpolate(c, s);
    }
}

LW_INLINE void by_rows(const lw_channels *c, int type, enum epilogue epilogue)
{
    if (c->rows == 2)
        each_strip(c, type, true, epilogue);
    else
        each_strip(c, type, false, epilogue);
}

LW_INLINE void resize_channels(const lw_channels *channels, int type)
{
    lw_channels c = *channels;
    if (c.source_rows == 1)
        c.src[1] = c.src[0];
    if (!c.epilogue.addend && !c.epilogue.clamps)
        by_rows(&c, type, NO_EPILOGUE);
    else if (c.epilogue.addend && c.epilogue.clamps && !LW_HAS_UPPER_BOUND(c.epilogue))
        by_rows(&c, type, ADD_AND_RAISE);
    else
        by_rows(&c, type, ANY_EPILOGUE);
}
