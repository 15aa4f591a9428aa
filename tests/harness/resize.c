/* The slots that blend runs, and that filter or pick horizontally. Tables are drawn to reach both ends of a row. */
#include "resize_draws.h"

typedef enum { FLOATS, MERGE, AFFINE, FIXED } blend_kind;

static const struct {
    int from, to;
    blend_kind kind;
} BLENDS[LW_BLEND_COUNT] = {
    [LW_BLEND_F32_F32] = {LW_F32, LW_F32, FLOATS},        [LW_BLEND_F32_F16] = {LW_F32, LW_F16, FLOATS},
    [LW_BLEND_F32_BF16] = {LW_F32, LW_BF16, FLOATS},      [LW_BLEND_F32_I8] = {LW_F32, LW_I8, FLOATS},
    [LW_BLEND_F32_U8] = {LW_F32, LW_U8, FLOATS},          [LW_BLEND_F16_F32] = {LW_F16, LW_F32, FLOATS},
    [LW_BLEND_F16_F16] = {LW_F16, LW_F16, FLOATS},        [LW_BLEND_BF16_F32] = {LW_BF16, LW_F32, FLOATS},
    [LW_BLEND_I8_F32] = {LW_I8, LW_F32, FLOATS},          [LW_BLEND_U8_F32] = {LW_U8, LW_F32, FLOATS},
    [LW_BLEND_I16_F32] = {LW_I16, LW_F32, FLOATS},        [LW_BLEND_MERGE_F32] = {LW_F32, LW_F32, MERGE},
    [LW_BLEND_MERGE_F16] = {LW_F32, LW_F16, MERGE},       [LW_BLEND_STREAM_F32] = {LW_F32, LW_F32, FLOATS},
    [LW_BLEND_AFFINE_F32_F32] = {LW_F32, LW_F32, AFFINE}, [LW_BLEND_AFFINE_F32_F16] = {LW_F32, LW_F16, AFFINE},
    [LW_BLEND_AFFINE_I16_F32] = {LW_I16, LW_F32, AFFINE}, [LW_BLEND_AFFINE_I16_F16] = {LW_I16, LW_F16, AFFINE},
    [LW_BLEND_FIXED_U8_F32] = {LW_U8, LW_F32, FIXED},     [LW_BLEND_FIXED_I16_I8] = {LW_I16, LW_I8, FIXED},
    [LW_BLEND_FIXED_I16_U8] = {LW_I16, LW_U8, FIXED},
};

enum { RUNS = 5, OUTPUTS = 4, MOST_TAPS = LW_SUM_BLOCK + 3, ROWS = 3, OVERSHOOT = 16 };

static lw_taps draw_taps(blend_kind kind)
{
    static const int32_t counts[] = {1, 2, 2, 2, 0, 3, 4, 8, MOST_TAPS};
    int32_t *starts = buffer(LW_I32, OUTPUTS + 1, PLAIN);
    starts[0] = 0;
    for (size_t j = 0; j < OUTPUTS; j++)
        starts[j + 1] = starts[j] + counts[draw(kind == FIXED ? 8 : 9)];
    const size_t total = lw_max(starts[OUTPUTS], 1);
    int32_t *indices = buffer(LW_I32, total, PLAIN);
    void *weights = buffer(kind == FIXED ? LW_I16 : LW_F32, total, PLAIN);
    for (size_t k = 0; k < total; k++) {
        indices[k] = k >= 2 && draw(4) ? indices[k - 2] : (int32_t)draw(RUNS);
        if (kind == FIXED)
            ((int16_t *)weights)[k] = (int16_t)between(-2000, 4000);
        else
            ((float *)weights)[k] = draw_weight();
    }
    return (lw_taps){starts, indices, weights};
}

static void check_blend(int id, size_t n)
{
    const int from = BLENDS[id].from;
    const int to = BLENDS[id].to;
    const blend_kind kind = BLENDS[id].kind;
    CASE(kernels, "blend[%d], n = %zu", id, n)
    {
        const size_t run = kind == FIXED && from == LW_I16 ? lw_max(n, 32) : n;
        const size_t pitch = n + (4 * draw(2));
        float scales[LW_AFFINE_PERIOD + LW_AFFINE_RUN];
        float biases[LW_AFFINE_PERIOD + LW_AFFINE_RUN];
        for (size_t i = 0; i < LW_AFFINE_PERIOD + LW_AFFINE_RUN; i++) {
            scales[i] = 1.0F / (float)(2 << (i % 3));
            biases[i] = (float)(i % 4);
        }
        lw_blend blend = {.outputs = OUTPUTS, .n = n, .epilogue = {.scales = scales, .biases = biases}};
        blend.taps = draw_taps(kind);
        blend.src = draw_source(from, RUNS * run);
        blend.dst = result_buffer(to, ((OUTPUTS - 1) * pitch) + n);
        blend.src_pitch = (ptrdiff_t)(run << lw_type_shift(from));
        blend.dst_pitch = (ptrdiff_t)(pitch << lw_type_shift(to));
        if (kind == MERGE) {
            blend.epilogue = draw_clamp();
            blend.epilogue.addend_pitch = blend.dst_pitch;
            blend.epilogue.addend = draw(2) ? draw_source(to, ((OUTPUTS - 1) * pitch) + n) : draw(2) ? blend.dst : NULL;
        }
        kernels->resize.blend[id](&blend);
    }
}

/* A kernel without windows has one lane, and reads one element. */
static const struct {
    int from, to;
    size_t window, lanes, block;
} FILTERS[LW_FILTER_COUNT] = {
    [LW_FILTER_GATHER_F32] = {LW_F32, LW_F32, 1, 1, 1}, [LW_FILTER_GATHER_I8] = {LW_I8, LW_I16, 1, 1, 1},
    [LW_FILTER_GATHER_U8] = {LW_U8, LW_I16, 1, 1, 1},   [LW_FILTER_SEGMENTS_I8] = {LW_I8, LW_I16, 1, 1, 1},
    [LW_FILTER_SEGMENTS_U8] = {LW_U8, LW_I16, 1, 1, 1}, [LW_FILTER_STRETCH] = {LW_F32, LW_F32, 1, 1, 1},
    [LW_FILTER_DOTS] = {LW_F32, LW_F32, 1, 1, 4},       [LW_FILTER_PERMUTE_16] = {LW_F32, LW_F32, 16, 16, 1},
    [LW_FILTER_PERMUTE_8] = {LW_F32, LW_F32, 8, 8, 1},  [LW_FILTER_PERMUTE_4] = {LW_F32, LW_F32, 4, 4, 2},
    [LW_FILTER_SHUFFLE_I8] = {LW_I8, LW_I16, 16, 4, 4}, [LW_FILTER_SHUFFLE_U8] = {LW_U8, LW_I16, 16, 4, 4},
    [LW_FILTER_COARSE_I8] = {LW_I8, LW_I16, 16, 8, 2},  [LW_FILTER_COARSE_U8] = {LW_U8, LW_I16, 16, 8, 2},
    [LW_FILTER_SPLIT_U8] = {LW_U8, LW_I16, 16, 8, 2},   [LW_PICK_8] = {LW_U8, LW_U8, 1, 1, 1},
    [LW_PICK_16] = {LW_U16, LW_U16, 1, 1, 1},           [LW_PICK_32] = {LW_I32, LW_I32, 1, 1, 1},
    [LW_PICK_PIXELS] = {LW_U8, LW_U8, 1, 1, 1},         [LW_PICK_SHUFFLE] = {LW_U8, LW_U8, 16, 16, 1},
};

static bool takes_pairs(int id)
{
    return FILTERS[id].window == 16 && id != LW_PICK_SHUFFLE && id != LW_FILTER_PERMUTE_16;
}

static bool is_segments(int id)
{
    return id == LW_FILTER_SEGMENTS_I8 || id == LW_FILTER_SEGMENTS_U8;
}

static size_t draw_tap_count(int id)
{
    if (id >= LW_PICK_8)
        return 1;
    if (id == LW_FILTER_STRETCH || id == LW_FILTER_COARSE_I8 || id == LW_FILTER_COARSE_U8)
        return 2;
    if (id == LW_FILTER_DOTS)
        return 8 * (draw(4) ? 1 + draw(3) : MOST_TAPS);
    if (takes_pairs(id))
        return 2 * (1 + draw(3));
    return id == LW_FILTER_PERMUTE_4 && !draw(4) ? MOST_TAPS : 1 + draw(5);
}

static const uint8_t *draw_picks(int id, size_t lanes)
{
    const bool widens = id == LW_FILTER_SHUFFLE_I8 || id == LW_FILTER_SHUFFLE_U8;
    const size_t count = lanes * (widens ? 4 : takes_pairs(id) ? 2 : 1);
    uint8_t *picks = buffer(LW_U8, count, PLAIN);
    for (size_t i = 0; i < count; i++)
        picks[i] = widens && i % 2 == (id == LW_FILTER_SHUFFLE_U8) ? 128 : draw(FILTERS[id].window);
    return picks;
}

static const void *draw_filter_weights(int id, size_t count)
{
    const int type = FILTERS[id].from == LW_F32 ? LW_F32 : FILTERS[id].lanes == 8 ? LW_I8 : LW_I16;
    count *= id == LW_FILTER_SPLIT_U8 ? 2 : 1;
    void *weights = buffer(type, count, PLAIN);
    for (size_t i = 0; i < count; i++) {
        if (type == LW_F32)
            ((float *)weights)[i] = draw(3) ? draw_weight() : 0;
        else if (type == LW_I16)
            ((int16_t *)weights)[i] = (int16_t)between(-3000, 5000);
        else
            ((int8_t *)weights)[i] = (int8_t)(id == LW_FILTER_SPLIT_U8 ? between(-20, 20) : between(0, 64));
    }
    return weights;
}

static lw_filter_tables draw_tables(int id, size_t n, size_t last_offset)
{
    const size_t lanes = FILTERS[id].lanes;
    const size_t group = draw(2) ? lanes : 1 + draw(lanes);
    const size_t outputs = group * FILTERS[id].block;
    const size_t windows = (n + outputs - 1) / outputs * FILTERS[id].block;
    int32_t *offsets = buffer(LW_I32, windows, PLAIN);
    for (size_t w = 0; w < windows; w++)
        offsets[w] = (int32_t)(draw(2) ? draw(last_offset + 1) : draw(2) * last_offset);
    for (size_t w = 1; id == LW_FILTER_STRETCH && w < windows; w++)
        offsets[w] = (int32_t)lw_min(offsets[w - 1] + (draw(4) > 0), last_offset);
    lw_filter_tables tables = {.offsets = offsets, .group = id <= LW_FILTER_STRETCH ? n : group};
    tables.taps = draw_tap_count(id);
    tables.tap_step = id == LW_FILTER_DOTS || id == LW_FILTER_STRETCH ? 1 : is_segments(id) ? 3 + draw(2) : 1 + draw(4);
    tables.picks = draw_picks(id, windows * lanes);
    tables.weights = draw_filter_weights(id, windows * lanes * tables.taps);
    return tables;
}

static void check_filter(int id, size_t n)
{
    const int to = FILTERS[id].to;
    CASE(kernels, "filter[%d], n = %zu", id, n)
    {
        const size_t last_offset = draw(id == LW_FILTER_STRETCH ? n : 40);
        lw_filter filter = {.rows = 1 + draw(ROWS), .n = n};
        filter.windows = draw_tables(id, n, last_offset);
        size_t pixel = 1;
        if (id == LW_PICK_PIXELS)
            pixel = filter.windows.group = 1 + draw(draw(2) ? 40 : 300);
        if (is_segments(id))
            filter.n *= pixel = filter.windows.tap_step;
        const size_t last_tap = (filter.windows.taps - 1 - takes_pairs(id)) * filter.windows.tap_step;
        const size_t spare = id >= LW_FILTER_DOTS && id < LW_PICK_8 ? OVERSHOOT : 0;
        const char *src[ROWS];
        char *dst[ROWS];
        for (size_t r = 0; r < filter.rows; r++) {
            const size_t length = last_offset + last_tap + (FILTERS[id].window * pixel);
            src[r] = r && draw(2) ? src[r - 1] : draw_source(FILTERS[id].from, length);
            dst[r] = result_buffer(to, (n * pixel) + spare);
        }
        filter.src = src;
        filter.dst = dst;
        kernels->resize.filter[id](&filter);
        for (size_t r = 0; r < filter.rows; r++)
            memset(dst[r] + ((n * pixel) << lw_type_shift(to)), 0, spare << lw_type_shift(to));
    }
}

void check_resize(void)
{
    for (int id = 0; id < LW_BLEND_COUNT; id++)
        if (id != LW_BLEND_EVEN_ODD_U8 && CHECKS(resize.blend[id]))
            for (const size_t *n = LENGTHS; *n; n++)
                for (int again = 0; again < 2; again++)
                    check_blend(id, *n);
    for (int id = 0; id < LW_FILTER_COUNT; id++)
        if (id != LW_FILTER_TRANSPOSED && CHECKS(resize.filter[id]))
            for (const size_t *n = LENGTHS; *n && *n < 300; n++)
                for (int again = 0; again < 4; again++)
                    check_filter(id, *n);
}
