#include "kernels/portable/elements.h"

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

LW_INLINE void blend(const lw_blend *b, int from, int to, enum kind kind)
{
    const bool merges = kind == MERGE;
    float total[BLEND_RUN];
    for (size_t j = 0; j < b->outputs; j++) {
        char *dst = b->dst + ((ptrdiff_t)j * b->dst_pitch);
        for (size_t at = 0; at < b->n; at += BLEND_RUN) {
            const size_t n = lw_min(b->n - at, BLEND_RUN);
            blend_run(b, from, kind, j, at, n, total);
            for (size_t i = 0; i < n; i++) {
                float x = total[i];
                if (kind == AFFINE)
                    x = (x * b->affine->scales[(at % LW_AFFINE_PERIOD) + i]) +
                        b->affine->shifts[(at % LW_AFFINE_PERIOD) + i];
                if (merges && b->addend)
                    x += load_element(to, b->addend + ((ptrdiff_t)j * b->addend_pitch), at + i);
                store_element(to, dst, at + i, merges && b->relu && x < 0 ? 0 : x);
            }
        }
    }
}

LW_INLINE void blend_fixed(const lw_blend *b, int low, int high)
{
    const int16_t *weights = b->taps.weights;
    for (size_t j = 0; j < b->outputs; j++) {
        for (size_t i = 0; i < b->n; i++) {
            int sum = 1 << (LW_ROW_BITS - 2);
            for (int32_t k = b->taps.starts[j]; k < b->taps.starts[j + 1]; k++) {
                const int16_t *row = (const int16_t *)(b->src + (b->taps.indices[k] * b->src_pitch));
                sum += ((weights[k] * row[i]) + (1 << LW_WEIGHT_BITS)) >> (LW_WEIGHT_BITS + 1);
            }
            sum >>= LW_ROW_BITS - 1;
            b->dst[((ptrdiff_t)j * b->dst_pitch) + (ptrdiff_t)i] = (char)(sum < low ? low : sum > high ? high : sum);
        }
    }
}

LW_INLINE size_t dealt_place(size_t i)
{
    return (i - (i % LW_DEALT_BLOCK)) + (i % 2 * LW_DEALT_BLOCK / 2) + (i % LW_DEALT_BLOCK / 2);
}

LW_INLINE void blend_dealt(const lw_blend *b)
{
    for (size_t j = 0; j < b->outputs; j++) {
        for (size_t i = 0; i < b->n || i % LW_DEALT_BLOCK; i++) {
            int sum = 128 - (128 << 15);
            for (int32_t k = b->taps.starts[j]; k < b->taps.starts[j + 1] && i < b->n; k++)
                sum += ((const int16_t *)b->taps.weights)[k] * (uint8_t)b->src[(b->taps.indices[k] * b->src_pitch) + i];
            ((int16_t *)(b->dst + ((ptrdiff_t)j * b->dst_pitch)))[dealt_place(i)] =
                (int16_t)(sum >> (15 - LW_DEALT_BITS));
        }
    }
}

#define BLEND(name, call)                                                                                              \
    static void name(const lw_blend *b)                                                                                \
    {                                                                                                                  \
        call;                                                                                                          \
    }
BLEND(lw_blend_f32_f32_portable, blend(b, LW_F32, LW_F32, PLAIN))
BLEND(lw_blend_f32_f16_portable, blend(b, LW_F32, LW_F16, PLAIN))
BLEND(lw_blend_f32_bf16_portable, blend(b, LW_F32, LW_BF16, PLAIN))
BLEND(lw_blend_f32_i8_portable, blend(b, LW_F32, LW_I8, PLAIN))
BLEND(lw_blend_f32_u8_portable, blend(b, LW_F32, LW_U8, PLAIN))
BLEND(lw_blend_f16_f32_portable, blend(b, LW_F16, LW_F32, PLAIN))
BLEND(lw_blend_f16_f16_portable, blend(b, LW_F16, LW_F16, PLAIN))
BLEND(lw_blend_bf16_f32_portable, blend(b, LW_BF16, LW_F32, PLAIN))
BLEND(lw_blend_i8_f32_portable, blend(b, LW_I8, LW_F32, PLAIN))
BLEND(lw_blend_u8_f32_portable, blend(b, LW_U8, LW_F32, PLAIN))
BLEND(lw_blend_i16_f32_portable, blend(b, LW_I16, LW_F32, PLAIN))
BLEND(lw_blend_merge_f32_portable, blend(b, LW_F32, LW_F32, MERGE))
BLEND(lw_blend_merge_f16_portable, blend(b, LW_F32, LW_F16, MERGE))
BLEND(lw_blend_affine_f32_f32_portable, blend(b, LW_F32, LW_F32, AFFINE))
BLEND(lw_blend_affine_f32_f16_portable, blend(b, LW_F32, LW_F16, AFFINE))
BLEND(lw_blend_affine_i16_f32_portable, blend(b, LW_I16, LW_F32, AFFINE))
BLEND(lw_blend_affine_i16_f16_portable, blend(b, LW_I16, LW_F16, AFFINE))
BLEND(lw_blend_fixed_u8_f32_portable, blend(b, LW_U8, LW_F32, FIXED))
BLEND(lw_blend_fixed_i16_i8_portable, blend_fixed(b, INT8_MIN, INT8_MAX))
BLEND(lw_blend_fixed_i16_u8_portable, blend_fixed(b, 0, UINT8_MAX))
BLEND(lw_blend_dealt_u8_portable, blend_dealt(b))

/* Filters: each function gives output i of one row. */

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

LW_INLINE int byte_at(int type, const char *src, size_t i)
{
    return type == LW_U8 ? ((const uint8_t *)src)[i] : ((const int8_t *)src)[i];
}

LW_INLINE float gather_floats(const lw_filter_tables *w, const float *src, size_t i)
{
    return dot(src + w->offsets[i], w->tap_step, (const float *)w->weights + i, w->group, w->taps);
}

LW_INLINE int16_t gather_bytes(const lw_filter_tables *w, int type, const char *src, size_t i)
{
    int sum = 0;
    for (size_t k = 0; k < w->taps; k++)
        sum +=
            ((const int16_t *)w->weights)[(k * w->group) + i] * byte_at(type, src, w->offsets[i] + (k * w->tap_step));
    return (int16_t)(sum >> (LW_WEIGHT_BITS - LW_ROW_BITS));
}

LW_INLINE int16_t segments(const lw_filter_tables *w, int type, const char *src, size_t i)
{
    return gather_bytes(w, type, src + (i % w->tap_step), i / w->tap_step);
}

LW_INLINE float dots(const lw_filter_tables *w, const float *src, size_t i)
{
    return dot(src + w->offsets[i], 1, (const float *)w->weights + (i * w->taps), 1, w->taps);
}

LW_INLINE float float_windows(const lw_filter_tables *w, size_t lanes, const float *src, size_t i)
{
    const size_t window = i / w->group;
    const size_t pick = w->picks[(window * lanes) + (i % w->group)];
    const size_t lane = (window * lanes) + (lanes == 4 ? pick : i % w->group);
    const float *weights = (const float *)w->weights + (lane / 8 * 8 * w->taps) + (lane % 8);
    return dot(src + w->offsets[window] + pick, w->tap_step, weights, 8, w->taps);
}

LW_INLINE int16_t shuffle(const lw_filter_tables *w, int type, const char *src, size_t i)
{
    const size_t lane = (i / w->group * 4) + (i % w->group);
    const int16_t *weights = (const int16_t *)w->weights + (lane / 16 * 16 * w->taps) + (lane % 16 * 2);
    int sum = 0;
    for (size_t k = 0; k < w->taps; k++) {
        const size_t pick = w->picks[(lane * 4) + (k % 2 * 2) + (type == LW_I8)];
        sum += weights[(k / 2 * 32) + (k % 2)] *
               byte_at(type, src, w->offsets[lane / 4] + (k / 2 * 2 * w->tap_step) + pick);
    }
    return (int16_t)(sum >> (LW_WEIGHT_BITS - LW_ROW_BITS));
}

LW_INLINE int16_t coarse(const lw_filter_tables *w, int type, const char *src, size_t i)
{
    const size_t pair = 2 * ((i / w->group * 8) + (i % w->group));
    const uint8_t *weights = w->weights;
    src += w->offsets[i / w->group];
    return (int16_t)((weights[pair] * byte_at(type, src, w->picks[pair])) +
                     (weights[pair + 1] * byte_at(type, src, w->picks[pair + 1])));
}

LW_INLINE int16_t split(const lw_filter_tables *w, const uint8_t *src, size_t i)
{
    const size_t lane = (i / w->group * 8) + (i % w->group);
    const int8_t *weights = (const int8_t *)w->weights + (lane / 16 * 32 * w->taps) + (lane % 16 * 2);
    int sum = 0;
    for (size_t k = 0; k < w->taps; k++) {
        const int8_t *parts = weights + (k / 2 * 64) + (k % 2);
        const int weight = (parts[0] * (1 << LW_ROW_BITS)) + parts[32];
        sum += weight * src[w->offsets[lane / 8] + (k / 2 * 2 * w->tap_step) + w->picks[(2 * lane) + (k % 2)]];
    }
    return (int16_t)(sum >> LW_ROW_BITS);
}

LW_INLINE int16_t turned(const lw_filter_tables *w, const int16_t *src, size_t i)
{
    const size_t pixel = i / w->group;
    const int16_t *weights = (const int16_t *)w->weights + (2 * pixel * w->taps);
    int sum = 1 + (128 << LW_DEALT_BITS);
    for (size_t k = 0, at = w->offsets[pixel] + w->picks[i % w->group]; k < w->taps; k++, at += w->tap_step)
        sum += ((weights[2 * k] * src[dealt_place(at)]) + (1 << 14)) >> 15;
    return (int16_t)(sum >> (LW_DEALT_BITS - LW_ROW_BITS));
}

#define FILTER(name, To, From, output)                                                                                 \
    static void name(const lw_filter *f)                                                                               \
    {                                                                                                                  \
        const lw_filter_tables w = f->windows;                                                                         \
        for (size_t r = 0; r < f->rows; r++) {                                                                         \
            const From *src = (const From *)f->src[r];                                                                 \
            void *dst = f->dst[r];                                                                                     \
            for (size_t i = 0, n = f->n; i < n; i++)                                                                   \
                ((To *)dst)[i] = (output);                                                                             \
        }                                                                                                              \
    }
FILTER(lw_filter_gather_f32_portable, float, float, gather_floats(&w, src, i))
FILTER(lw_filter_gather_i8_portable, int16_t, char, gather_bytes(&w, LW_I8, src, i))
FILTER(lw_filter_gather_u8_portable, int16_t, char, gather_bytes(&w, LW_U8, src, i))
FILTER(lw_filter_segments_i8_portable, int16_t, char, segments(&w, LW_I8, src, i))
FILTER(lw_filter_segments_u8_portable, int16_t, char, segments(&w, LW_U8, src, i))
FILTER(lw_filter_dots_portable, float, float, dots(&w, src, i))
FILTER(lw_filter_octets_portable, float, float, float_windows(&w, 8, src, i))
FILTER(lw_filter_quads_portable, float, float, float_windows(&w, 4, src, i))
FILTER(lw_filter_shuffle_i8_portable, int16_t, char, shuffle(&w, LW_I8, src, i))
FILTER(lw_filter_shuffle_u8_portable, int16_t, char, shuffle(&w, LW_U8, src, i))
FILTER(lw_filter_coarse_i8_portable, int16_t, char, coarse(&w, LW_I8, src, i))
FILTER(lw_filter_coarse_u8_portable, int16_t, char, coarse(&w, LW_U8, src, i))
FILTER(lw_filter_split_u8_portable, int16_t, uint8_t, split(&w, src, i))
FILTER(lw_filter_turned_portable, int16_t, int16_t, turned(&w, src, i))
FILTER(lw_pick_8_portable, uint8_t, uint8_t, src[w.offsets[i]])
FILTER(lw_pick_16_portable, uint16_t, uint16_t, src[w.offsets[i]])
FILTER(lw_pick_32_portable, uint32_t, uint32_t, src[w.offsets[i]])
FILTER(lw_pick_shuffle_portable, char, char, src[w.offsets[i / w.group] + w.picks[(i / w.group * 16) + (i % w.group)]])

static void lw_pick_pixels_portable(const lw_filter *f)
{
    for (size_t r = 0; r < f->rows; r++)
        for (size_t i = 0; i < f->n; i++)
            memcpy(f->dst[r] + (i * f->windows.group), f->src[r] + f->windows.offsets[i], f->windows.group);
}

void lw_install_resize_portable(lw_kernels *kernels)
{
    kernels->resize = (lw_resize_kernels){
        .blend =
            {
                [LW_BLEND_F32_F32] = lw_blend_f32_f32_portable,
                [LW_BLEND_F32_F16] = lw_blend_f32_f16_portable,
                [LW_BLEND_F32_BF16] = lw_blend_f32_bf16_portable,
                [LW_BLEND_F32_I8] = lw_blend_f32_i8_portable,
                [LW_BLEND_F32_U8] = lw_blend_f32_u8_portable,
                [LW_BLEND_F16_F32] = lw_blend_f16_f32_portable,
                [LW_BLEND_F16_F16] = lw_blend_f16_f16_portable,
                [LW_BLEND_BF16_F32] = lw_blend_bf16_f32_portable,
                [LW_BLEND_I8_F32] = lw_blend_i8_f32_portable,
                [LW_BLEND_U8_F32] = lw_blend_u8_f32_portable,
                [LW_BLEND_I16_F32] = lw_blend_i16_f32_portable,
                [LW_BLEND_MERGE_F32] = lw_blend_merge_f32_portable,
                [LW_BLEND_MERGE_F16] = lw_blend_merge_f16_portable,
                [LW_BLEND_STREAM_F32] = lw_blend_f32_f32_portable,
                [LW_BLEND_AFFINE_F32_F32] = lw_blend_affine_f32_f32_portable,
                [LW_BLEND_AFFINE_F32_F16] = lw_blend_affine_f32_f16_portable,
                [LW_BLEND_AFFINE_I16_F32] = lw_blend_affine_i16_f32_portable,
                [LW_BLEND_AFFINE_I16_F16] = lw_blend_affine_i16_f16_portable,
                [LW_BLEND_FIXED_U8_F32] = lw_blend_fixed_u8_f32_portable,
                [LW_BLEND_FIXED_I16_I8] = lw_blend_fixed_i16_i8_portable,
                [LW_BLEND_FIXED_I16_U8] = lw_blend_fixed_i16_u8_portable,
                [LW_BLEND_EVEN_ODD_U8] = lw_blend_dealt_u8_portable,
            },
        .filter =
            {
                [LW_FILTER_GATHER_F32] = lw_filter_gather_f32_portable,
                [LW_FILTER_GATHER_I8] = lw_filter_gather_i8_portable,
                [LW_FILTER_GATHER_U8] = lw_filter_gather_u8_portable,
                [LW_FILTER_SEGMENTS_I8] = lw_filter_segments_i8_portable,
                [LW_FILTER_SEGMENTS_U8] = lw_filter_segments_u8_portable,
                [LW_FILTER_STRETCH] = lw_filter_gather_f32_portable,
                [LW_FILTER_DOTS] = lw_filter_dots_portable,
                [LW_FILTER_PERMUTE_8] = lw_filter_octets_portable,
                [LW_FILTER_PERMUTE_4] = lw_filter_quads_portable,
                [LW_FILTER_SHUFFLE_I8] = lw_filter_shuffle_i8_portable,
                [LW_FILTER_SHUFFLE_U8] = lw_filter_shuffle_u8_portable,
                [LW_FILTER_COARSE_I8] = lw_filter_coarse_i8_portable,
                [LW_FILTER_COARSE_U8] = lw_filter_coarse_u8_portable,
                [LW_FILTER_SPLIT_U8] = lw_filter_split_u8_portable,
                [LW_FILTER_TRANSPOSED] = lw_filter_turned_portable,
                [LW_PICK_8] = lw_pick_8_portable,
                [LW_PICK_16] = lw_pick_16_portable,
                [LW_PICK_32] = lw_pick_32_portable,
                [LW_PICK_PIXELS] = lw_pick_pixels_portable,
                [LW_PICK_SHUFFLE] = lw_pick_shuffle_portable,
            },
    };
}
