/* Binary operations and selection in the elements' own type. */
#include "kernels/rvv/chain/binary.h"

FLOAT_BINARY(lw_binary_f32_rvv, float, 32)

#define SATURATING_CASES(Element, bits, lanes, u)                                                                      \
    case LW_OP_ADD: APPLY(Element, bits, lanes, __riscv_vsadd##u(a, b, vl))                                            \
    case LW_OP_SUB: APPLY(Element, bits, lanes, __riscv_vssub##u(a, b, vl))                                            \
    case LW_OP_MAX: APPLY(Element, bits, lanes, __riscv_vmax##u(a, b, vl))                                             \
    default: APPLY(Element, bits, lanes, __riscv_vmin##u(a, b, vl))

#define NARROW_INTEGER(name, Element, bits, lanes, u)                                                                  \
    static void name(const lw_instruction *program, size_t n)                                                          \
    {                                                                                                                  \
        switch (program->code) {                                                                                       \
            SATURATING_CASES(Element, bits, lanes, u)                                                                  \
        }                                                                                                              \
    }

NARROW_INTEGER(lw_binary_i8_rvv, int8_t, 8, i, )
NARROW_INTEGER(lw_binary_u8_rvv, uint8_t, 8, u, u)
NARROW_INTEGER(lw_binary_i16_rvv, int16_t, 16, i, )
NARROW_INTEGER(lw_binary_u16_rvv, uint16_t, 16, u, u)

static void multiply_i32(const int32_t *first, const int32_t *second, int32_t *result, size_t n)
{
    for (size_t i = 0, vl; i < n; i += vl) {
        vl = __riscv_vsetvl_e32m4(n - i);
        const vint64m8_t product =
            __riscv_vwmul(__riscv_vle32_v_i32m4(first + i, vl), __riscv_vle32_v_i32m4(second + i, vl), vl);
        __riscv_vse32(result + i, __riscv_vnclip(product, 0, __RISCV_VXRM_RNE, vl), vl);
    }
}

#define COMPARE(test) APPLY(int32_t, 32, i, __riscv_vmerge(__riscv_vmv_v_x_i32m8(0, vl), 1, test(a, b, vl), vl))

static void lw_binary_i32_rvv(const lw_instruction *program, size_t n)
{
    switch (program->code) {
    case LW_OP_MUL: multiply_i32(program[0].data, program[1].data, program[2].data, n); break;
    case LW_OP_EQ: COMPARE(__riscv_vmseq)
    case LW_OP_NE: COMPARE(__riscv_vmsne)
    case LW_OP_LT: COMPARE(__riscv_vmslt)
    case LW_OP_LE: COMPARE(__riscv_vmsle)
    case LW_OP_GT: COMPARE(__riscv_vmsgt)
    case LW_OP_GE: COMPARE(__riscv_vmsge) SATURATING_CASES(int32_t, 32, i, )
    }
}

#define SELECT(name, bits, condition_lanes)                                                                            \
    static void name(const lw_instruction *program, size_t n)                                                          \
    {                                                                                                                  \
        const uint8_t *condition = program[0].data;                                                                    \
        const uint##bits##_t *a = program[1].data;                                                                     \
        const uint##bits##_t *b = program[2].data;                                                                     \
        uint##bits##_t *result = program[3].data;                                                                      \
        for (size_t i = 0, vl; i < n; i += vl) {                                                                       \
            vl = __riscv_vsetvl_e##bits##m8(n - i);                                                                    \
            const __auto_type holds = __riscv_vmsne(__riscv_vle8_v_##condition_lanes(condition + i, vl), 0, vl);       \
            const vuint##bits##m8_t other = __riscv_vle##bits##_v_u##bits##m8(b + i, vl);                              \
            __riscv_vse##bits(result + i, __riscv_vle##bits##_mu(holds, other, a + i, vl), vl);                        \
        }                                                                                                              \
    }

SELECT(lw_select_8_rvv, 8, u8m8)
SELECT(lw_select_16_rvv, 16, u8m4)
SELECT(lw_select_32_rvv, 32, u8m2)

void lw_install_binary_rvv(lw_kernels *kernels)
{
    kernels->passes[LW_PASS_BINARY_F32] = lw_binary_f32_rvv;
    kernels->passes[LW_PASS_BINARY_I8] = lw_binary_i8_rvv;
    kernels->passes[LW_PASS_BINARY_U8] = lw_binary_u8_rvv;
    kernels->passes[LW_PASS_BINARY_I16] = lw_binary_i16_rvv;
    kernels->passes[LW_PASS_BINARY_U16] = lw_binary_u16_rvv;
    kernels->passes[LW_PASS_BINARY_I32] = lw_binary_i32_rvv;
    kernels->passes[LW_PASS_SELECT_8] = lw_select_8_rvv;
    kernels->passes[LW_PASS_SELECT_16] = lw_select_16_rvv;
    kernels->passes[LW_PASS_SELECT_32] = lw_select_32_rvv;
}
