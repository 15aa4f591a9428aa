/* The contracts of kernels/product.h, word for word. The portable kernels are blocked too, so these judge every tier.
 * They serve both types, since they are told which is being checked. */
#include "kernels/portable/elements.h"
#include "product_draws.h"

#include <math.h>

static double value_at(const void *base, ptrdiff_t bytes, size_t index)
{
    return load_element(product_type, (const char *)base + bytes, index);
}

static void finish(const lw_sums *sums, ptrdiff_t row, size_t column, double sum)
{
    const lw_epilogue *epilogue = &sums->epilogue;
    if (epilogue->biases)
        sum += value_at(epilogue->biases, 0, column);
    if (epilogue->addend)
        sum += value_at(epilogue->addend, row * epilogue->addend_pitch, column);
    if (epilogue->clamps && sum < epilogue->low)
        sum = epilogue->low;
    if (epilogue->clamps && sum > epilogue->high)
        sum = epilogue->high;
    store_element(product_type, sums->dst + (row * sums->pitch), column, (float)sum);
}

static void gemm(const lw_gemm *g)
{
    for (size_t r = 0; r < g->sums.rows; r++) {
        for (size_t n = 0; n < g->sums.columns; n++) {
            double sum = 0;
            for (size_t t = 0; t < g->taps; t++)
                for (size_t k = 0; k < g->channels; k++)
                    sum += value_at(g->a[(t * g->a_pitch) + r], (ptrdiff_t)g->a_offset, k) *
                           value_at(g->b, (ptrdiff_t)((t * g->channels) + k) * g->b_pitch, n);
            finish(&g->sums, (ptrdiff_t)r, n, sum);
        }
    }
}

/* Without a step, value k is k elements on, and the same for all the columns. */
static void sum_taps(const lw_sliding_sums *given, size_t step)
{
    const lw_tap_sums *run = &given->lines;
    for (size_t r = 0; r < run->sums.rows; r++) {
        for (size_t n = 0; n < run->sums.columns; n++) {
            double sum = 0;
            for (size_t t = 0; t < run->tap_count; t++) {
                for (size_t k = 0; k < run->length; k++) {
                    const size_t pixel = step ? (r * step) + k : r;
                    if (pixel >= given->first && pixel < given->end)
                        sum += value_at(run->src, ((ptrdiff_t)pixel * run->src_pitch) + run->taps[t].source,
                                        step ? n : k) *
                               value_at(run->weights, run->taps[t].weights + ((ptrdiff_t)k * run->weights_pitch), n);
                }
            }
            finish(&run->sums, (ptrdiff_t)r, n, sum);
        }
    }
}

LW_KERNEL(few_channels, lw_tap_sums, sum_taps(&(lw_sliding_sums){*arguments, 0, SIZE_MAX}, 0))
LW_KERNEL(depthwise, lw_tap_sums, sum_taps(&(lw_sliding_sums){*arguments, 0, SIZE_MAX}, 1))
LW_KERNEL(sliding_step_1, lw_sliding_sums, sum_taps(arguments, 1))
LW_KERNEL(sliding_step_2, lw_sliding_sums, sum_taps(arguments, 2))

/* Winograd's matrices, made from the points. The last of `span` is infinity. */
static double finite_point(size_t span, size_t i)
{
    const double of_4[] = {0, 1, -1}, of_6[] = {0, sqrt(0.5), -sqrt(0.5), sqrt(2), -sqrt(2)};
    return span == 4 ? of_4[i] : of_6[i];
}

/* Row i of B^T: the coefficients of the polynomial whose roots are the other finite points. */
static double b_transposed(size_t span, size_t i, size_t power)
{
    double coefficients[6] = {1};
    for (size_t root = 0; root + 1 < span; root++)
        for (size_t k = span; k-- > 0 && root != i;)
            coefficients[k] = (k ? coefficients[k - 1] : 0) - (finite_point(span, root) * coefficients[k]);
    return coefficients[power];
}

static double a_transposed(size_t span, size_t power, size_t i)
{
    return i + 1 < span ? pow(finite_point(span, i), (double)power) : power + 3 == span;
}

static void winograd_source(const lw_source_tile *tile, size_t span)
{
    const double divisor = product_type == LW_F16 ? (double)((span - 2) * (span - 2)) : 1;
    for (size_t point = 0; point < span * span; point++) {
        double factors[36];
        for (size_t i = 0; i < span * span; i++)
            factors[i] = b_transposed(span, point / span, i / span) * b_transposed(span, point % span, i % span);
        for (size_t n = 0; n < tile->channels; n++) {
            double sum = 0;
            for (size_t i = 0; i < span * span; i++)
                sum += factors[i] * value_at((const char *)(tile->base + tile->offsets[i]), 0, n);
            store_element(product_type, tile->points + (point * tile->point_pitch), n, (float)(sum / divisor));
        }
    }
}

static void winograd_result(const lw_result_tile *tile, size_t span)
{
    for (size_t y = 0; y < tile->sums.rows; y++) {
        for (size_t x = 0; x < tile->width; x++) {
            double factors[36];
            for (size_t i = 0; i < span * span; i++)
                factors[i] = a_transposed(span, y, i / span) * a_transposed(span, x, i % span);
            lw_sums pixels = tile->sums;
            pixels.dst += (ptrdiff_t)x * tile->right;
            if (pixels.epilogue.addend)
                pixels.epilogue.addend += (ptrdiff_t)x * tile->addend_right;
            for (size_t n = 0; n < pixels.columns; n++) {
                double sum = 0;
                for (size_t i = 0; i < span * span; i++)
                    sum += factors[i] * value_at(tile->points, (ptrdiff_t)(i * tile->point_pitch), n);
                finish(&pixels, (ptrdiff_t)y, n, sum);
            }
        }
    }
}

LW_KERNEL(source_2x2, lw_source_tile, winograd_source(arguments, 4))
LW_KERNEL(source_4x4, lw_source_tile, winograd_source(arguments, 6))
LW_KERNEL(result_2x2, lw_result_tile, winograd_result(arguments, 4))
LW_KERNEL(result_4x4, lw_result_tile, winograd_result(arguments, 6))

void install_product_references(lw_kernels *kernels)
{
    kernels->product[LW_F32] = kernels->product[LW_F16] = (lw_product_kernels){
        .gemm = {gemm, gemm, gemm},
        .few_channels = few_channels,
        .depthwise = depthwise,
        .sliding = {{sliding_step_1, sliding_step_1, sliding_step_1}, {sliding_step_2, sliding_step_2, sliding_step_2}},
        .winograd_source = {source_2x2, source_4x4},
        .winograd_result = {result_2x2, result_4x4},
    };
}
