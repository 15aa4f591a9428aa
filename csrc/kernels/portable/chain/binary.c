/* Binary operations and selection in the elements' own type. */
#include "kernels/portable/vector.h"

#define FOR_EACH(Type, Wide, expression)                                                                               \
    for (size_t i = 0; i < n; i++) {                                                                                   \
        const Wide a = ((const Type *)first)[i];                                                                       \
        const Wide b = ((const Type *)second)[i];                                                                      \
        ((Type *)result)[i] = (Type)(expression);                                                                      \
    }                                                                                                                  \
    break;

#define BINARY(name, Type, Wide, fit, is_nan)                                                                          \
    static void name(const lw_instruction *program, size_t n)                                                          \
    {                                                                                                                  \
        const void *first = program[0].data;                                                                           \
        const void *second = program[1].data;                                                                          \
        void *result = program[2].data;                                                                                \
        switch (program->code) {                                                                                       \
        case LW_OP_ADD: FOR_EACH(Type, Wide, fit(a + b))                                                               \
        case LW_OP_SUB: FOR_EACH(Type, Wide, fit(a - b))                                                               \
        case LW_OP_MUL: FOR_EACH(Type, Wide, fit(a *b))                                                                \
        case LW_OP_DIV: FOR_EACH(Type, double, a / b)                                                                  \
        case LW_OP_MAX: FOR_EACH(Type, Wide, a < b || is_nan(b) ? b : a)                                               \
        case LW_OP_MIN: FOR_EACH(Type, Wide, a > b || is_nan(b) ? b : a)                                               \
        case LW_OP_EQ: FOR_EACH(Type, Wide, a == b)                                                                    \
        case LW_OP_NE: FOR_EACH(Type, Wide, a != b)                                                                    \
        case LW_OP_LT: FOR_EACH(Type, Wide, a < b)                                                                     \
        case LW_OP_LE: FOR_EACH(Type, Wide, a <= b)                                                                    \
        case LW_OP_GT: FOR_EACH(Type, Wide, a > b)                                                                     \
        default: FOR_EACH(Type, Wide, a >= b)                                                                          \
        }                                                                                                              \
    }

LW_INLINE int64_t saturate(int64_t x, int64_t low, int64_t high)
{
    return x < low ? low : x > high ? high : x;
}

#define NEVER(x) false
#define AS_IS(x) (x)
#define FIT_I8(x) saturate(x, INT8_MIN, INT8_MAX)
#define FIT_U8(x) saturate(x, 0, UINT8_MAX)
#define FIT_I16(x) saturate(x, INT16_MIN, INT16_MAX)
#define FIT_U16(x) saturate(x, 0, UINT16_MAX)
#define FIT_I32(x) saturate(x, INT32_MIN, INT32_MAX)

BINARY(lw_binary_f32_portable, float, float, AS_IS, isnan)
BINARY(lw_binary_f64_portable, double, double, AS_IS, isnan)
BINARY(lw_binary_i8_portable, int8_t, int64_t, FIT_I8, NEVER)
BINARY(lw_binary_u8_portable, uint8_t, int64_t, FIT_U8, NEVER)
BINARY(lw_binary_i16_portable, int16_t, int64_t, FIT_I16, NEVER)
BINARY(lw_binary_u16_portable, uint16_t, int64_t, FIT_U16, NEVER)
BINARY(lw_binary_i32_portable, int32_t, int64_t, FIT_I32, NEVER)

static void lw_narrow_portable(const lw_instruction *program, size_t n)
{
    for (size_t i = 0; i < n; i++)
        ((float *)program[1].data)[i] = (float)((const double *)program[0].data)[i];
}

#define SELECT(name, Type)                                                                                             \
    static void name(const lw_instruction *program, size_t n)                                                          \
    {                                                                                                                  \
        const uint8_t *condition = program[0].data;                                                                    \
        const Type *a = program[1].data;                                                                               \
        const Type *b = program[2].data;                                                                               \
        void *result = program[3].data;                                                                                \
        for (size_t i = 0; i < n; i++)                                                                                 \
            ((Type *)result)[i] = b[i] ^ ((a[i] ^ b[i]) & -(uint32_t)(condition[i] != 0));                             \
    }

SELECT(lw_select_8_portable, uint8_t)
SELECT(lw_select_16_portable, uint16_t)
SELECT(lw_select_32_portable, uint32_t)

void lw_install_binary_portable(lw_kernels *kernels)
{
    kernels->passes[LW_PASS_BINARY_F32] = lw_binary_f32_portable;
    kernels->passes[LW_PASS_BINARY_I8] = lw_binary_i8_portable;
    kernels->passes[LW_PASS_BINARY_U8] = lw_binary_u8_portable;
    kernels->passes[LW_PASS_BINARY_I16] = lw_binary_i16_portable;
    kernels->passes[LW_PASS_BINARY_U16] = lw_binary_u16_portable;
    kernels->passes[LW_PASS_BINARY_I32] = lw_binary_i32_portable;
    kernels->passes[LW_PASS_BINARY_F64] = lw_binary_f64_portable;
    kernels->passes[LW_PASS_NARROW] = lw_narrow_portable;
    kernels->passes[LW_PASS_SELECT_8] = lw_select_8_portable;
    kernels->passes[LW_PASS_SELECT_16] = lw_select_16_portable;
    kernels->passes[LW_PASS_SELECT_32] = lw_select_32_portable;
}
