/* The activations. Each is one long chain of dependent instructions, too long for the CPU to overlap with the next
 * vector's, so here a `vf` is four vectors and every operation is issued for all of them in turn. */
#include "kernels/shared/x86/prefetch.h"

#include <immintrin.h>

enum { PARTS = 4, WIDTH = 8 * PARTS };

typedef struct {
    __m256 part[PARTS];
} vf;
typedef vf vm;

/* `expression` of one part each of `first`, `second` and `third`, which it knows as a, b and c. */
#define ACROSS(name, expression)                                                                                       \
    LW_INLINE vf name(vf first, vf second, vf third)                                                                   \
    {                                                                                                                  \
        LW_UNROLL for (int j = 0; j < PARTS; j++)                                                                      \
        {                                                                                                              \
            __attribute__((unused)) const __m256 a = first.part[j], b = second.part[j], c = third.part[j];             \
            first.part[j] = (expression);                                                                              \
        }                                                                                                              \
        return first;                                                                                                  \
    }
#define AS_INTEGER _mm256_castps_si256
#define AS_FLOAT _mm256_castsi256_ps
#define SIGN _mm256_set1_ps(-0.0F)

ACROSS(add, _mm256_add_ps(a, b))
ACROSS(subtract, _mm256_sub_ps(a, b))
ACROSS(multiply, _mm256_mul_ps(a, b))
ACROSS(divide, _mm256_div_ps(a, b))
ACROSS(fused, _mm256_fmadd_ps(a, b, c))
ACROSS(square_root, _mm256_sqrt_ps(a))
ACROSS(absolute, _mm256_andnot_ps(SIGN, a))
ACROSS(with_sign, _mm256_or_ps(a, _mm256_and_ps(SIGN, b)))
ACROSS(at_least, _mm256_max_ps(b, a))
ACROSS(at_most, _mm256_min_ps(b, a))
ACROSS(equal, _mm256_cmp_ps(a, b, _CMP_EQ_OQ))
ACROSS(less, _mm256_cmp_ps(a, b, _CMP_LT_OQ))
ACROSS(less_or_equal, _mm256_cmp_ps(a, b, _CMP_LE_OQ))
ACROSS(choose, _mm256_blendv_ps(c, b, a))
ACROSS(subtract_where, _mm256_sub_ps(b, _mm256_and_ps(a, c)))
ACROSS(bits_subtract, AS_FLOAT(_mm256_sub_epi32(AS_INTEGER(a), AS_INTEGER(b))))
ACROSS(bits_as_integer, _mm256_cvtepi32_ps(AS_INTEGER(a)))

LW_INLINE vf splat(float value)
{
    vf x;
    LW_UNROLL for (int j = 0; j < PARTS; j++) x.part[j] = _mm256_set1_ps(value);
    return x;
}

LW_INLINE vf shifted(vf x, int left, int right)
{
    LW_UNROLL for (int j = 0; j < PARTS; j++) x.part[j] = AS_FLOAT(
        left ? _mm256_slli_epi32(AS_INTEGER(x.part[j]), left) : _mm256_srai_epi32(AS_INTEGER(x.part[j]), right));
    return x;
}

#define NONE splat(0)
#define v_splat(value, vl) splat(value)
#define v_scalar splat
#define v_add(a, b, vl) add(a, b, NONE)
#define v_sub(a, b, vl) subtract(a, b, NONE)
#define v_rsub(a, b, vl) subtract(b, a, NONE)
#define v_mul(a, b, vl) multiply(a, b, NONE)
#define v_div(a, b, vl) divide(a, b, NONE)
#define v_rdiv(a, b, vl) divide(b, a, NONE)
#define v_quotient v_div
#define v_fused(a, b, c, vl) fused(a, b, c)
#define v_fma v_fused
#define v_sqrt(x, vl) square_root(x, NONE, NONE)
#define v_abs(x, vl) absolute(x, NONE, NONE)
#define v_with_sign(magnitude, x, vl) with_sign(magnitude, x, NONE)
#define v_at_least(x, low, vl) at_least(x, splat(low), NONE)
#define v_at_most(x, high, vl) at_most(x, splat(high), NONE)
#define v_max_of_numbers v_at_least
#define v_min_of_numbers v_at_most
#define v_eq(a, b, vl) equal(a, b, NONE)
#define v_lt(a, b, vl) less(a, b, NONE)
#define v_gt(a, b, vl) less(b, a, NONE)
#define v_le(a, b, vl) less_or_equal(a, b, NONE)
#define v_select(mask, yes, no, vl) choose(mask, yes, no)
#define v_replace(mask, value, x, vl) choose(mask, splat(value), x)
#define v_mul_where(mask, x, b, vl) choose(mask, v_mul(x, b, vl), x)
#define v_sub_where(mask, x, b, vl) subtract_where(mask, x, b)
#define v_bits_sub(a, b, vl) bits_subtract(a, b, NONE)
#define v_bits_left(x, count, vl) shifted(x, count, 0)
#define v_bits_right(x, count, vl) shifted(x, 0, count)
#define v_bits_as_integer(x, vl) bits_as_integer(x, NONE, NONE)

LW_INLINE vf load_parts(const float *source)
{
    vf x;
    LW_UNROLL for (size_t j = 0; j < PARTS; j++) x.part[j] = _mm256_loadu_ps(source + (8 * j));
    return x;
}

LW_INLINE void store_parts(float *result, vf x)
{
    LW_UNROLL for (size_t j = 0; j < PARTS; j++) _mm256_storeu_ps(result + (8 * j), x.part[j]);
}

/* The tail takes one more trip through the same loop, in a padded copy. */
#define INSTALLER lw_install_activations_avx2
#define KERNEL(name) lw_##name##_f32_avx2
#define EACH_VECTOR(expression)                                                                                        \
    __attribute__((unused)) const size_t vl = WIDTH, whole = n - (n % WIDTH);                                          \
    float padded[WIDTH] = {0};                                                                                         \
    if (whole < n)                                                                                                     \
        memcpy(padded, (const float *)program[0].data + whole, (n - whole) * sizeof *padded);                          \
    for (int is_tail = 0; is_tail <= (whole < n); is_tail++) {                                                         \
        const float *source = is_tail ? padded : program[0].data;                                                      \
        float *result = is_tail ? padded : program[1].data;                                                            \
        for (size_t at = 0, end = is_tail ? WIDTH : whole; at < end; at += WIDTH) {                                    \
            prefetch(source + at, sizeof(vf));                                                                         \
            prefetch(result + at, sizeof(vf));                                                                         \
            const vf x = load_parts(source + at);                                                                      \
            store_parts(result + at, expression);                                                                      \
        }                                                                                                              \
    }                                                                                                                  \
    if (whole < n)                                                                                                     \
        memcpy((float *)program[1].data + whole, padded, (n - whole) * sizeof *padded);

#include "kernels/shared/chain/activations.h"
