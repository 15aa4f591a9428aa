/* Gives the counting QEMU the host's multiply-add in place of softfloat's, which takes most of a model's time.
 * The linker's --wrap puts these in. They set no exception flags, always round to nearest, and round float16 twice.
 * That changes no count, but makes this QEMU unfit for tests. */
#include <immintrin.h>
#include <stdint.h>
#include <string.h>

uint32_t __real_float32_muladd(uint32_t a, uint32_t b, uint32_t c, int negate, void *status);
uint16_t __real_float16_muladd(uint16_t a, uint16_t b, uint16_t c, int negate, void *status);

static float from_bits(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

uint32_t __wrap_float32_muladd(uint32_t a, uint32_t b, uint32_t c, int negate, void *status)
{
    if (negate)
        return __real_float32_muladd(a, b, c, negate, status);
    float sum = __builtin_fmaf(from_bits(a), from_bits(b), from_bits(c));
    uint32_t bits;
    memcpy(&bits, &sum, sizeof bits);
    return bits;
}

uint16_t __wrap_float16_muladd(uint16_t a, uint16_t b, uint16_t c, int negate, void *status)
{
    if (negate)
        return __real_float16_muladd(a, b, c, negate, status);
    return _cvtss_sh(__builtin_fmaf(_cvtsh_ss(a), _cvtsh_ss(b), _cvtsh_ss(c)), _MM_FROUND_TO_NEAREST_INT);
}
