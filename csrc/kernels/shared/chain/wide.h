/* Integers of more than 53 bits, as two doubles. */
#pragma once
#include "kernels/kernels.h"

/* Element i of int64, uint64 or float64 data as the nearest double, and the remainder. */
LW_INLINE lw_number lw_load_wide(int type, const void *data, size_t i)
{
    if (type == LW_F64)
        return (lw_number){((const double *)data)[i], 0};
    const uint64_t bits = ((const uint64_t *)data)[i];
    const uint64_t low_bits = bits % 2048; /* the other 53 fit a double */
    const double low = (double)(int64_t)low_bits;
    const double high = type == LW_I64 ? (double)(int64_t)(bits - low_bits) : 2048 * (double)(int64_t)(bits / 2048);
    const double nearest = high + low;
    return (lw_number){nearest, (high - nearest) + low};
}

/* The same integer with an odd last bit in `value` if that is inexact, so that rounding `value` to fewer bits gives
 * what one rounding would. */
LW_INLINE lw_number lw_rounded_to_odd(lw_number nearest)
{
    if (nearest.remainder == 0)
        return nearest;
    uint64_t bits;
    memcpy(&bits, &nearest.value, sizeof bits);
    bits = (bits - ((nearest.remainder < 0) != (nearest.value < 0))) | 1U;
    double odd;
    memcpy(&odd, &bits, sizeof odd);
    return (lw_number){odd, nearest.remainder + (nearest.value - odd)};
}
