/* Weighted sums of whole runs, compiled for each way of converting float16 and at two register groupings: time goes
 * with LMUL, not with the length, so short runs take LMUL 2 and long ones LMUL 8. */
#pragma once
#include "kernels/rvv/vector.h"

void lw_blend_short_rvv(const lw_blend *b, int id);
void lw_blend_short_rvv_zvfhmin(const lw_blend *b, int id);

enum ending { PLAIN, MERGE, AFFINE };

LW_INLINE size_t length(enum ending ending, size_t left)
{
    return v_length(ending == AFFINE ? lw_min(left, LW_AFFINE_RUN) : left);
}

LW_INLINE void finish(const lw_blend *b, int to, enum ending ending, char *dst, const char *addend, size_t at, vf x, size_t vl)
{
    if (ending == AFFINE) {
        const size_t phase = at % LW_AFFINE_PERIOD;
        x = __riscv_vfmadd(x, v_load(LW_F32, b->affine->scales, phase, vl), v_load(LW_F32, b->affine->shifts, phase, vl), vl);
    }
    if (ending == MERGE && addend)
        x = v_add(x, v_load(to, addend, at, vl), vl);
    if (ending == MERGE && b->relu)
        x = v_at_least(x, 0, vl);
    v_store(to, dst, at, x, vl);
}

LW_INLINE vf sum_block(const lw_blend *b, int from, int32_t k, int32_t end, size_t at, size_t vl)
{
    const float *weights = b->taps.weights;
    vf sum = v_mul(v_load(from, b->src + (b->taps.indices[k] * b->src_pitch), at, vl), weights[k], vl);
    while (++k < end)
        sum = v_add_scaled(sum, weights[k], v_load(from, b->src + (b->taps.indices[k] * b->src_pitch), at, vl), vl);
    return sum;
}

LW_INLINE void blend(const lw_blend *arguments, int from, int to, enum ending ending)
{
    const lw_blend b = *arguments;
    const float *weights = b.taps.weights;
    char *dst = b.dst;
    const char *addend = b.addend;
    for (size_t j = 0; j < b.outputs; j++, dst += b.dst_pitch, addend = addend ? addend + b.addend_pitch : NULL) {
        const int32_t start = b.taps.starts[j];
        const int32_t end = b.taps.starts[j + 1];
        if (end - start == 2) {
            const char *upper = b.src + (b.taps.indices[start] * b.src_pitch);
            const char *lower = b.src + (b.taps.indices[start + 1] * b.src_pitch);
            const float first = weights[start];
            const float second = weights[start + 1];
            for (size_t at = 0, vl; at < b.n; at += vl) {
                vl = length(ending, b.n - at);
                const vf x = v_mul(v_load(from, upper, at, vl), first, vl);
                finish(&b, to, ending, dst, addend, at, v_add_scaled(x, second, v_load(from, lower, at, vl), vl),
                       vl);
            }
        } else if (end - start == 1 && weights[start] == 1) {
            const char *row = b.src + (b.taps.indices[start] * b.src_pitch);
            for (size_t at = 0, vl; at < b.n; at += vl) {
                vl = length(ending, b.n - at);
                finish(&b, to, ending, dst, addend, at, v_load(from, row, at, vl), vl);
            }
        } else {
            for (size_t at = 0, vl; at < b.n; at += vl) {
                vl = length(ending, b.n - at);
                const int32_t split = end - start > LW_SUM_BLOCK ? start + LW_SUM_BLOCK : end;
                vf x = start < end ? sum_block(&b, from, start, split, at, vl) : v_splat(0, vl);
                for (int32_t k = split; k < end; k += LW_SUM_BLOCK)
                    x = v_add(x, sum_block(&b, from, k, end - k > LW_SUM_BLOCK ? k + LW_SUM_BLOCK : end, at, vl), vl);
                finish(&b, to, ending, dst, addend, at, x, vl);
            }
        }
    }
}

/* Each row: the kernel's name without its tier, its slot, and the arguments of `blend`. */
#define FLOAT16_BLENDS(X)                                                                                              \
    X(lw_blend_f32_f16, LW_BLEND_F32_F16, LW_F32, LW_F16, PLAIN)                                                       \
    X(lw_blend_f16_f32, LW_BLEND_F16_F32, LW_F16, LW_F32, PLAIN)                                                       \
    X(lw_blend_f16_f16, LW_BLEND_F16_F16, LW_F16, LW_F16, PLAIN)                                                       \
    X(lw_blend_affine_f32_f16, LW_BLEND_AFFINE_F32_F16, LW_F32, LW_F16, AFFINE) \
    X(lw_blend_affine_i16_f16, LW_BLEND_AFFINE_I16_F16, LW_I16, LW_F16, AFFINE) \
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
    X(lw_blend_affine_f32_f32, LW_BLEND_AFFINE_F32_F32, LW_F32, LW_F32, AFFINE) \
    X(lw_blend_affine_i16_f32, LW_BLEND_AFFINE_I16_F32, LW_I16, LW_F32, AFFINE) \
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
#define INSTALL(name, id, ...) kernels->blend[id] = PASTE(name, TIER, );
