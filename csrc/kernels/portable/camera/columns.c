/* The horizontal pass of crops and label maps. */
#include "kernels/kernels.h"

LW_INLINE void weigh_lane(const lw_columns *k, size_t lane, size_t taps, bool is_finite)
{
    for (size_t i = 0; i < k->n; i++) {
        const float *src = k->src + ((size_t)k->firsts[i] * k->step) + lane;
        float sum = -0.0F;
        for (size_t tap = 0; tap < taps; tap++) {
            const float weight = k->weights[(tap * k->weight_pitch) + i];
            if (is_finite || weight != 0)
                sum += weight * src[tap * k->step];
        }
        k->lanes.dst[lane][i] = is_finite ? (sum * k->lanes.scales[lane]) + k->lanes.biases[lane] : sum;
    }
}

static void lw_columns_portable(const lw_columns *arguments)
{
    const lw_columns k = *arguments;
    for (size_t lane = 0; lane < LW_READING_LANES; lane++)
        if (k.lanes.dst[lane])
            k.taps == 2 && k.is_finite ? weigh_lane(&k, lane, 2, true) : weigh_lane(&k, lane, k.taps, k.is_finite);
}

void lw_install_camera_columns_portable(lw_kernels *kernels)
{
    kernels->camera.columns = lw_columns_portable;
}
