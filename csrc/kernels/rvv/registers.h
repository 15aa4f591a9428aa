/* LW_PASS_REGISTERS, compiled once for each way of converting float16. At LMUL 8 the value and one operand fit in
 * registers, and the scalar work of choosing the next step is spread over the most lanes. */
#pragma once
#define LW_LMUL 8
#include "kernels/rvv/vector.h"

#define EACH(expression) x = (expression);
#define DATA(type) v_load(type, step->data, at, vl)
#define CONDITION __riscv_vmsne(RV8(vle8_v_u8)((const uint8_t *)step[1].data + at, vl), 0, vl)
#define LOAD(type) EACH(DATA(type))
#define STORE(type) v_store(type, step->data, at, x, vl);
#define VALUE (step->value)

LW_INLINE void run_block(const lw_instruction *step, size_t at, size_t vl)
{
    for (vf x = RV32(vundefined_f32)();; step++) {
        switch (step->code) {
#include "kernels/register_steps.h"
        }
    }
}

LW_INLINE void run_registers(const lw_instruction *program, size_t n)
{
    for (size_t at = 0, vl; at < n; at += vl) {
        vl = v_length(n - at);
        run_block(program, at, vl);
    }
}
