/* The slots that make rows of a resize straight from the source. */
#include "resize_draws.h"

enum { SOURCE_PIXELS = 4, MOST_PIXELS = 6 };

/* One weight or two that sum to 1. Ninths of integers are far enough from any tie. */
static void draw_shares(float *weights, size_t count)
{
    weights[0] = count == 1 ? 1 : (float)between(1, 2) / 3;
    if (count == 2)
        weights[1] = 1 - weights[0];
}

static lw_taps draw_neighbours(size_t pixels, bool are_shares)
{
    int32_t *starts = buffer(LW_I32, pixels + 1, PLAIN);
    starts[0] = 0;
    for (size_t j = 0; j < pixels; j++)
        starts[j + 1] = starts[j] + (draw(4) ? 2 : 1);
    int32_t *indices = buffer(LW_I32, starts[pixels], PLAIN);
    float *weights = buffer(LW_F32, starts[pixels], PLAIN);
    for (size_t j = 0, left = 0; j < pixels; j++, left = draw(2) ? left : draw(SOURCE_PIXELS - 1)) {
        for (int32_t k = starts[j]; k < starts[j + 1]; k++) {
            indices[k] = (int32_t)left + k - starts[j];
            weights[k] = draw_weight();
        }
        if (are_shares)
            draw_shares(weights + starts[j], starts[j + 1] - starts[j]);
    }
    return (lw_taps){starts, indices, weights};
}

static void check_channels(int type, size_t n)
{
    const bool are_bytes = !lw_type_shift(type);
    CASE(kernels, "channels[%d], n = %zu", type, n)
    {
        lw_channels rows = {.n = n};
        rows.rows = 1 + draw(2);
        rows.source_rows = 1 + draw(2);
        rows.pixels = 1 + draw(MOST_PIXELS);
        rows.epilogue = are_bytes ? (lw_epilogue){0} : draw_clamp();
        rows.taps = draw_neighbours(rows.pixels, are_bytes);
        for (size_t s = 0; s < rows.source_rows; s++)
            rows.src[s] = draw_source(type, SOURCE_PIXELS * n);
        const size_t pitch = (rows.pixels * n) + draw(3);
        const size_t elements = ((rows.rows - 1) * pitch) + (rows.pixels * n);
        char *dst = result_buffer(type, elements);
        rows.epilogue.addend_pitch = (ptrdiff_t)(pitch << lw_type_shift(type));
        if (!are_bytes && draw(3))
            rows.epilogue.addend = draw(2) ? dst : draw_source(type, elements);
        for (size_t r = 0; r < rows.rows; r++) {
            const size_t lighter = draw(rows.source_rows);
            rows.row_weights[r][lighter] = draw(2) ? 0.25F : -0.5F; /* so that ratios are exact */
            rows.row_weights[r][!lighter] = (float)between(1, 4) / 4;
            if (are_bytes)
                draw_shares(rows.row_weights[r], rows.source_rows);
            rows.dst[r] = dst + ((ptrdiff_t)r * rows.epilogue.addend_pitch);
        }
        kernels->resize.channels[type](&rows);
    }
}

static lw_filter_tables draw_color_tables(size_t pixels, size_t row)
{
    const size_t lanes = (pixels + LW_COLOR_BLOCK - 1) / LW_COLOR_BLOCK * LW_COLOR_BLOCK;
    const size_t group = 1 + draw(2);
    const size_t last = row - (8 * group);
    int32_t *offsets = buffer(LW_I32, lanes / group, PLAIN);
    for (size_t w = 0; w < lanes / group; w++)
        offsets[w] = (int32_t)(draw(2) ? draw(last + 1) : draw(2) * last);
    uint8_t *picks = buffer(LW_U8, 8 * lanes, PLAIN);
    for (size_t i = 0; i < 8 * lanes; i++)
        picks[i] = draw(16);
    int8_t *weights = buffer(LW_I8, 4 * lanes, PLAIN);
    for (size_t lane = 0; lane < lanes; lane++) {
        int8_t *high = weights + (lane / 16 * 64) + (lane % 16 * 2);
        high[0] = (int8_t)between(0, 64);
        high[1] = (int8_t)(64 - high[0]);
        high[32] = (int8_t)between(high[0] ? -32 : 0, high[1] ? 31 : 0);
        high[33] = (int8_t)-high[32];
    }
    return (lw_filter_tables){.group = group, .offsets = offsets, .picks = picks, .weights = weights};
}

static void check_color(int type, size_t pixels)
{
    CASE(kernels, "color[%d], %zu pixels", type, pixels)
    {
        const size_t row = 16 + draw(40);
        const size_t pitch = pixels + (type == LW_U8 ? 0 : draw(3));
        lw_color color = {.pixels = pixels, .plane_pitch = (ptrdiff_t)(pitch << lw_type_shift(type))};
        color.channels = 3 + draw(2);
        color.lower_weight = (int16_t)between(0, INT16_MAX);
        color.tables = draw_color_tables(pixels, row);
        float *scales = buffer(LW_F32, color.channels, PLAIN);
        float *biases = buffer(LW_F32, color.channels, PLAIN);
        color.epilogue = (lw_epilogue){.scales = draw(4) ? scales : NULL};
        color.epilogue.biases = draw(4) ? biases : NULL;
        for (size_t c = 0; c < color.channels; c++) {
            scales[c] = draw_weight();
            biases[c] = draw_weight();
        }
        for (size_t r = 0; r < 2; r++)
            color.rows[r] = buffer(LW_U8, row, ANY);
        color.dst = result_buffer(type, ((color.channels - 1) * pitch) + pixels);
        kernels->resize.color[type](&color);
    }
}

void check_resize_one_pass(void)
{
    for (const size_t *n = LENGTHS; *n && *n < 300; n++) {
        for (int again = 0; again < 12; again++) {
            for (int type = 0; type <= LW_U8; type++)
                if (CHECKS(resize.channels[type]) && *n >= (lw_type_shift(type) ? 8 : 32))
                    check_channels(type, *n);
            for (int type = 0; type <= LW_U8; type++)
                if (type != LW_I8 && CHECKS(resize.color[type]))
                    check_color(type, *n);
        }
    }
}
