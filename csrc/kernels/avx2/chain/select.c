/* Selection in the elements' own type. */
#include "kernels/avx2/bytes.h"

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

void lw_install_select_avx2(lw_kernels *kernels)
{
    kernels->passes[LW_PASS_SELECT_8] = lw_select_8_avx2;
    kernels->passes[LW_PASS_SELECT_16] = lw_select_16_avx2;
    kernels->passes[LW_PASS_SELECT_32] = lw_select_32_avx2;
}
