/* The kernels that every resize can fall back on. */
#include "kernels/portable/vector.h"

enum { BLEND_RUN = 64 };
enum kind { PLAIN, MERGE, AFFINE, FIXED };

/* Taps go outside a short run of elements, so that the inner loops are simple. */
LW_INLINE void blend_run(const lw_blend *b, int from, enum kind kind, size_t j, size_t at, size_t n, float *total)
{
    float sum[BLEND_RUN];
    const int32_t end = b->taps.starts[j + 1];
    for (size_t i = 0; i < n; i++)
        total[i] = end > b->taps.starts[j] ? -0.0F : 0.0F;
    for (int32_t block = b->taps.starts[j]; block < end; block += LW_SUM_BLOCK) {
        for (size_t i = 0; i < n; i++)
            sum[i] = -0.0F;
        for (int32_t k = block; k < end && k < block + LW_SUM_BLOCK; k++) {
            const char *row = b->src + (b->taps.indices[k] * b->src_pitch);
            const float weight = kind == FIXED ? (float)((const int16_t *)b->taps.weights)[k] / (1 << LW_WEIGHT_BITS)
                                               : ((const float *)b->taps.weights)[k];
            for (size_t i = 0; i < n; i++)
                sum[i] += weight * load_element(from, row, at + i);
        }
        for (size_t i = 0; i < n; i++)
            total[i] += sum[i];
    }
}

LW_INLINE void merge(const lw_epilogue *epilogue, int type, size_t j, size_t at, size_t n, float *x)
{
    for (size_t i = 0; epilogue->addend && i < n; i++)
        x[i] += load_element(type, epilogue->addend + ((ptrdiff_t)j * epilogue->addend_pitch), at + i);
    for (size_t i = 0; epilogue->clamps && i < n; i++)
        x[i] = v_at_least(x[i], epilogue->low, 1);
    for (size_t i = 0; LW_HAS_UPPER_BOUND(*epilogue) && i < n; i++)
        x[i] = v_at_most(x[i], epilogue->high, 1);
}

LW_INLINE void blend(const lw_blend *b, int from, int to, enum kind kind)
{
    const lw_epilogue epilogue = b->epilogue;
    float x[BLEND_RUN];
    for (size_t j = 0; j < b->outputs; j++) {
        char *dst = b->dst + ((ptrdiff_t)j * b->dst_pitch);
        for (size_t at = 0; at < b->n; at += BLEND_RUN) {
            const size_t n = lw_min(b->n - at, BLEND_RUN);
            blend_run(b, from, kind, j, at, n, x);
            if (kind == MERGE)
                merge(&epilogue, to, j, at, n, x);
            for (size_t i = 0, phase = at % LW_AFFINE_PERIOD; i < n; i++, phase++)
                store_element(to, dst, at + i,
                              kind == AFFINE ? (x[i] * epilogue.scales[phase]) + epilogue.biases[phase] : x[i]);
        }
    }
}

/* Each row: the kernel, its slot, and the arguments of `blend`. */
#define BLENDS(X)                                                                                                      \
    X(lw_blend_f32_f32_portable, LW_BLEND_F32_F32, LW_F32, LW_F32, PLAIN)                                              \
    X(lw_blend_f32_f16_portable, LW_BLEND_F32_F16, LW_F32, LW_F16, PLAIN)                                              \
    X(lw_blend_f32_bf16_portable, LW_BLEND_F32_BF16, LW_F32, LW_BF16, PLAIN)                                           \
    X(lw_blend_f32_i8_portable, LW_BLEND_F32_I8, LW_F32, LW_I8, PLAIN)                                                 \
    X(lw_blend_f32_u8_portable, LW_BLEND_F32_U8, LW_F32, LW_U8, PLAIN)                                                 \
    X(lw_blend_f16_f32_portable, LW_BLEND_F16_F32, LW_F16, LW_F32, PLAIN)                                              \
    X(lw_blend_f16_f16_portable, LW_BLEND_F16_F16, LW_F16, LW_F16, PLAIN)                                              \
    X(lw_blend_bf16_f32_portable, LW_BLEND_BF16_F32, LW_BF16, LW_F32, PLAIN)                                           \
    X(lw_blend_i8_f32_portable, LW_BLEND_I8_F32, LW_I8, LW_F32, PLAIN)                                                 \
    X(lw_blend_u8_f32_portable, LW_BLEND_U8_F32, LW_U8, LW_F32, PLAIN)                                                 \
    X(lw_blend_i16_f32_portable, LW_BLEND_I16_F32, LW_I16, LW_F32, PLAIN)                                              \
    X(lw_blend_merge_f32_portable, LW_BLEND_MERGE_F32, LW_F32, LW_F32, MERGE)                                          \
    X(lw_blend_merge_f16_portable, LW_BLEND_MERGE_F16, LW_F32, LW_F16, MERGE)                                          \
    X(lw_blend_affine_f32_f32_portable, LW_BLEND_AFFINE_F32_F32, LW_F32, LW_F32, AFFINE)                               \
    X(lw_blend_affine_f32_f16_portable, LW_BLEND_AFFINE_F32_F16, LW_F32, LW_F16, AFFINE)                               \
    X(lw_blend_affine_i16_f32_portable, LW_BLEND_AFFINE_I16_F32, LW_I16, LW_F32, AFFINE)                               \
    X(lw_blend_affine_i16_f16_portable, LW_BLEND_AFFINE_I16_F16, LW_I16, LW_F16, AFFINE)                               \
    X(lw_blend_fixed_u8_f32_portable, LW_BLEND_FIXED_U8_F32, LW_U8, LW_F32, FIXED)
#define DEFINE(name, slot, ...) LW_KERNEL(name, lw_blend, blend(arguments, __VA_ARGS__))
#define INSTALL(name, slot, ...) kernels->resize.blend[slot] = name;
BLENDS(DEFINE)

LW_INLINE float dot(const float *src, size_t src_step, const float *weights, size_t weight_step, size_t taps)
{
    float total = 0;
    for (size_t block = 0; block < taps; block += LW_SUM_BLOCK) {
        float sum = 0;
        for (size_t k = block; k < lw_min(taps, block + LW_SUM_BLOCK); k++)
            if (weights[k * weight_step] != 0)
                sum += weights[k * weight_step] * src[k * src_step];
        total += sum;
    }
    return total;
}

/* `output` gives element i of one row. */
#define FILTER(name, Type, output)                                                                                     \
    static void name(const lw_filter *f)                                                                               \
    {                                                                                                                  \
        const lw_filter_tables w = f->windows;                                                                         \
        for (size_t r = 0; r < f->rows; r++) {                                                                         \
            const Type *src = (const Type *)f->src[r];                                                                 \
            void *dst = f->dst[r];                                                                                     \
            for (size_t i = 0, n = f->n; i < n; i++)                                                                   \
                ((Type *)dst)[i] = (output);                                                                           \
        }                                                                                                              \
    }
FILTER(lw_filter_gather_f32_portable, float,
       dot(src + w.offsets[i], w.tap_step, (const float *)w.weights + i, w.group, w.taps))
FILTER(lw_filter_dots_portable, float, dot(src + w.offsets[i], 1, (const float *)w.weights + (i * w.taps), 1, w.taps))
FILTER(lw_pick_8_portable, uint8_t, src[w.offsets[i]])
FILTER(lw_pick_16_portable, uint16_t, src[w.offsets[i]])
FILTER(lw_pick_32_portable, uint32_t, src[w.offsets[i]])

static void lw_pick_pixels_portable(const lw_filter *f)
{
    for (size_t r = 0; r < f->rows; r++)
        for (size_t i = 0; i < f->n; i++)
            memcpy(f->dst[r] + (i * f->windows.group), f->src[r] + f->windows.offsets[i], f->windows.group);
}

void lw_install_resize_portable(lw_kernels *kernels)
{
    BLENDS(INSTALL)
    kernels->resize.filter[LW_FILTER_GATHER_F32] = lw_filter_gather_f32_portable;
    kernels->resize.filter[LW_FILTER_STRETCH] = lw_filter_gather_f32_portable;
    kernels->resize.filter[LW_FILTER_DOTS] = lw_filter_dots_portable;
    kernels->resize.filter[LW_PICK_8] = lw_pick_8_portable;
    kernels->resize.filter[LW_PICK_16] = lw_pick_16_portable;
    kernels->resize.filter[LW_PICK_32] = lw_pick_32_portable;
    kernels->resize.filter[LW_PICK_PIXELS] = lw_pick_pixels_portable;
}
