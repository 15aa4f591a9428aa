/* Plain C for the pooling slots that only tiers with a vector kernel fill. */
#include "harness.h"
#include "kernels/portable/vector.h"

static double sum_of_run(const char *src, size_t n, int type)
{
    double sum = 0;
    for (size_t i = 0; i < n; i++)
        sum += load_element(type, src, i);
    return sum;
}

static double max_of_run(const char *src, size_t n, int type)
{
    float best = -INFINITY;
    for (size_t i = 0; i < n; i++)
        best = max_or_nan(best, load_element(type, src, i));
    return best;
}

#define RUNS_OF(suffix, type)                                                                                          \
    static double run_sum_##suffix(const char *src, size_t n)                                                          \
    {                                                                                                                  \
        return sum_of_run(src, n, type);                                                                               \
    }                                                                                                                  \
    static double run_max_##suffix(const char *src, size_t n)                                                          \
    {                                                                                                                  \
        return max_of_run(src, n, type);                                                                               \
    }
LW_AVERAGED_TYPES(RUNS_OF)

static float plane_window(const lw_planes *p, int type, const char *plane, size_t y, size_t x)
{
    float result = p->row_divisors ? 0 : -INFINITY;
    for (size_t t = 0; t < p->size * p->size; t++) {
        const size_t row = (y * p->stride) + (t / p->size) - p->pad_top; /* padding wraps round */
        const size_t column = (x * p->stride) + (t % p->size) - p->pad_left;
        if (row >= p->height || column >= p->width)
            continue;
        const float tap = load_element(type, plane + ((ptrdiff_t)row * p->src_row) + (column * p->src_pixel), 0);
        result = p->row_divisors ? result + tap : max_or_nan(result, tap);
    }
    if (p->row_divisors)
        result *= 1 / (p->row_divisors[y] * p->column_divisors[x]);
    return p->epilogue.clamps ? v_clamp(result, &p->epilogue, 1) : result;
}

static void pool_planes(const lw_planes *p, int type)
{
    for (size_t i = 0; i < p->planes * p->rows * p->columns; i++) {
        const char *plane = p->src + ((ptrdiff_t)(i / p->columns / p->rows) * p->src_plane);
        const size_t y = p->top + (i / p->columns % p->rows);
        for (size_t c = 0; c < p->channels; c++) {
            const float result = plane_window(p, type, plane + (c << lw_type_shift(type)), y, i % p->columns);
            store_element(type, p->dst, (i * p->channels) + c, result);
        }
    }
}

LW_KERNEL(planes_f32, lw_planes, pool_planes(arguments, LW_F32))
LW_KERNEL(planes_f16, lw_planes, pool_planes(arguments, LW_F16))
LW_KERNEL(planes_i8, lw_planes, pool_planes(arguments, LW_I8))
LW_KERNEL(planes_u8, lw_planes, pool_planes(arguments, LW_U8))

#define FILL(slot, reference) kernels->pool.slot = kernels->pool.slot ? kernels->pool.slot : (reference);
#define FILL_RUNS(suffix, type) FILL(run_sum[type], run_sum_##suffix) FILL(run_max[type], run_max_##suffix)

void install_pooling_references(lw_kernels *kernels)
{
    LW_AVERAGED_TYPES(FILL_RUNS)
    FILL(planes[LW_F32], planes_f32)
    FILL(planes[LW_F16], planes_f16)
    FILL(pixel_max[LW_F32], planes_f32)
    FILL(pixel_max[LW_F16], planes_f16)
    FILL(pixel_max[LW_I8], planes_i8)
    FILL(pixel_max[LW_U8], planes_u8)
    FILL(pixel_average[LW_F32], planes_f32)
    FILL(pixel_average[LW_F16], planes_f16)
    FILL(centred[LW_F32], planes_f32)
    FILL(centred[LW_F16], planes_f16)
}
