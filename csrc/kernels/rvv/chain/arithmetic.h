/* The operations of portable/chain/arithmetic.h. */
#pragma once
#include "kernels/rvv/vector.h"

#define AS_INTEGER(x) RV32(vreinterpret_i32)(x)
#define AS_FLOAT(x) RV32(vreinterpret_f32)(x)

#define SCALAR_FACTORS
#define v_fused(a, b, c, vl) __riscv_vfmacc(c, b, a, vl)
#define v_fma v_fused
#define v_replace(mask, value, x, vl) __riscv_vfmerge(x, value, mask, vl)
#define v_max_of_numbers(x, low, vl) __riscv_vfmax(x, low, vl)
#define v_min_of_numbers(x, high, vl) __riscv_vfmin(x, high, vl)
#define v_with_sign(magnitude, x, vl) __riscv_vfsgnj(magnitude, x, vl)
#define v_sub_where(mask, x, b, vl) __riscv_vfsub_mu(mask, x, x, b, vl)
#define v_bits_sub(a, b, vl) AS_FLOAT(__riscv_vsub(AS_INTEGER(a), AS_INTEGER(b), vl))
#define v_bits_left(x, count, vl) AS_FLOAT(__riscv_vsll(AS_INTEGER(x), count, vl))
#define v_bits_right(x, count, vl) AS_FLOAT(__riscv_vsra(AS_INTEGER(x), count, vl))
#define v_bits_as_integer(x, vl) __riscv_vfcvt_f(AS_INTEGER(x), vl)

/* vfdiv costs as much as 39 products. Here a 7-bit reciprocal is refined to 14 bits, and the quotient to 28. */
LW_INLINE vf v_quotient(vf a, vf b, size_t vl)
{
    const vf rough = __riscv_vfrec7(b, vl);
    const vf reciprocal = v_mul(rough, __riscv_vfrsub(v_mul(b, rough, vl), 2.0F, vl), vl);
    const vf quotient = v_mul(a, reciprocal, vl);
    return __riscv_vfmacc(quotient, __riscv_vfnmsac(a, b, quotient, vl), reciprocal, vl);
}
