/* The contracts of kernels/product.h, word for word. The portable kernels are blocked too, so these judge every tier.
 */
#include "harness.h"

static float *float_at(const char *base, ptrdiff_t bytes, size_t index)
{
    return (float *)(base + bytes) + index;
}

static void finish(const lw_sums *sums, ptrdiff_t row, size_t column, float sum)
{
    const lw_epilogue *epilogue = &sums->epilogue;
    if (epilogue->biases)
        sum += epilogue->biases[column];
    if (epilogue->addend)
        sum += *float_at(epilogue->addend, row * epilogue->addend_pitch, column);
    if (epilogue->clamps && sum < epilogue->low)
        sum = epilogue->low;
    if (epilogue->clamps && sum > epilogue->high)
        sum = epilogue->high;
    *float_at(sums->dst, row * sums->pitch, column) = sum;
}

static void gemm(const lw_gemm *g)
{
    for (size_t r = 0; r < g->sums.rows; r++) {
        for (size_t n = 0; n < g->sums.columns; n++) {
            float sum = 0;
            for (size_t t = 0; t < g->taps; t++) {
                const float *a = float_at(g->a[(t * g->a_pitch) + r], (ptrdiff_t)g->a_offset, 0);
                for (size_t k = 0; k < g->channels; k++)
                    sum += a[k] * *float_at(g->b, (ptrdiff_t)((t * g->channels) + k) * g->b_pitch, n);
            }
            finish(&g->sums, (ptrdiff_t)r, n, sum);
        }
    }
}

static void sum_taps(const lw_tap_sums *run, bool is_depthwise)
{
    for (ptrdiff_t r = 0; r < (ptrdiff_t)run->sums.rows; r++) {
        for (size_t n = 0; n < run->sums.columns; n++) {
            float sum = 0;
            for (size_t t = 0; t < run->tap_count; t++) {
                const lw_tap tap = run->taps[t];
                const float value = *float_at(run->src, (r * run->src_pitch) + tap.source, is_depthwise ? n : 0);
                sum += value * *float_at(run->weights, tap.weights, n);
            }
            finish(&run->sums, r, n, sum);
        }
    }
}

static void few_channels(const lw_tap_sums *run)
{
    sum_taps(run, false);
}

static void depthwise(const lw_tap_sums *run)
{
    sum_taps(run, true);
}

void install_product_references(lw_kernels *kernels)
{
    for (int kernel = 0; kernel < LW_GEMM_COUNT; kernel++)
        kernels->product.gemm[kernel] = gemm;
    kernels->product.few_channels = few_channels;
    kernels->product.depthwise = depthwise;
}
