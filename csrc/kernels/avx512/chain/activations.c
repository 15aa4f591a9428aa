/* The activations, on four vectors at a time. */
#include "kernels/avx512/parts.h"

enum { WIDTH = LANES * PARTS };

LW_INLINE vf load_parts(const float *source)
{
    vf x;
    LW_EACH(j, PARTS) x.part[j] = _mm512_loadu_ps(source + (LANES * j));
    return x;
}

LW_INLINE void store_parts(float *result, vf x)
{
    LW_EACH(j, PARTS) _mm512_storeu_ps(result + (LANES * j), x.part[j]);
}

/* What is left after whole groups goes a vector at a time, under a mask. */
#define INSTALLER lw_install_activations_avx512
#define KERNEL(name) lw_##name##_f32_avx512
#define EACH_VECTOR(expression)                                                                                        \
    const float *source = program[0].data;                                                                             \
    float *result = program[1].data;                                                                                   \
    size_t at = 0;                                                                                                     \
    for (const size_t vl = PARTS; at + WIDTH <= n; at += WIDTH) {                                                      \
        const vf x = load_parts(source + at);                                                                          \
        store_parts(result + at, expression);                                                                          \
    }                                                                                                                  \
    for (const size_t vl = 1; at < n; at += LANES) {                                                                   \
        const __mmask16 lanes = (__mmask16)((1U << lw_min(n - at, LANES)) - 1);                                        \
        const vf x = {{_mm512_maskz_loadu_ps(lanes, source + at)}};                                                    \
        _mm512_mask_storeu_ps(result + at, lanes, (expression).part[0]);                                               \
    }

#include "kernels/shared/chain/activations.h"
