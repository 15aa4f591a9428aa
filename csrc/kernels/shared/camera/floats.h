/* The camera's kernels that are plain arithmetic on floats, for inclusion in each tier's floats.c. The tier defines
 *   CAMERA_TIER                its name;
 *   EACH_VECTOR(i, vl, n, ...) a loop of those statements over n elements, vl at a time;
 *   v_block(n)                 how many of n elements to take next, which may be up to the end of their block;
 *   load_floats, store_floats  of the first vl lanes;
 *   v_within(x, low, high)     a clamp of numbers;
 *   v_greater(a, b)            of two vectors, either if one is NaN;
 *   v_has_nan(x)               whether any lane is;
 *   v_beats(x, best)           where `best` is a number, and x is greater or NaN;
 *   v_replace(mask, value, x)  a number where the mask holds. */
#pragma once
#include "kernels/shared/camera/between.h"

#define KERNEL(name) PASTE(lw_##name##_, CAMERA_TIER, )

LW_INLINE void store_color(const lw_lanes *lanes, size_t lane, size_t i, vf color, size_t vl)
{
    (void)vl;
    const vf scaled =
        v_add_scaled(v_splat(lanes->biases[lane], vl), lanes->scales[lane], v_within(color, 0, 255, vl), vl);
    store_floats(lanes->dst[lane] + i, scaled, vl);
}

LW_INLINE void convert(const lw_lanes *lanes, const lw_yuv_matrix *m, size_t i, size_t vl)
{
    const vf a = load_floats(lanes->dst[0] + i, vl);
    const vf y = v_max_of_numbers(load_floats(lanes->dst[1] + i, vl), v_scalar(0), vl);
    const vf b = load_floats(lanes->dst[2] + i, vl);
    store_color(lanes, 0, i, v_add_scaled(y, m->own_first, a, vl), vl);
    store_color(lanes, 1, i, v_add_scaled(v_add_scaled(y, m->green_first, a, vl), m->green_last, b, vl), vl);
    store_color(lanes, 2, i, v_add_scaled(y, m->own_last, b, vl), vl);
}

static void KERNEL(to_colors)(const lw_lanes *arguments, size_t n, const lw_yuv_matrix *matrix)
{
    const lw_lanes lanes = *arguments;
    const lw_yuv_matrix m = *matrix;
    EACH_VECTOR(i, vl, n, convert(&lanes, &m, i, vl))
}

static void KERNEL(mix)(float *dst, const float *a, const float *b, const float *fractions, size_t n){EACH_VECTOR(
    i, vl, n,
    store_floats(dst + i,
                 between_any(load_floats(a + i, vl), load_floats(b + i, vl), load_floats(fractions + i, vl), vl), vl))}

LW_INLINE vf blended(const lw_blended_argmax *k, size_t taps, size_t at, size_t vl)
{
    (void)vl;
    vf sum = v_mul(load_floats(k->rows[0] + at, vl), v_scalar(k->weights[0]), vl);
    for (size_t tap = 1; tap < taps; tap++)
        sum = v_add_scaled(sum, k->weights[tap], load_floats(k->rows[tap] + at, vl), vl);
    return sum;
}

static void argmax_with_nan(const lw_blended_argmax *k, size_t i, size_t vl)
{
    vf best = blended(k, k->taps, i, vl);
    vf label = v_splat(0, vl);
    for (size_t c = 1; c < k->channels; c++) {
        const vf x = blended(k, k->taps, i + (c * k->pitch), vl);
        const vm wins = v_beats(x, best, vl);
        best = v_select(wins, x, best, vl);
        label = v_replace(wins, k->labels[c], label, vl);
    }
    store_floats(k->dst + i, label, vl);
}

/* A plain maximum is quick to give its result. A sum of all the values tells whether one may have been NaN. */
LW_INLINE void argmax_of_taps(const lw_blended_argmax *arguments, size_t taps)
{
    const lw_blended_argmax k = *arguments;
    for (size_t i = 0, vl; i < k.n; i += vl) {
        vl = v_block(k.n - i);
        vf best = blended(&k, taps, i, vl);
        vf total = best;
        vf label = v_splat(0, vl);
        for (size_t c = 1, at = i + k.pitch; c < k.channels; c++, at += k.pitch) {
            const vf x = blended(&k, taps, at, vl);
            label = v_replace(v_gt(x, best, vl), k.labels[c], label, vl);
            best = v_greater(x, best, vl);
            total = v_add(total, x, vl);
        }
        store_floats(k.dst + i, label, vl);
        if (v_has_nan(total, vl))
            argmax_with_nan(arguments, i, vl);
    }
}

static void KERNEL(argmax)(const lw_blended_argmax *k)
{
    k->taps == 2 ? argmax_of_taps(k, 2) : argmax_of_taps(k, k->taps);
}

void PASTE(lw_install_camera_floats_, CAMERA_TIER, )(lw_kernels *kernels)
{
    kernels->camera.to_colors = KERNEL(to_colors);
    kernels->camera.mix = KERNEL(mix);
    kernels->camera.argmax = KERNEL(argmax);
}
