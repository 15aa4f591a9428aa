/* Comparisons, sums and differences that need every bit of a 64-bit integer. */
#include "kernels/shared/chain/wide.h"

#include <math.h>

enum { LESS = 1, EQUAL = 2, GREATER = 4 };

/* a + sign * b. Its sign is always right, and so is an integer below 2^53: values that nearly cancel do so exactly. */
LW_INLINE double sum_at(lw_instruction a, int a_type, lw_instruction b, int b_type, double sign, size_t i)
{
    const lw_number x = lw_load_wide(a_type, a.data, i);
    const lw_number y = lw_load_wide(b_type, b.data, i);
    const double x_remainder = a_type == LW_F64 ? a.value : x.remainder;
    const double y_remainder = b_type == LW_F64 ? b.value : y.remainder;
    return (x.value + (sign * y.value)) + (x_remainder + (sign * y_remainder));
}

#define ORDER(x, y) ((((x) < (y)) * LESS) | (((x) == (y)) * EQUAL) | (((x) > (y)) * GREATER))

LW_INLINE double rounded_at(const void *data, int type, size_t i)
{
    if (type == LW_F64)
        return ((const double *)data)[i];
    return type == LW_I64 ? (double)((const int64_t *)data)[i] : (double)((const uint64_t *)data)[i];
}

/* 0 if either is NaN. */
LW_INLINE int order_at(lw_instruction a, int a_type, lw_instruction b, int b_type, size_t i)
{
    if (a_type == LW_I64 && b_type == LW_I64)
        return ORDER(((const int64_t *)a.data)[i], ((const int64_t *)b.data)[i]);
    if (a_type == LW_U64 && b_type == LW_U64)
        return ORDER(((const uint64_t *)a.data)[i], ((const uint64_t *)b.data)[i]);
    const double x = rounded_at(a.data, a_type, i);
    const double y = rounded_at(b.data, b_type, i);
    const bool may_be_close = fabs(x) >= 0x1p53 && fabs(y) >= 0x1p53; /* and yet rounded */
    const double difference = may_be_close ? sum_at(a, a_type, b, b_type, -1, i) : x - y;
    return ORDER(difference, 0);
}

LW_INLINE void run(const lw_instruction *program, int a_type, int b_type, size_t n)
{
    static const int wanted_orders[LW_OP_COUNT] = {
        [LW_OP_EQ] = EQUAL,        [LW_OP_NE] = EQUAL,   [LW_OP_LT] = LESS,
        [LW_OP_LE] = LESS | EQUAL, [LW_OP_GT] = GREATER, [LW_OP_GE] = GREATER | EQUAL,
    };
    const lw_instruction a = program[0];
    const lw_instruction b = program[1];
    const int code = program[2].code;
    void *result = program[2].data;
    if (code == LW_OP_ADD || code == LW_OP_SUB) {
        for (size_t i = 0; i < n; i++)
            ((double *)result)[i] = sum_at(a, a_type, b, b_type, code == LW_OP_ADD ? 1 : -1, i);
        return;
    }
    const int wanted = wanted_orders[code];
    for (size_t i = 0; i < n; i++)
        ((uint8_t *)result)[i] = ((order_at(a, a_type, b, b_type, i) & wanted) != 0) != (code == LW_OP_NE);
}

LW_INLINE void run_with_first(const lw_instruction *program, int a_type, size_t n)
{
    switch (program[1].code) {
    case LW_I64: run(program, a_type, LW_I64, n); break;
    case LW_U64: run(program, a_type, LW_U64, n); break;
    default: run(program, a_type, LW_F64, n);
    }
}

static void lw_binary_wide_portable(const lw_instruction *program, size_t n)
{
    switch (program[0].code) {
    case LW_I64: run_with_first(program, LW_I64, n); break;
    case LW_U64: run_with_first(program, LW_U64, n); break;
    default: run_with_first(program, LW_F64, n);
    }
}

void lw_install_wide_portable(lw_kernels *kernels)
{
    kernels->passes[LW_PASS_BINARY_WIDE] = lw_binary_wide_portable;
}
