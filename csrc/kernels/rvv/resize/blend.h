/* Weighted sums of whole runs, compiled with and without Zvfhmin, and at two register groupings: time goes
 * with LMUL, not with the length, so short runs take LMUL 2 and long ones LMUL 8. */
#pragma once
#include "kernels/rvv/vector.h"

void lw_blend_short_rvv(const lw_blend *b, enum lw_blend_id id);
void lw_blend_short_rvv_zvfhmin(const lw_blend *b, enum lw_blend_id id);

/* MERGE asks at each vector whether there is an addend and a lower bound; ADD_LOW is the usual answer, compiled in.
 * Only BOUNDED, which asks for the addend, applies an upper bound. */
enum kind { PLAIN, AFFINE, MERGE, ADD_LOW, BOUNDED };
enum { ANY_TAPS = 0 };

/* Where one output has got to. Scalar instructions cost an in-order core as much as lanes do, so these pointers move
 * rather than an index. */
typedef struct {
    char *dst;
    const char *addend, *rows[2];
    size_t at;
} cursor;

LW_INLINE vf sum_block(const lw_blend *b, int from, int32_t k, int32_t end, size_t at, size_t vl)
{
    const float *weights = b->taps.weights;
    vf sum = v_mul(v_load(from, b->src + (b->taps.indices[k] * b->src_pitch), at, vl), weights[k], vl);
    while (++k < end)
        sum = v_add_scaled(sum, weights[k], v_load(from, b->src + (b->taps.indices[k] * b->src_pitch), at, vl), vl);
    return sum;
}

LW_INLINE vf sum_taps(const lw_blend *b, int from, int32_t start, int32_t end, size_t at, size_t vl)
{
    const int32_t split = end - start > LW_SUM_BLOCK ? start + LW_SUM_BLOCK : end;
    vf x = start < end ? sum_block(b, from, start, split, at, vl) : v_splat(0, vl);
    for (int32_t k = split; k < end; k += LW_SUM_BLOCK)
        x = v_add(x, sum_block(b, from, k, end - k > LW_SUM_BLOCK ? k + LW_SUM_BLOCK : end, at, vl), vl);
    return x;
}

LW_INLINE bool adds(enum kind kind, const cursor *c)
{
    return kind == ADD_LOW || ((kind == MERGE || kind == BOUNDED) && c->addend);
}

/* Stores x, and moves on. */
LW_INLINE void finish(const lw_blend *b, int from, int to, enum kind kind, cursor *c, vf x, size_t vl)
{
    if (kind == AFFINE) {
        const size_t phase = c->at % LW_AFFINE_PERIOD;
        const vf scales = v_load(LW_F32, b->epilogue.scales, phase, vl);
        x = __riscv_vfmadd(x, scales, v_load(LW_F32, b->epilogue.biases, phase, vl), vl);
    }
    if (adds(kind, c)) {
        x = v_add(x, v_load(to, c->addend, 0, vl), vl);
        c->addend += vl << lw_type_shift(to);
    }
    if (kind == ADD_LOW || kind == BOUNDED || (kind == MERGE && b->epilogue.clamps))
        x = v_at_least(x, b->epilogue.low, vl);
    if (kind == BOUNDED)
        x = v_at_most(x, b->epilogue.high, vl);
    v_store(to, c->dst, 0, x, vl);
    c->dst += vl << lw_type_shift(to);
    c->rows[0] += vl << lw_type_shift(from);
    c->rows[1] += vl << lw_type_shift(from);
    c->at += vl;
}

/* A single tap must have the weight 1. */
LW_INLINE void blend_run(const lw_blend *b, int from, int to, enum kind kind, cursor c, int taps, const int32_t *starts)
{
    const float *weights = (const float *)b->taps.weights + starts[0];
    const float first = taps == 2 ? weights[0] : 1;
    const float second = taps == 2 ? weights[1] : 1;
    for (int k = 0; k < taps; k++)
        c.rows[k] += b->taps.indices[starts[0] + k] * b->src_pitch;
    size_t left = b->n;
    do {
        const size_t vl = v_length(kind == AFFINE ? lw_min(left, LW_AFFINE_RUN) : left);
        vf x = taps == ANY_TAPS ? sum_taps(b, from, starts[0], starts[1], c.at, vl) : v_load(from, c.rows[0], 0, vl);
        if (taps == 2)
            x = v_add_scaled(v_mul(x, first, vl), second, v_load(from, c.rows[1], 0, vl), vl);
        finish(b, from, to, kind, &c, x, vl);
        left -= vl;
    } while (left);
}

/* Enlarging, neighbouring outputs weigh the same two runs, which they load once. Returns how many it made, if any. */
LW_INLINE size_t blend_alike(const lw_blend *b, int from, int to, char *dst, const int32_t *starts)
{
    const int32_t *indices = b->taps.indices + starts[0];
    const size_t most = b->taps.starts + b->outputs - starts;
    size_t count = 1;
    while (count < most && starts[count + 1] - starts[count] == 2 && indices[2 * count] == indices[0] &&
           indices[(2 * count) + 1] == indices[1])
        count++;
    if (count == 1)
        return 0;
    const char *const rows[] = {b->src + (indices[0] * b->src_pitch), b->src + (indices[1] * b->src_pitch)};
    const float *first = (const float *)b->taps.weights + starts[0];
    for (size_t at = 0, vl; at < b->n; at += vl) {
        vl = v_length(b->n - at);
        const vf upper = v_load(from, rows[0], at, vl);
        const vf lower = v_load(from, rows[1], at, vl);
        char *run = dst + (at << lw_type_shift(to));
        for (const float *weights = first; weights != first + (2 * count); weights += 2, run += b->dst_pitch)
            v_store(to, run, 0, v_add_scaled(v_mul(upper, weights[0], vl), weights[1], lower, vl), vl);
    }
    return count;
}

/* Converting float16 with integers takes the registers that would hold the runs. */
#ifdef __riscv_zvfhmin
#define HOLDS_RUNS(from, to) ((from) == LW_F32 && (to) <= LW_F16)
#else
#define HOLDS_RUNS(from, to) ((from) == LW_F32 && (to) == LW_F32)
#endif

LW_INLINE void blend_outputs(const lw_blend *b, int from, int to, enum kind kind)
{
    cursor c = {b->dst, b->epilogue.addend, {b->src, b->src}, 0};
    for (const int32_t *starts = b->taps.starts; starts < b->taps.starts + b->outputs; starts++) {
        const int32_t taps = starts[1] - starts[0];
        const size_t made =
            kind == PLAIN && HOLDS_RUNS(from, to) && taps == 2 ? blend_alike(b, from, to, c.dst, starts) : 0;
        if (made) {
            starts += made - 1;
            c.dst += (ptrdiff_t)made * b->dst_pitch;
            continue;
        }
        if (taps == 2)
            blend_run(b, from, to, kind, c, 2, starts);
        else if (taps == 1 && ((const float *)b->taps.weights)[starts[0]] == 1)
            blend_run(b, from, to, kind, c, 1, starts);
        else
            blend_run(b, from, to, kind, c, ANY_TAPS, starts);
        c.dst += b->dst_pitch;
        if (adds(kind, &c))
            c.addend += b->epilogue.addend_pitch;
    }
}

LW_INLINE void blend(const lw_blend *arguments, int from, int to, enum kind kind)
{
    const lw_blend b = *arguments;
    assert(b.n > 0);
    if (kind == MERGE && LW_HAS_UPPER_BOUND(b.epilogue))
        blend_outputs(&b, from, to, BOUNDED);
    else if (kind == MERGE && b.epilogue.addend && b.epilogue.clamps)
        blend_outputs(&b, from, to, ADD_LOW);
    else
        blend_outputs(&b, from, to, kind);
}

/* Each row: the kernel's name without its tier, its slot, and the arguments of `blend`. */
#define FLOAT16_BLENDS(X)                                                                                              \
    X(lw_blend_f32_f16, LW_BLEND_F32_F16, LW_F32, LW_F16, PLAIN)                                                       \
    X(lw_blend_f16_f32, LW_BLEND_F16_F32, LW_F16, LW_F32, PLAIN)                                                       \
    X(lw_blend_f16_f16, LW_BLEND_F16_F16, LW_F16, LW_F16, PLAIN)                                                       \
    X(lw_blend_affine_f32_f16, LW_BLEND_AFFINE_F32_F16, LW_F32, LW_F16, AFFINE)                                        \
    X(lw_blend_affine_i16_f16, LW_BLEND_AFFINE_I16_F16, LW_I16, LW_F16, AFFINE)                                        \
    X(lw_blend_merge_f16, LW_BLEND_MERGE_F16, LW_F32, LW_F16, MERGE)
#define ALL_BLENDS(X)                                                                                                  \
    FLOAT16_BLENDS(X)                                                                                                  \
    X(lw_blend_f32_f32, LW_BLEND_F32_F32, LW_F32, LW_F32, PLAIN)                                                       \
    X(lw_blend_f32_bf16, LW_BLEND_F32_BF16, LW_F32, LW_BF16, PLAIN)                                                    \
    X(lw_blend_f32_i8, LW_BLEND_F32_I8, LW_F32, LW_I8, PLAIN)                                                          \
    X(lw_blend_f32_u8, LW_BLEND_F32_U8, LW_F32, LW_U8, PLAIN)                                                          \
    X(lw_blend_bf16_f32, LW_BLEND_BF16_F32, LW_BF16, LW_F32, PLAIN)                                                    \
    X(lw_blend_i8_f32, LW_BLEND_I8_F32, LW_I8, LW_F32, PLAIN)                                                          \
    X(lw_blend_u8_f32, LW_BLEND_U8_F32, LW_U8, LW_F32, PLAIN)                                                          \
    X(lw_blend_i16_f32, LW_BLEND_I16_F32, LW_I16, LW_F32, PLAIN)                                                       \
    X(lw_blend_affine_f32_f32, LW_BLEND_AFFINE_F32_F32, LW_F32, LW_F32, AFFINE)                                        \
    X(lw_blend_affine_i16_f32, LW_BLEND_AFFINE_I16_F32, LW_I16, LW_F32, AFFINE)                                        \
    X(lw_blend_merge_f32, LW_BLEND_MERGE_F32, LW_F32, LW_F32, MERGE)

/* The including file defines TIER as the suffix of its names. */
#define SHORT_CASE(name, id, ...)                                                                                      \
    case id: blend(b, __VA_ARGS__); break;
#define DEFINE(name, id, ...)                                                                                          \
    static void PASTE(name, TIER, )(const lw_blend *b)                                                                 \
    {                                                                                                                  \
        if (2 * b->n <= RV32(vsetvlmax_e32)())                                                                         \
            PASTE(lw_blend_short, TIER, )(b, id);                                                                      \
        else                                                                                                           \
            blend(b, __VA_ARGS__);                                                                                     \
    }
#define INSTALL(name, id, ...) kernels->resize.blend[id] = PASTE(name, TIER, );
