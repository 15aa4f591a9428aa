/* Binary operations and selection in the elements' own type. */
#include "kernels/avx2/bytes.h"

typedef __m256i operation(__m256i a, __m256i b);

LW_INLINE void apply(operation *op, const lw_instruction *program, size_t bytes)
{
    const char *a = program[0].data;
    const char *b = program[1].data;
    char *result = program[2].data;
    size_t i = 0;
    for (; i + 128 <= bytes; i += 128) {
        __m256i values[4];
        LW_UNROLL for (size_t j = 0; j < 4; j++) values[j] = op(load_32(a + i + (32 * j)), load_32(b + i + (32 * j)));
        LW_UNROLL for (size_t j = 0; j < 4; j++) store_32(result + i + (32 * j), values[j]);
    }
    for (; i + 32 <= bytes; i += 32)
        store_32(result + i, op(load_32(a + i), load_32(b + i)));
    const size_t rest = bytes - i;
    if (rest)
        lw_store_partial_avx2(result + i, op(lw_load_partial_avx2(a + i, rest), lw_load_partial_avx2(b + i, rest)),
                              rest);
}

#define OPERATION(name, expression)                                                                                    \
    LW_INLINE __m256i name(__m256i a, __m256i b)                                                                       \
    {                                                                                                                  \
        return (__m256i)(expression);                                                                                  \
    }

OPERATION(add_f32, _mm256_add_ps((__m256)a, (__m256)b))
OPERATION(sub_f32, _mm256_sub_ps((__m256)a, (__m256)b))
OPERATION(mul_f32, _mm256_mul_ps((__m256)a, (__m256)b))

static void lw_binary_f32_avx2(const lw_instruction *program, size_t n)
{
    switch (program->code) {
    case LW_OP_ADD: apply(add_f32, program, n * 4); break;
    case LW_OP_SUB: apply(sub_f32, program, n * 4); break;
    default: apply(mul_f32, program, n * 4);
    }
}

#define NARROW_INTEGER(name, lanes, size)                                                                              \
    OPERATION(add_##lanes, _mm256_adds_##lanes(a, b))                                                                  \
    OPERATION(sub_##lanes, _mm256_subs_##lanes(a, b))                                                                  \
    OPERATION(max_##lanes, _mm256_max_##lanes(a, b))                                                                   \
    OPERATION(min_##lanes, _mm256_min_##lanes(a, b))                                                                   \
    static void name(const lw_instruction *program, size_t n)                                                          \
    {                                                                                                                  \
        switch (program->code) {                                                                                       \
        case LW_OP_ADD: apply(add_##lanes, program, n *(size)); break;                                                 \
        case LW_OP_SUB: apply(sub_##lanes, program, n *(size)); break;                                                 \
        case LW_OP_MAX: apply(max_##lanes, program, n *(size)); break;                                                 \
        default: apply(min_##lanes, program, n *(size));                                                               \
        }                                                                                                              \
    }

NARROW_INTEGER(lw_binary_i8_avx2, epi8, 1)
NARROW_INTEGER(lw_binary_u8_avx2, epu8, 1)
NARROW_INTEGER(lw_binary_i16_avx2, epi16, 2)
NARROW_INTEGER(lw_binary_u16_avx2, epu16, 2)

/* `wrapped`, or where `overflow` has its sign bit, the limit on the side of `sign`. */
LW_INLINE __m256i saturated(__m256i wrapped, __m256i overflow, __m256i sign)
{
    const __m256i limit = _mm256_srai_epi32(sign, 31) ^ _mm256_set1_epi32(INT32_MAX);
    return (__m256i)_mm256_blendv_ps((__m256)wrapped, (__m256)limit, (__m256)overflow);
}

LW_INLINE __m256i add_i32(__m256i a, __m256i b)
{
    const __m256i sum = _mm256_add_epi32(a, b);
    return saturated(sum, (sum ^ a) & (sum ^ b), a);
}

LW_INLINE __m256i sub_i32(__m256i a, __m256i b)
{
    const __m256i difference = _mm256_sub_epi32(a, b);
    return saturated(difference, (difference ^ a) & (a ^ b), a);
}

/* A product fits when its high half only repeats the sign of its low half. */
LW_INLINE __m256i mul_i32(__m256i a, __m256i b)
{
    const __m256i even = _mm256_mul_epi32(a, b);
    const __m256i odd = _mm256_mul_epi32(_mm256_srli_epi64(a, 32), _mm256_srli_epi64(b, 32));
    const __m256i low = _mm256_blend_epi32(even, _mm256_slli_epi64(odd, 32), 0xAA);
    const __m256i high = _mm256_blend_epi32(_mm256_srli_epi64(even, 32), odd, 0xAA);
    return saturated(low, ~_mm256_cmpeq_epi32(high, _mm256_srai_epi32(low, 31)), high);
}

OPERATION(max_i32, _mm256_max_epi32(a, b))
OPERATION(min_i32, _mm256_min_epi32(a, b))
OPERATION(eq_i32, _mm256_srli_epi32(_mm256_cmpeq_epi32(a, b), 31))
OPERATION(ne_i32, _mm256_srli_epi32(~_mm256_cmpeq_epi32(a, b), 31))
OPERATION(lt_i32, _mm256_srli_epi32(_mm256_cmpgt_epi32(b, a), 31))
OPERATION(le_i32, _mm256_srli_epi32(~_mm256_cmpgt_epi32(a, b), 31))
OPERATION(gt_i32, lt_i32(b, a))
OPERATION(ge_i32, le_i32(b, a))

static void lw_binary_i32_avx2(const lw_instruction *program, size_t n)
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

LW_INLINE void select_elements(const lw_instruction *program, size_t n, size_t size)
{
    const char *condition = program[0].data;
    const char *a = program[1].data;
    const char *b = program[2].data;
    char *result = program[3].data;
    const __m256i zero = _mm256_setzero_si256();
    size_t i = 0;
    for (; (i * size) + 32 <= n * size; i += 32 / size) {
        const __m256i fails = size == 1   ? _mm256_cmpeq_epi8(load_32(condition + i), zero)
                              : size == 2 ? _mm256_cmpeq_epi16(_mm256_cvtepu8_epi16(load_16(condition + i)), zero)
                                          : _mm256_cmpeq_epi32(_mm256_cvtepu8_epi32(load_8(condition + i)), zero);
        store_32(result + (i * size), _mm256_blendv_epi8(load_32(a + (i * size)), load_32(b + (i * size)), fails));
    }
    for (; i < n; i++)
        memmove(result + (i * size), (condition[i] ? a : b) + (i * size), size);
}

static void lw_select_8_avx2(const lw_instruction *program, size_t n)
{
    select_elements(program, n, 1);
}
static void lw_select_16_avx2(const lw_instruction *program, size_t n)
{
    select_elements(program, n, 2);
}
static void lw_select_32_avx2(const lw_instruction *program, size_t n)
{
    select_elements(program, n, 4);
}

void lw_install_binary_avx2(lw_kernels *kernels)
{
    kernels->passes[LW_PASS_BINARY_F32] = lw_binary_f32_avx2;
    kernels->passes[LW_PASS_BINARY_I8] = lw_binary_i8_avx2;
    kernels->passes[LW_PASS_BINARY_U8] = lw_binary_u8_avx2;
    kernels->passes[LW_PASS_BINARY_I16] = lw_binary_i16_avx2;
    kernels->passes[LW_PASS_BINARY_U16] = lw_binary_u16_avx2;
    kernels->passes[LW_PASS_BINARY_I32] = lw_binary_i32_avx2;
    kernels->passes[LW_PASS_SELECT_8] = lw_select_8_avx2;
    kernels->passes[LW_PASS_SELECT_16] = lw_select_16_avx2;
    kernels->passes[LW_PASS_SELECT_32] = lw_select_32_avx2;
}
