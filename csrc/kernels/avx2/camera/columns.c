/* The horizontal pass of crops and label maps. Each of eight outputs loads four floats, which are then transposed:
 * on Zen, and on Intel since its microcode changed, that is faster than a gather. */
#include "kernels/avx2/camera/lanes.h"

LW_INLINE vf with_tap(vf sum, vf weight, vf x, bool is_finite)
{
    const vf added = _mm256_fmadd_ps(weight, x, sum);
    return is_finite ? added : _mm256_blendv_ps(added, sum, v_eq(weight, _mm256_setzero_ps(), LANES));
}

/* With a step of 1 or 2, a quad holds several taps. */
LW_INLINE void weigh_narrow(const lw_columns *k, const char *const *windows, size_t i, size_t step, size_t taps,
                            bool is_finite, vf *sums)
{
    for (size_t tap = 0; tap < taps; tap += QUAD / step) {
        vf x[QUAD];
        load_quads(x, windows, (ptrdiff_t)(tap * step * sizeof(float)));
        transpose_quads(x);
        LW_EACH(j, QUAD)
        {
            if (tap + (j / step) < taps) {
                const vf weight = _mm256_loadu_ps(k->weights + ((tap + (j / step)) * k->weight_pitch) + i);
                sums[j % step] = with_tap(sums[j % step], weight, x[j], is_finite);
            }
        }
    }
}

/* Otherwise it is one tap's lanes, and only the sums are transposed. */
LW_INLINE void weigh_wide(const lw_columns *k, const char *const *windows, size_t i, size_t taps, bool is_finite,
                          vf *sums)
{
    for (size_t tap = 0; tap < taps; tap++) {
        vf x[QUAD];
        load_quads(x, windows, (ptrdiff_t)(tap * k->step * sizeof(float)));
        const vf weights = _mm256_loadu_ps(k->weights + (tap * k->weight_pitch) + i);
        sums[0] = with_tap(sums[0], _mm256_permute_ps(weights, 0x00), x[0], is_finite);
        sums[1] = with_tap(sums[1], _mm256_permute_ps(weights, 0x55), x[1], is_finite);
        sums[2] = with_tap(sums[2], _mm256_permute_ps(weights, 0xAA), x[2], is_finite);
        sums[3] = with_tap(sums[3], _mm256_permute_ps(weights, 0xFF), x[3], is_finite);
    }
    transpose_quads(sums);
}

/* `lanes` is the step, or QUAD for any from 3 on. */
LW_INLINE void weigh_columns(const lw_columns *arguments, size_t lanes, size_t taps, bool is_finite)
{
    const lw_columns k = *arguments;
    const size_t step = lanes < QUAD ? lanes : k.step;
    for (size_t i = 0; i < k.n; i += LANES) {
        const char *windows[LANES];
        LW_EACH(j, LANES) windows[j] = (const char *)(k.src + ((size_t)k.firsts[i + j] * step));
        vf sums[QUAD];
        LW_EACH(lane, QUAD) sums[lane] = _mm256_set1_ps(-0.0F);
        if (lanes < QUAD)
            weigh_narrow(&k, windows, i, lanes, taps, is_finite, sums);
        else
            weigh_wide(&k, windows, i, taps, is_finite, sums);
        LW_EACH(lane, lanes)
        {
            if (k.lanes.dst[lane])
                store_lane(k.lanes.dst[lane], i, is_finite ? scaled(&k.lanes, lane, sums[lane]) : sums[lane], k.n);
        }
    }
}

LW_INLINE void by_taps(const lw_columns *k, size_t lanes)
{
    if (!k->is_finite)
        k->taps == 2 ? weigh_columns(k, lanes, 2, false) : weigh_columns(k, lanes, k->taps, false);
    else if (k->taps <= 2)
        k->taps == 2 ? weigh_columns(k, lanes, 2, true) : weigh_columns(k, lanes, 1, true);
    else
        weigh_columns(k, lanes, k->taps, true);
}

static void lw_columns_avx2(const lw_columns *k)
{
    switch (k->step) {
    case 1: by_taps(k, 1); break;
    case 2: by_taps(k, 2); break;
    default: by_taps(k, QUAD);
    }
}

void lw_install_camera_columns_avx2(lw_kernels *kernels)
{
    kernels->camera.columns = lw_columns_avx2;
}
