/* LW_PASS_REGISTERS, compiled as KERNEL once for each way of converting float16. At LMUL 8 the value and one operand
 * fit in registers, and the scalar work of choosing the next step is spread over the most lanes. */
#pragma once
#define LW_LMUL 8
#include "kernels/rvv/vector.h"

#define EACH(expression) x = (expression);
#define DATA(type) v_load(type, step->data, at, vl)
#define CONDITION __riscv_vmsne(RV8(vle8_v_u8)((const uint8_t *)step[1].data + at, vl), 0, vl)
#define LOAD(type) EACH(DATA(type))
#define STORE(type) v_store(type, step->data, at, x, vl);
#define QUANTIZE EACH(quotient_of(x, VALUE, vl))
#define VALUE (step->value)

/* A product with the reciprocal, corrected by its exact remainder, is the rounded quotient. Clearing the top bit of the
 * remainder's exponent changes none below 2, and makes that of an infinite product finite. */
LW_INLINE vf quotient_of(vf x, float divisor, size_t vl)
{
    const vf product = v_mul(x, 1 / divisor, vl);
    const vu32 remainder = bits_of(__riscv_vfnmsac(x, divisor, product, vl));
    return v_add_scaled(product, 1 / divisor, float_of(__riscv_vand(remainder, ~0x40000000U, vl)), vl);
}

static void KERNEL(const lw_instruction *program, size_t n)
{
    for (size_t at = 0, vl; at < n; at += vl) {
        vl = v_length(n - at);
        const lw_instruction *step = program;
        vf x = RV32(vundefined_f32)();
#include "kernels/shared/chain/threaded_steps.h"
    }
}
