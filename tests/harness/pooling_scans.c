/* The scans of lw_kernels.pool, and the means that follow them. */
#include "harness.h"
#include "kernels/portable/elements.h"

#include <float.h>

/* A scan in two calls, the second of which resumes. */
static lw_scan random_scan(size_t n)
{
    lw_scan s = {.n = n, .runs = n < 100 ? 1 + draw(2) : 1, .stride = draw(3) ? 1 : 2 + draw(2)};
    s.block = 1 + draw(5);
    s.kernel = ((s.block - 1) * s.stride) + 1 + draw(n < 100 ? 30 : 8);
    s.length = 1 + draw(n < 100 ? 50 : 16);
    s.start = (ptrdiff_t)draw(s.kernel) - (ptrdiff_t)s.kernel + 1;
    s.count = s.block * (1 + draw(3));
    s.slots = lw_max(lw_min(lw_scan_history(&s), ((s.length - 1) / (s.block * s.stride)) + 2), 1);
    s.entering_ahead = s.leaving_ahead = (ptrdiff_t)draw(512);
    return s;
}

static void check_scan(int accumulator, int type, size_t n)
{
    const lw_scan shape = random_scan(n);
    const size_t more = 1 + draw(2 * shape.block);
    const size_t src_run = n + draw(3);
    const size_t src_step = (shape.runs * src_run) + draw(3);
    const size_t step = (shape.runs * n) + draw(3);
    const int own = lw_accumulator_type(accumulator);
    CASE(kernels, "scan %d of type %d: %zu x %zu lanes, windows of %zu by %zu from %td in %zu, blocks of %zu",
         accumulator, type, shape.runs, n, shape.kernel, shape.stride, shape.start, shape.length, shape.block)
    {
        lw_scan s = shape;
        s.src = buffer(type, ((s.length - 1) * src_step) + ((s.runs - 1) * src_run) + n, (values)draw(3));
        s.dst = buffer(own, ((s.count + more - 1) * step) + (s.runs * n), ANY);
        s.state = buffer(own, ((s.slots - 1) * step) + (s.runs * n), ANY);
        s.src_run = (ptrdiff_t)(src_run << lw_type_shift(type));
        s.src_step = (ptrdiff_t)(src_step << lw_type_shift(type));
        s.dst_step = s.state_step = (ptrdiff_t)(step << lw_type_shift(own));
        kernels->pool.scan[accumulator][type](&s);
        s.dst += (ptrdiff_t)s.count * s.dst_step;
        s.start += (ptrdiff_t)(s.count * s.stride);
        s.count = more;
        s.resumes = true;
        kernels->pool.scan[accumulator][type](&s);
    }
}

/* A sum whose mean is within the type's range, and is mostly a tie or next to one. */
static void store_sum(void *sums, size_t i, int type, int64_t divisor)
{
    const int64_t largest = type == LW_I64 ? INT32_MAX - 2 : type == LW_U32 ? 65533 : 32765;
    const int64_t magnitude = draw(4) ? (int64_t)draw(largest) : largest;
    const int64_t rest = draw(4) ? (divisor / 2) + (int64_t)draw(3) - 1 : (int64_t)draw(divisor);
    const int64_t sum = ((magnitude * divisor) + (rest < 0 ? 0 : rest)) * (type == LW_U32 || draw(2) ? 1 : -1);
    if (type == LW_I64)
        ((int64_t *)sums)[i] = sum;
    else
        ((uint32_t *)sums)[i] = (uint32_t)sum;
}

static void check_means(int type, int division, size_t n)
{
    const size_t rows = 1 + draw(3);
    const size_t sum_row = n + draw(3);
    const size_t dst_row = n + draw(3);
    const int dst_type = (int)draw(division == LW_DIVIDE_TO_INTEGER ? LW_I32 + 1 : LW_I32);
    const bool is_float = type == LW_F32 || type == LW_F64;
    const size_t longest = type == LW_I64 && draw(2) ? 1 << 16 : 255;
    CASE(kernels, "means of type %d by division %d as type %d: %zu x %zu", type, division, dst_type, rows, n)
    {
        double *row_divisors = buffer(LW_F64, rows, PLAIN);
        float *column_divisors = buffer(LW_F32, n, PLAIN);
        char *sums = buffer(type, ((rows - 1) * sum_row) + n, PLAIN);
        const bool is_uniform = draw(2);
        for (size_t r = 0; r < rows; r++)
            row_divisors[r] = r && draw(2) ? row_divisors[r - 1] : (double)(1 + draw(longest));
        for (size_t i = 0; i < n; i++)
            column_divisors[i] = i && is_uniform ? column_divisors[0] : (float)(1 + draw(longest));
        for (size_t i = 0; i < rows * n && !is_float; i++)
            store_sum(sums, (i / n * sum_row) + (i % n), type, (int64_t)(row_divisors[i / n] * column_divisors[i % n]));
        if (type == LW_F32)
            ((float *)sums)[draw(n)] = (const float[]){NAN, INFINITY, -INFINITY}[draw(3)];
        if (type == LW_F64)
            ((double *)sums)[draw(n)] = (const double[]){NAN, INFINITY, -INFINITY}[draw(3)];
        char *dst = buffer(dst_type, ((rows - 1) * dst_row) + n, ANY);
        if (type == LW_U32 && division == LW_BY_RECIPROCAL) /* AVX2 rounds such a sum twice */
            tolerate(dst_type == LW_F32 ? 2 * FLT_EPSILON : 0x1p-7, 0);
        kernels->pool.means(&(lw_means){.dst = dst,
                                        .sums = sums,
                                        .rows = rows,
                                        .n = n,
                                        .dst_row = (ptrdiff_t)(dst_row << lw_type_shift(dst_type)),
                                        .sum_row = (ptrdiff_t)(sum_row << lw_type_shift(type)),
                                        .row_divisors = row_divisors,
                                        .column_divisors = is_uniform ? NULL : column_divisors,
                                        .column_divisor = column_divisors[0],
                                        .dst_type = dst_type,
                                        .sum_type = type,
                                        .division = division});
    }
}

#define CHECK_MEANS(type, division) check_means(type, division, *n);

void check_pooling_scans(void)
{
    for (int accumulator = 0; accumulator < LW_SCAN_COUNT; accumulator++)
        for (int type = 0; type <= LW_I64; type++)
            if (tested->pool.scan[accumulator][type] && CHECKS(pool.scan[accumulator][type]))
                for (const size_t *n = LENGTHS; *n && *n < 300; n++)
                    for (int i = 0; i < 2; i++)
                        check_scan(accumulator, type, *n);
    for (const size_t *n = LENGTHS; CHECKS(pool.means) && *n && *n < 300; n++) {
        for (int i = 0; i < 3; i++) {
            LW_DIVISIONS(CHECK_MEANS)
        }
    }
}
