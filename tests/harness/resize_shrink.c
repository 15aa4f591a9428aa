/* The slots that make and read even/odd rows. */
#include "resize_draws.h"

enum { RUNS = 5, OUTPUTS = 2, MOST_ROWS = LW_TRANSPOSED_ROWS + 3, OVERSHOOT = 16 };

static size_t in_whole_blocks(size_t n)
{
    return (n + LW_EVEN_ODD_BLOCK - 1) / LW_EVEN_ODD_BLOCK * LW_EVEN_ODD_BLOCK;
}

static void check_even_odd(size_t n)
{
    const size_t count = 1 + draw(draw(4) ? 9 : LW_SUM_BLOCK);
    CASE(kernels, "even/odd rows of %zu taps, n = %zu", count, n)
    {
        const int32_t starts[] = {0, (int32_t)count, (int32_t)(OUTPUTS * count)};
        int32_t *indices = buffer(LW_I32, OUTPUTS * count, PLAIN);
        int16_t *weights = buffer(LW_I16, OUTPUTS * count, PLAIN);
        for (size_t k = 0; k < OUTPUTS * count; k++) {
            indices[k] = (int32_t)draw(RUNS);
            weights[k] = (int16_t)(between(-8000, 30000) / (int)count);
        }
        lw_blend blend = {.outputs = OUTPUTS, .n = n, .taps = {starts, indices, weights}, .src_pitch = (ptrdiff_t)n};
        blend.src = buffer(LW_U8, RUNS * n, ANY);
        blend.dst_pitch = (ptrdiff_t)(2 * in_whole_blocks(n));
        blend.dst = buffer(LW_I16, OUTPUTS * in_whole_blocks(n), PLAIN);
        tolerate(0, ((double)count / 2) + 2);
        kernels->resize.blend[LW_BLEND_EVEN_ODD_U8](&blend);
    }
}

static lw_filter_tables draw_windows(size_t pixels)
{
    lw_filter_tables w = {.taps = 2 + (2 * draw(6))};
    w.group = 1 + draw(4);
    w.tap_step = w.group + draw(5 - w.group);
    const bool offsets_fall = !draw(4);
    const bool picks_fall = draw(2);
    int32_t *offsets = buffer(LW_I32, pixels, PLAIN);
    for (size_t p = 0, at = draw(40), most = 1 + draw(20); p < pixels; p++, at += draw(most + 1) * w.tap_step)
        offsets[offsets_fall ? pixels - 1 - p : p] = (int32_t)at;
    uint8_t *picks = buffer(LW_U8, w.group, PLAIN);
    for (size_t c = 0; c < w.group; c++)
        picks[c] = picks_fall ? w.group - 1 - c : c;
    int16_t *weights = buffer(LW_I16, 2 * pixels * w.taps, PLAIN);
    for (size_t k = 0; k < pixels * w.taps; k++)
        weights[2 * k] = weights[(2 * k) + 1] = (int16_t)(between(-8000, 16000) / (int)w.taps);
    w.offsets = offsets, w.picks = picks, w.weights = weights;
    return w;
}

static void check_transposed(size_t pixels)
{
    CASE(kernels, "transposed rows, %zu pixels", pixels)
    {
        const lw_filter_tables w = draw_windows(pixels);
        const size_t n = pixels * w.group;
        const size_t row = lw_max(w.offsets[0], w.offsets[pixels - 1]) + ((w.taps - 1) * w.tap_step) + w.group;
        const size_t rows = 1 + draw(MOST_ROWS);
        const char *src[MOST_ROWS];
        char *dst[MOST_ROWS];
        for (size_t r = 0; r < rows; r++) {
            src[r] = buffer(LW_I16, in_whole_blocks(row), ANY);
            dst[r] = buffer(LW_I16, n + OVERSHOOT, PLAIN);
        }
        kernels->resize.filter[LW_FILTER_TRANSPOSED](&(lw_filter){dst, src, rows, n, w, 0});
        for (size_t r = 0; r < rows; r++)
            memset(dst[r] + (2 * n), 0, OVERSHOOT * sizeof(int16_t));
    }
}

void check_resize_shrink(void)
{
    for (const size_t *n = LENGTHS; *n && *n < 300; n++) {
        for (int again = 0; again < 4; again++) {
            if (CHECKS(resize.blend[LW_BLEND_EVEN_ODD_U8]))
                check_even_odd(*n);
            if (CHECKS(resize.filter[LW_FILTER_TRANSPOSED]))
                check_transposed(*n);
        }
    }
}
