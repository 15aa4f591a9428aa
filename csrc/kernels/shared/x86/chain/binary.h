/* Binary operations in the elements' own type. The tier first defines KERNEL(type), the name of a pass, and INSTALLER,
 * that of the installer which this defines. */
#pragma once
#include "kernels/kernels.h"

typedef int32_t int32s __attribute__((vector_size(sizeof(vi))));
typedef vi operation(vi a, vi b);

LW_INLINE void apply(operation *op, const lw_instruction *program, size_t bytes)
{
    const char *a = program[0].data;
    const char *b = program[1].data;
    char *result = program[2].data;
    size_t i = 0;
    for (; i + (4 * sizeof(vi)) <= bytes; i += 4 * sizeof(vi)) {
        vi values[4];
        LW_UNROLL for (size_t j = 0; j < 4; j++) values[j] =
            op(load_whole(a + i + (sizeof(vi) * j)), load_whole(b + i + (sizeof(vi) * j)));
        LW_UNROLL for (size_t j = 0; j < 4; j++) store_whole(result + i + (sizeof(vi) * j), values[j]);
    }
    for (; i + sizeof(vi) <= bytes; i += sizeof(vi))
        store_whole(result + i, op(load_whole(a + i), load_whole(b + i)));
    const size_t rest = bytes - i;
    if (rest)
        store_bytes(result, i, 0, op(load_bytes(a + i, rest), load_bytes(b + i, rest)), rest);
}

#define OPERATION(name, expression)                                                                                    \
    LW_INLINE vi name(vi a, vi b)                                                                                      \
    {                                                                                                                  \
        return (vi)(expression);                                                                                       \
    }

OPERATION(add_f32, MM(add_ps)((vf)a, (vf)b))
OPERATION(sub_f32, MM(sub_ps)((vf)a, (vf)b))
OPERATION(mul_f32, MM(mul_ps)((vf)a, (vf)b))

static void KERNEL(f32)(const lw_instruction *program, size_t n)
{
    switch (program->code) {
    case LW_OP_ADD: apply(add_f32, program, n * 4); break;
    case LW_OP_SUB: apply(sub_f32, program, n * 4); break;
    default: apply(mul_f32, program, n * 4);
    }
}

#define NARROW_INTEGER(name, lanes, size)                                                                              \
    OPERATION(add_##lanes, MM(adds_##lanes)(a, b))                                                                     \
    OPERATION(sub_##lanes, MM(subs_##lanes)(a, b))                                                                     \
    OPERATION(max_##lanes, MM(max_##lanes)(a, b))                                                                      \
    OPERATION(min_##lanes, MM(min_##lanes)(a, b))                                                                      \
    static void name(const lw_instruction *program, size_t n)                                                          \
    {                                                                                                                  \
        switch (program->code) {                                                                                       \
        case LW_OP_ADD: apply(add_##lanes, program, n *(size)); break;                                                 \
        case LW_OP_SUB: apply(sub_##lanes, program, n *(size)); break;                                                 \
        case LW_OP_MAX: apply(max_##lanes, program, n *(size)); break;                                                 \
        default: apply(min_##lanes, program, n *(size));                                                               \
        }                                                                                                              \
    }

NARROW_INTEGER(KERNEL(i8), epi8, 1)
NARROW_INTEGER(KERNEL(u8), epu8, 1)
NARROW_INTEGER(KERNEL(i16), epi16, 2)
NARROW_INTEGER(KERNEL(u16), epu16, 2)

/* `wrapped`, or where `overflow` has its sign bit, the limit on the side of `sign`. */
LW_INLINE vi saturated(vi wrapped, vi overflow, vi sign)
{
    const vi limit = MM(srai_epi32)(sign, 31) ^ MM(set1_epi32)(INT32_MAX);
    return by_sign(overflow, limit, wrapped, 4);
}

LW_INLINE vi add_i32(vi a, vi b)
{
    const vi sum = MM(add_epi32)(a, b);
    return saturated(sum, (sum ^ a) & (sum ^ b), a);
}

LW_INLINE vi sub_i32(vi a, vi b)
{
    const vi difference = MM(sub_epi32)(a, b);
    return saturated(difference, (difference ^ a) & (a ^ b), a);
}

/* A product fits when its high half only repeats the sign of its low half. */
LW_INLINE vi mul_i32(vi a, vi b)
{
    const vi even = MM(mul_epi32)(a, b);
    const vi odd = MM(mul_epi32)(MM(srli_epi64)(a, 32), MM(srli_epi64)(b, 32));
    const vi low = even_and_odd(even, MM(slli_epi64)(odd, 32));
    const vi high = even_and_odd(MM(srli_epi64)(even, 32), odd);
    return saturated(low, (vi)((int32s)high != (int32s)low >> 31), high);
}

OPERATION(max_i32, MM(max_epi32)(a, b))
OPERATION(min_i32, MM(min_epi32)(a, b))
OPERATION(eq_i32, -((int32s)a == (int32s)b))
OPERATION(ne_i32, -((int32s)a != (int32s)b))
OPERATION(lt_i32, -((int32s)a < (int32s)b))
OPERATION(le_i32, -((int32s)a <= (int32s)b))
OPERATION(gt_i32, lt_i32(b, a))
OPERATION(ge_i32, le_i32(b, a))

static void KERNEL(i32)(const lw_instruction *program, size_t n)
{
    switch (program->code) {
    case LW_OP_ADD: apply(add_i32, program, n * 4); break;
    case LW_OP_SUB: apply(sub_i32, program, n * 4); break;
    case LW_OP_MUL: apply(mul_i32, program, n * 4); break;
    case LW_OP_MAX: apply(max_i32, program, n * 4); break;
    case LW_OP_MIN: apply(min_i32, program, n * 4); break;
    case LW_OP_EQ: apply(eq_i32, program, n * 4); break;
    case LW_OP_NE: apply(ne_i32, program, n * 4); break;
    case LW_OP_LT: apply(lt_i32, program, n * 4); break;
    case LW_OP_LE: apply(le_i32, program, n * 4); break;
    case LW_OP_GT: apply(gt_i32, program, n * 4); break;
    default: apply(ge_i32, program, n * 4);
    }
}

void INSTALLER(lw_kernels *kernels)
{
    kernels->passes[LW_PASS_BINARY_F32] = KERNEL(f32);
    kernels->passes[LW_PASS_BINARY_I8] = KERNEL(i8);
    kernels->passes[LW_PASS_BINARY_U8] = KERNEL(u8);
    kernels->passes[LW_PASS_BINARY_I16] = KERNEL(i16);
    kernels->passes[LW_PASS_BINARY_U16] = KERNEL(u16);
    kernels->passes[LW_PASS_BINARY_I32] = KERNEL(i32);
}
