/* A tile of sums, in which each row is one register group: how it is named, and how it ends. */
#pragma once
#include "kernels/rvv/product/lanes.h"
#include "kernels/rvv/product/strips.h"
#include "kernels/shared/product/rows.h"

/* Vectors cannot be elements of an array, so each row has a variable of its own, sum0 to sum6. */
#define DECLARE_SUMS(start)                                                                                            \
    vf sum0 = (start), sum1 = sum0, sum2 = sum0, sum3 = sum0, sum4 = sum0, sum5 = sum0, sum6 = sum0
#define SUMS sum0, sum1, sum2, sum3, sum4, sum5, sum6

/* Runs a statement for each of the tile's `rows`, with `r` as its index and `sum` as its sums. */
#define ONE_ROW(index, ...)                                                                                            \
    if (rows > (index)) {                                                                                              \
        const size_t r = index;                                                                                        \
        vf sum = sum##index;                                                                                           \
        __VA_ARGS__;                                                                                                   \
        sum##index = sum;                                                                                              \
        (void)r;                                                                                                       \
    }
#define EACH_ROW(...)                                                                                                  \
    do {                                                                                                               \
        ONE_ROW(0, __VA_ARGS__)                                                                                        \
        ONE_ROW(1, __VA_ARGS__)                                                                                        \
        ONE_ROW(2, __VA_ARGS__)                                                                                        \
        ONE_ROW(3, __VA_ARGS__)                                                                                        \
        ONE_ROW(4, __VA_ARGS__)                                                                                        \
        ONE_ROW(5, __VA_ARGS__)                                                                                        \
        ONE_ROW(6, __VA_ARGS__)                                                                                        \
    } while (0)

LW_INLINE void finish_tile(const lw_sums *sums, size_t row, size_t rows, size_t column, size_t vl, vf sum0, vf sum1,
                           vf sum2, vf sum3, vf sum4, vf sum5, vf sum6)
{
    const lw_epilogue epilogue = sums->epilogue;
    const size_t byte = column * sizeof(element);
    if (epilogue.biases) {
        const vf biases = load_part((const char *)epilogue.biases + byte, vl);
        EACH_ROW(sum = v_add(sum, biases, vl));
    }
    if (epilogue.addend) {
        const char *addend = row_of(epilogue.addend + byte, epilogue.addend_pitch, row);
        EACH_ROW(sum = v_add(sum, load_part(addend, vl), vl); addend += epilogue.addend_pitch);
    }
    if (epilogue.clamps) {
        EACH_ROW(sum = v_at_least(sum, epilogue.low, vl));
        if (LW_HAS_UPPER_BOUND(epilogue))
            EACH_ROW(sum = v_at_most(sum, epilogue.high, vl));
    }
    const ptrdiff_t pitch = sums->pitch;
    char *dst = row_of(sums->dst + byte, pitch, row);
    EACH_ROW(store_part(dst, sum, vl); dst += pitch);
}
