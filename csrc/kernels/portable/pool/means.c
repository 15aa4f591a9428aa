/* Sums to means in plain C, a block of a row at a time, so that each loop has one type. */
#include "kernels/portable/elements.h"

enum { BLOCK = 64 };

LW_INLINE double load_sum(int type, const void *sums, size_t i)
{
    switch (type) {
    case LW_F32: return ((const float *)sums)[i];
    case LW_F64: return ((const double *)sums)[i];
    case LW_I32: return ((const int32_t *)sums)[i];
    case LW_U32: return ((const uint32_t *)sums)[i];
    default: return (double)((const int64_t *)sums)[i];
    }
}

/* Adding the shifter leaves no bits for a fraction. */
LW_INLINE double round_to_integer(double x)
{
    const double shifter = 0x1.8p52;
    return (x + shifter) - shifter;
}

/* A float64 quotient of 64 bits could miss a tie's side, but the remainder from the nearest even number cannot. */
LW_INLINE double rounded_mean(int64_t sum, double divisor)
{
    const int64_t n = (int64_t)divisor;
    const int64_t even = 2 * (int64_t)round_to_integer((double)sum / (2 * divisor));
    const int64_t rest = (int64_t)((uint64_t)sum - ((uint64_t)even * (uint64_t)n));
    return (double)(even + (2 * rest > n) - (2 * rest < -n));
}

LW_INLINE void divide(double *means, const void *sums, const double *divisors, size_t n, int type, int division)
{
    if (division == LW_BY_RECIPROCAL)
        for (size_t i = 0; i < n; i++)
            means[i] = (float)load_sum(type, sums, i) * (1 / (float)divisors[i]);
    else if (division == LW_DIVIDE_IN_FLOAT32)
        for (size_t i = 0; i < n; i++)
            means[i] = (float)load_sum(type, sums, i) / (float)divisors[i];
    else if (division == LW_DIVIDE_IN_FLOAT64)
        for (size_t i = 0; i < n; i++)
            means[i] = load_sum(type, sums, i) / divisors[i];
    else
        for (size_t i = 0; i < n; i++)
            means[i] = type == LW_I64 ? rounded_mean(((const int64_t *)sums)[i], divisors[i])
                                      : round_to_integer(load_sum(type, sums, i) / divisors[i]);
}

LW_INLINE void store_means(void *dst, const double *means, size_t n, int type)
{
    for (size_t i = 0; i < n; i++) {
        if (type == LW_I32)
            ((int32_t *)dst)[i] = (int32_t)means[i];
        else
            store_element(type, dst, i, (float)means[i]);
    }
}

static void block_of_means(const lw_means *m, char *dst, const char *sums, const double *divisors, size_t n)
{
    double means[BLOCK];
    switch (m->sum_type) {
    case LW_F32: divide(means, sums, divisors, n, LW_F32, m->division); break;
    case LW_F64: divide(means, sums, divisors, n, LW_F64, m->division); break;
    case LW_I32: divide(means, sums, divisors, n, LW_I32, m->division); break;
    case LW_U32: divide(means, sums, divisors, n, LW_U32, m->division); break;
    default: divide(means, sums, divisors, n, LW_I64, m->division);
    }
#define STORE_AS(suffix, type)                                                                                         \
    if (m->dst_type == (type))                                                                                         \
        store_means(dst, means, n, type);
    LW_POOLED_TYPES(STORE_AS)
}

static void lw_means_portable(const lw_means *m)
{
    for (ptrdiff_t r = 0; r < (ptrdiff_t)m->rows; r++) {
        for (size_t at = 0; at < m->n; at += BLOCK) {
            const size_t n = lw_min(m->n - at, BLOCK);
            double divisors[BLOCK];
            for (size_t i = 0; i < n; i++)
                divisors[i] =
                    m->row_divisors[r] * (m->column_divisors ? m->column_divisors[at + i] : m->column_divisor);
            block_of_means(m, m->dst + (r * m->dst_row) + (at << lw_type_shift(m->dst_type)),
                           m->sums + (r * m->sum_row) + (at << lw_type_shift(m->sum_type)), divisors, n);
        }
    }
}

void lw_install_pool_means_portable(lw_kernels *kernels)
{
    kernels->pool.means = lw_means_portable;
}
