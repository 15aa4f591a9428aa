/* The activations. LMUL 4 is the largest at which none spills, and it covers the latency of an in-order core. */
#define LW_LMUL 4
#include "kernels/rvv/chain/arithmetic.h"

#define INSTALLER lw_install_activations_rvv
#define KERNEL(name) lw_##name##_f32_rvv
#define EACH_VECTOR(expression)                                                                                        \
    const float *source = program[0].data;                                                                             \
    float *result = program[1].data;                                                                                   \
    for (size_t vl; n; n -= vl, source += vl, result += vl) {                                                          \
        vl = v_length(n);                                                                                              \
        const vf x = v_load(LW_F32, source, 0, vl);                                                                    \
        v_store(LW_F32, result, 0, expression, vl);                                                                    \
    }

#include "kernels/shared/chain/activations.h"
