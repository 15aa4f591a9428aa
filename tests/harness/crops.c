/* The slots that draw a row of a crop. */
#include "harness.h"

static size_t in_blocks(size_t n)
{
    return (n + LW_OUTPUT_BLOCK - 1) / LW_OUTPUT_BLOCK * LW_OUTPUT_BLOCK;
}

lw_lanes draw_lanes(size_t most, bool wants_all, size_t n, double tolerance)
{
    lw_lanes lanes = {0};
    const size_t used = wants_all ? most : 1 + draw(most);
    const bool has_gap = !wants_all && used == 3 && draw(2);
    for (size_t lane = 0; lane < used; lane += has_gap ? 2 : 1) {
        lanes.dst[lane] = buffer(LW_F32, n, PLAIN);
        tolerate(0, tolerance);
        lanes.scales[lane] = (float[]){1, 0.5F, -2}[draw(3)];
        lanes.biases[lane] = (float)draw(5) - 2;
    }
    return lanes;
}

/* Values and weights are eighths, so every sum is exact. */
static void check_columns(size_t step, size_t taps, size_t n)
{
    CASE(kernels, "columns, step %zu, %zu taps, n = %zu", step, taps, n)
    {
        const size_t pixels = 1 + draw(2 * n), pitch = in_blocks(n);
        lw_columns k = {.n = n, .taps = taps, .step = step, .weight_pitch = pitch, .is_finite = draw(2)};
        k.lanes = draw_lanes(lw_min(step, LW_READING_LANES), false, n, 1e-30); /* either zero */
        const size_t length = ((pixels + taps - 2) * step) + 4;
        float *src = buffer(LW_F32, length, PLAIN);
        for (size_t left = k.is_finite ? 0 : 3; left; left--)
            src[draw(length)] = left == 1 ? __builtin_nanf("") : __builtin_inff();
        int32_t *firsts = buffer(LW_I32, pitch, PLAIN);
        float *weights = buffer(LW_F32, taps * pitch, PLAIN);
        for (size_t i = 0; i < pitch; i++) {
            firsts[i] = (int32_t)(i + 1 < n ? draw(pixels) : pixels - 1);
            weights[(draw(taps) * pitch) + i] *= (float)draw(2);
        }
        k.src = src;
        k.firsts = firsts;
        k.weights = weights;
        kernels->camera.columns(&k);
    }
}

static void pairs_by_formula(const lw_pairs *k)
{
    for (size_t i = 0; i < k->n; i++) {
        const size_t within = i % LW_OUTPUT_BLOCK, part = within % 4 * k->parts / 4;
        const size_t window = (i / LW_OUTPUT_BLOCK * k->parts) + part;
        for (size_t lane = 0; lane < LW_READING_LANES; lane++) {
            if (!k->lanes.dst[lane])
                continue;
            int sum = 0;
            for (size_t tap = 0; tap < 2; tap++) {
                const size_t pick = k->picks[(((window * LW_OUTPUT_BLOCK) + within) * 4) + (2 * tap)];
                const size_t at = (size_t)k->begins[(2 * window) + (within / 4)] + pick + lane;
                const int weight = k->weights[(2 * i) + tap], lower = ((weight * k->lower_weight) + (1 << 14)) >> 15;
                sum += ((weight - lower) * k->rows[0][at]) + (k->lower_weight ? lower * k->rows[1][at] : 0);
            }
            k->lanes.dst[lane][i] =
                ((float)sum / (1 << LW_WEIGHT_BITS) * k->lanes.scales[lane]) + k->lanes.biases[lane];
        }
    }
}

void install_crop_references(lw_kernels *kernels)
{
    if (!kernels->camera.pairs)
        kernels->camera.pairs = pairs_by_formula;
}

static void check_pairs(size_t parts, size_t n)
{
    CASE(kernels, "pairs, %zu parts, n = %zu", parts, n)
    {
        const size_t length = LW_PAIR_WINDOW + draw(40), pitch = in_blocks(n);
        lw_pairs k = {.n = n, .parts = parts, .lower_weight = (int16_t)(draw(3) ? draw(1 << 15) : 0)};
        k.lanes = draw_lanes(LW_READING_LANES, false, n, 1e-4);
        k.rows[0] = buffer(LW_U8, length, ANY);
        k.rows[1] = k.lower_weight ? buffer(LW_U8, length, ANY) : NULL;
        int32_t *begins = buffer(LW_I32, pitch / 4 * parts, PLAIN);
        uint8_t *picks = buffer(LW_U8, pitch * parts * 4, ANY);
        int16_t *weights = buffer(LW_I16, 2 * pitch, ANY);
        memset(picks, 128, pitch * parts * 4);
        for (size_t i = 0; i < pitch / 4 * parts; i++)
            begins[i] = (int32_t)(draw(2) ? length - LW_PAIR_WINDOW : draw(length - LW_PAIR_WINDOW + 1));
        for (size_t i = 0; i < pitch; i++) {
            const size_t window = (i / LW_OUTPUT_BLOCK * parts) + (i % 4 * parts / 4);
            for (size_t tap = 0; tap < 2; tap++)
                picks[(((window * LW_OUTPUT_BLOCK) + (i % LW_OUTPUT_BLOCK)) * 4) + (2 * tap)] = (uint8_t)draw(13);
            weights[2 * i] = (int16_t)draw((1 << LW_WEIGHT_BITS) + 1);
            weights[(2 * i) + 1] = (int16_t)((1 << LW_WEIGHT_BITS) - weights[2 * i]);
        }
        k.begins = begins;
        k.picks = picks;
        k.weights = weights;
        kernels->camera.pairs(&k);
    }
}

static void check_endings(size_t n)
{
    if (CHECKS(camera.to_colors))
        CASE(kernels, "to_colors, n = %zu", n)
        {
            const lw_lanes lanes = draw_lanes(3, true, n, 1e-4);
            for (size_t i = 0; i < n; i++)
                lanes.dst[1][i] = (float)draw(300) - 20;
            kernels->camera.to_colors(&lanes, n, &(lw_yuv_matrix){16, 1.164F, 1.596F, 2.017F, -0.813F, -0.392F});
        }
    if (CHECKS(camera.to_pixels))
        CASE(kernels, "to_pixels, n = %zu", n)
        {
            const size_t channels = 3 + draw(2), pitch = n + draw(3);
            const float *planes = buffer(LW_F32, ((channels - 1) * pitch) + n, draw(2) ? ANY : PLAIN);
            kernels->camera.to_pixels(buffer(LW_U8, channels * n, ANY), planes, pitch, channels, n);
        }
}

void check_crops(void)
{
    for (const size_t *n = LENGTHS; *n; n++) {
        if (CHECKS(camera.columns))
            for (size_t step = 1; step <= 5; step++)
                check_columns(step, draw(2) ? 1 + draw(2) : 3 + draw(7), *n);
        if (CHECKS(camera.pairs))
            for (size_t turn = 0; turn < 9; turn++)
                check_pairs((size_t)1 << (turn % 3), *n);
        check_endings(*n);
    }
}
