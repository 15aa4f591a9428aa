/* Plain C for the slots of resizing that only vector kernels fill. It is what those are held against. */
#include "harness.h"
#include "kernels/portable/elements.h"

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

LW_INLINE size_t even_odd_place(size_t i)
{
    return (i - (i % LW_EVEN_ODD_BLOCK)) + (i % 2 * LW_EVEN_ODD_BLOCK / 2) + (i % LW_EVEN_ODD_BLOCK / 2);
}

static void reference_even_odd_u8(const lw_blend *b)
{
    for (size_t j = 0; j < b->outputs; j++) {
        for (size_t i = 0; i < b->n || i % LW_EVEN_ODD_BLOCK; i++) {
            int sum = 128 - (128 << 15);
            for (int32_t k = b->taps.starts[j]; k < b->taps.starts[j + 1] && i < b->n; k++)
                sum += ((const int16_t *)b->taps.weights)[k] * (uint8_t)b->src[(b->taps.indices[k] * b->src_pitch) + i];
            ((int16_t *)(b->dst + ((ptrdiff_t)j * b->dst_pitch)))[even_odd_place(i)] =
                (int16_t)(sum >> (15 - LW_EVEN_ODD_BITS));
        }
    }
}

LW_INLINE int byte_at(int type, const char *src, size_t i)
{
    return type == LW_U8 ? ((const uint8_t *)src)[i] : ((const int8_t *)src)[i];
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

LW_INLINE float float_windows(const lw_filter_tables *w, size_t lanes, const float *src, size_t i)
{
    const size_t window = i / w->group;
    const size_t pick = w->picks[(window * lanes) + (i % w->group)];
    const size_t lane = (window * lanes) + (lanes == 4 ? pick : i % w->group);
    const size_t block = lw_max(lanes, 8);
    const float *weights = (const float *)w->weights + (lane / block * block * w->taps) + (lane % block);
    float sum = 0;
    for (size_t k = 0; k < w->taps; k++)
        if (weights[block * k] != 0)
            sum += weights[block * k] * src[w->offsets[window] + pick + (k * w->tap_step)];
    return sum;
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

LW_INLINE int16_t transposed(const lw_filter_tables *w, const int16_t *src, size_t i)
{
    const size_t pixel = i / w->group;
    const int16_t *weights = (const int16_t *)w->weights + (2 * pixel * w->taps);
    int sum = 1 + (128 << LW_EVEN_ODD_BITS);
    for (size_t k = 0, at = w->offsets[pixel] + w->picks[i % w->group]; k < w->taps; k++, at += w->tap_step)
        sum += ((weights[2 * k] * src[even_odd_place(at)]) + (1 << 14)) >> 15;
    return (int16_t)(sum >> (LW_EVEN_ODD_BITS - LW_ROW_BITS));
}

static void reference_stream_f32(const lw_blend *b)
{
    for (size_t j = 0; j < b->outputs; j++) {
        for (size_t i = 0; i < b->n; i++) {
            float sum = 0;
            for (int32_t k = b->taps.starts[j]; k < b->taps.starts[j + 1]; k++)
                sum += ((const float *)b->taps.weights)[k] *
                       load_element(LW_F32, b->src + (b->taps.indices[k] * b->src_pitch), i);
            store_element(LW_F32, b->dst + ((ptrdiff_t)j * b->dst_pitch), i, sum);
        }
    }
}

static void reference_fixed_i16_i8(const lw_blend *b)
{
    blend_fixed(b, INT8_MIN, INT8_MAX);
}

static void reference_fixed_i16_u8(const lw_blend *b)
{
    blend_fixed(b, 0, UINT8_MAX);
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
FILTER(reference_gather_i8, int16_t, char, gather_bytes(&w, LW_I8, src, i))
FILTER(reference_gather_u8, int16_t, char, gather_bytes(&w, LW_U8, src, i))
FILTER(reference_segments_i8, int16_t, char, segments(&w, LW_I8, src, i))
FILTER(reference_segments_u8, int16_t, char, segments(&w, LW_U8, src, i))
FILTER(reference_permute_16, float, float, float_windows(&w, 16, src, i))
FILTER(reference_permute_8, float, float, float_windows(&w, 8, src, i))
FILTER(reference_permute_4, float, float, float_windows(&w, 4, src, i))
FILTER(reference_shuffle_i8, int16_t, char, shuffle(&w, LW_I8, src, i))
FILTER(reference_shuffle_u8, int16_t, char, shuffle(&w, LW_U8, src, i))
FILTER(reference_coarse_i8, int16_t, char, coarse(&w, LW_I8, src, i))
FILTER(reference_coarse_u8, int16_t, char, coarse(&w, LW_U8, src, i))
FILTER(reference_split_u8, int16_t, uint8_t, split(&w, src, i))
FILTER(reference_transposed, int16_t, int16_t, transposed(&w, src, i))
FILTER(reference_pick_shuffle, char, char, src[w.offsets[i / w.group] + w.picks[(i / w.group * 16) + (i % w.group)]])

LW_INLINE float interpolated(const lw_channels *b, int type, size_t row, size_t pixel, size_t i)
{
    const lw_epilogue *e = &b->epilogue;
    float sum =
        e->addend ? load_element(type, e->addend + ((ptrdiff_t)row * e->addend_pitch), (pixel * b->n) + i) : -0.0F;
    for (size_t s = 0; s < b->source_rows; s++)
        for (int32_t k = b->taps.starts[pixel]; k < b->taps.starts[pixel + 1]; k++)
            sum += b->row_weights[row][s] * ((const float *)b->taps.weights)[k] *
                   load_element(type, b->src[s], (b->taps.indices[k] * b->n) + i);
    sum = e->clamps && sum < e->low ? e->low : sum;
    return e->clamps && sum > e->high ? e->high : sum;
}

#define CHANNELS(name, type)                                                                                           \
    static void name(const lw_channels *b)                                                                             \
    {                                                                                                                  \
        for (size_t r = 0; r < b->rows; r++)                                                                           \
            for (size_t i = 0; i < b->pixels * b->n; i++)                                                              \
                store_element(type, b->dst[r], i, interpolated(b, type, r, i / b->n, i % b->n));                       \
    }
CHANNELS(reference_channels_f32, LW_F32)
CHANNELS(reference_channels_f16, LW_F16)
CHANNELS(reference_channels_i8, LW_I8)
CHANNELS(reference_channels_u8, LW_U8)

LW_INLINE int between_columns(const lw_filter_tables *w, const char *row, size_t pixel, size_t channel)
{
    const size_t block = pixel / LW_COLOR_BLOCK;
    const size_t lane = (pixel / 4 % 2 * 8) + (pixel / 8 % 2 * 4) + (pixel % 4);
    const uint8_t *picks =
        w->picks + (128 * block) + (lane / 2 % 4 * 32) + (lane / 8 * 16) + (4 * channel) + (lane % 2 * 2);
    const int8_t *weights = (const int8_t *)w->weights + (64 * block) + (2 * lane);
    int sum = 0;
    for (size_t tap = 0; tap < 2; tap++) {
        const size_t first = (block * LW_COLOR_BLOCK) + (lane & ~(size_t)1);
        const size_t at = w->group == 2 ? w->offsets[first / 2] + picks[tap]
                                        : w->offsets[first + (picks[tap] / 8)] + (picks[tap] % 8);
        sum += ((weights[tap] * (1 << LW_ROW_BITS)) + weights[32 + tap]) * (uint8_t)row[at];
    }
    return sum >> LW_ROW_BITS;
}

LW_INLINE void color(const lw_color *k, int type)
{
    for (size_t i = 0; i < k->pixels; i++) {
        for (size_t c = 0; c < k->channels; c++) {
            const int upper = between_columns(&k->tables, k->rows[0], i, c);
            const int lower = between_columns(&k->tables, k->rows[1], i, c);
            const int value = upper + ((((lower - upper) * k->lower_weight) + (1 << 14)) >> 15);
            const float scale = k->epilogue.scales ? k->epilogue.scales[c] : 1;
            const float bias = k->epilogue.biases ? k->epilogue.biases[c] : 0;
            if (type == LW_U8)
                k->dst[(i * k->channels) + c] = (char)((value + (1 << (LW_ROW_BITS - 1))) >> LW_ROW_BITS);
            else
                store_element(type, k->dst + ((ptrdiff_t)c * k->plane_pitch), i,
                              ((float)value * scale / (1 << LW_ROW_BITS)) + bias);
        }
    }
}

#define COLOR(name, type)                                                                                              \
    static void name(const lw_color *k)                                                                                \
    {                                                                                                                  \
        color(k, type);                                                                                                \
    }
COLOR(reference_color_u8, LW_U8)
COLOR(reference_color_f32, LW_F32)
COLOR(reference_color_f16, LW_F16)

#define FILL(slot, reference) kernels->resize.slot = kernels->resize.slot ? kernels->resize.slot : (reference)

void install_resize_references(lw_kernels *kernels)
{
    FILL(blend[LW_BLEND_FIXED_I16_I8], reference_fixed_i16_i8);
    FILL(blend[LW_BLEND_FIXED_I16_U8], reference_fixed_i16_u8);
    FILL(blend[LW_BLEND_EVEN_ODD_U8], reference_even_odd_u8);
    FILL(blend[LW_BLEND_STREAM_F32], reference_stream_f32);
    FILL(filter[LW_FILTER_GATHER_I8], reference_gather_i8);
    FILL(filter[LW_FILTER_GATHER_U8], reference_gather_u8);
    FILL(filter[LW_FILTER_SEGMENTS_I8], reference_segments_i8);
    FILL(filter[LW_FILTER_SEGMENTS_U8], reference_segments_u8);
    FILL(filter[LW_FILTER_PERMUTE_16], reference_permute_16);
    FILL(filter[LW_FILTER_PERMUTE_8], reference_permute_8);
    FILL(filter[LW_FILTER_PERMUTE_4], reference_permute_4);
    FILL(filter[LW_FILTER_SHUFFLE_I8], reference_shuffle_i8);
    FILL(filter[LW_FILTER_SHUFFLE_U8], reference_shuffle_u8);
    FILL(filter[LW_FILTER_COARSE_I8], reference_coarse_i8);
    FILL(filter[LW_FILTER_COARSE_U8], reference_coarse_u8);
    FILL(filter[LW_FILTER_SPLIT_U8], reference_split_u8);
    FILL(filter[LW_FILTER_TRANSPOSED], reference_transposed);
    FILL(filter[LW_PICK_SHUFFLE], reference_pick_shuffle);
    FILL(channels[LW_F32], reference_channels_f32);
    FILL(channels[LW_F16], reference_channels_f16);
    FILL(channels[LW_I8], reference_channels_i8);
    FILL(channels[LW_U8], reference_channels_u8);
    FILL(color[LW_F32], reference_color_f32);
    FILL(color[LW_F16], reference_color_f16);
    FILL(color[LW_U8], reference_color_u8);
}
