/* The bodies of lw_product_kernels.winograd_source and winograd_result, for vectors of a fixed size. */
#pragma once
#include "kernels/shared/product/tile.h"

#define v_scaled(factor, x, vl) v_mul(v_splat(factor, vl), x, vl)
#define v_plus_scaled(sum, factor, x, vl) v_multiply_add(sum, v_splat(factor, vl), x)
#define padded_length(vl) LANES

/* The compiler keeps as many in registers as fit. */
typedef struct {
    vf at[36];
} holder;

#define begin_holding(between, points, pitch)
#define hold(between, index, x, vl) ((between)->at[index] = (x))
#define held(between, index, vl) ((between)->at[index])

#include "kernels/shared/product/winograd.h"

/* Calls vector(..., column, vl) for vectors that cover the columns. */
#define FOR_VECTORS(columns, vector, ...)                                                                              \
    size_t column = 0;                                                                                                 \
    for (; column + LANES <= (columns); column += LANES)                                                               \
        vector(__VA_ARGS__, column, LANES);                                                                            \
    if (LANES > 1 && column < (columns))                                                                               \
    vector(__VA_ARGS__, column, (columns) - column)

LW_INLINE void winograd_source(const lw_source_tile *given, size_t side)
{
    FOR_VECTORS(given->channels, source_vector, given, side);
}

LW_INLINE void winograd_result(const lw_result_tile *given, size_t side)
{
    FOR_VECTORS(given->sums.columns, result_vector, given, side);
}
