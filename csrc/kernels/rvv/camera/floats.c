/* The camera's arithmetic. */
#define LW_LMUL 4
#include "kernels/rvv/chain/arithmetic.h"

#define EACH_VECTOR(i, vl, n, ...)                                                                                     \
    for (size_t i = 0, vl; i < (n); i += vl) {                                                                         \
        vl = v_length((n) - i);                                                                                        \
        __VA_ARGS__;                                                                                                   \
    }
#define v_block(n) v_length(n)
#define v_greater(a, b, vl) __riscv_vfmax(a, b, vl)
#define v_has_nan(x, vl) (__riscv_vfirst(v_ne(x, x, vl), vl) >= 0)
#define load_floats(p, vl) v_load(LW_F32, p, 0, vl)
#define store_floats(p, x, vl) v_store(LW_F32, p, 0, x, vl)
#define v_within(x, low, high, vl) v_min_of_numbers(v_max_of_numbers(x, v_scalar(low), vl), v_scalar(high), vl)
#define v_beats(x, best, vl) __riscv_vmandn(v_eq(best, best, vl), v_le(x, best, vl), vl)

#define CAMERA_TIER rvv
#include "kernels/shared/camera/floats.h"
