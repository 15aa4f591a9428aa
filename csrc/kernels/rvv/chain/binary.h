/* The loop of every LW_PASS_BINARY kernel, at LMUL 8: two sources and a result leave one group free. */
#pragma once
#include "kernels/kernels.h"
#include "kernels/rvv/long_runs.h"

#define APPLY(Element, bits, lanes, expression)                                                                        \
    {                                                                                                                  \
        const Element *first = program[0].data;                                                                        \
        const Element *second = program[1].data;                                                                       \
        Element *result = program[2].data; /* NOLINT(bugprone-macro-parentheses): a type */                            \
        ALONG_RUN(n, e##bits##m8, result, 1, {                                                                         \
            const __auto_type a = __riscv_vle##bits##_v_##lanes##bits##m8(first, vl);                                  \
            const __auto_type b = __riscv_vle##bits##_v_##lanes##bits##m8(second, vl);                                 \
            __riscv_vse##bits(result, expression, vl);                                                                 \
            first += vl, second += vl, result += vl;                                                                   \
        })                                                                                                             \
    }                                                                                                                  \
    break;

#define FLOAT_BINARY(name, Element, bits)                                                                              \
    static void name(const lw_instruction *program, size_t n)                                                          \
    {                                                                                                                  \
        switch (program->code) {                                                                                       \
        case LW_OP_ADD: APPLY(Element, bits, f, __riscv_vfadd(a, b, vl))                                               \
        case LW_OP_SUB: APPLY(Element, bits, f, __riscv_vfsub(a, b, vl))                                               \
        default: APPLY(Element, bits, f, __riscv_vfmul(a, b, vl))                                                      \
        }                                                                                                              \
    }
