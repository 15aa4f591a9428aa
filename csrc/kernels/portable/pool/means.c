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

LW_INLINE double mean_at(const void *sums, size_t i, double divisor, int type, int division)
{
    const double sum = load_sum(type, sums, i);
    switch (division) {
    case LW_BY_RECIPROCAL: return (float)sum * (1 / (float)divisor);
    case LW_DIVIDE_IN_FLOAT32: return (float)sum / (float)divisor;
    case LW_DIVIDE_IN_FLOAT64: return sum / divisor;
    default:
        return type == LW_I64 ? rounded_mean(((const int64_t *)sums)[i], divisor) : round_to_integer(sum / divisor);
    }
}

#define STORE_AS(suffix, type)                                                                                         \
    for (size_t i = 0; i < n && dst_type == (type); i++)                                                               \
        store_element(type, dst, at + i, (float)means[i]);

static void store_means(int dst_type, void *dst, size_t at, const double *means, size_t n)
{
    LW_AVERAGED_TYPES(STORE_AS)
    for (size_t i = 0; i < n && dst_type == LW_I32; i++) /* which float32 would not hold */
        ((int32_t *)dst)[at + i] = (int32_t)means[i];
}

LW_INLINE void divide_rows(lw_means m, int type, int division)
{
    for (size_t r = 0; r < m.rows; r++, m.dst += m.dst_row, m.sums += m.sum_row) {
        const double factor = lw_row_factor(&m, r);
        for (size_t at = 0; at < m.n; at += BLOCK) {
            const size_t n = lw_min(m.n - at, BLOCK);
            double means[BLOCK];
            for (size_t i = at; i < at + n; i++)
                means[i - at] =
                    mean_at(m.sums, i, m.column_divisors ? factor * m.column_divisors[i] : factor, type, division);
            store_means(m.dst_type, m.dst, at, means, n);
        }
    }
}

LW_MEANS_KERNEL(lw_means_portable)

void lw_install_pool_means_portable(lw_kernels *kernels)
{
    kernels->pool.means = lw_means_portable;
}
