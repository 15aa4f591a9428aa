/* The activations on one lane. */
#include "kernels/portable/chain/arithmetic.h"

#define INSTALLER lw_install_activations_portable
#define KERNEL(name) lw_##name##_f32_portable
#define EACH_VECTOR(expression)                                                                                        \
    const float *source = program[0].data;                                                                             \
    float *result = program[1].data;                                                                                   \
    for (size_t at = 0, vl = 1; at < n; at += vl) {                                                                    \
        const float x = source[at];                                                                                    \
        result[at] = (expression);                                                                                     \
    }

#include "kernels/shared/chain/activations.h"
