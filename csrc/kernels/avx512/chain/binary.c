/* Binary operations on float32. */
#include "kernels/avx512/elements.h"

LW_INLINE vf operated(int code, vf a, vf b)
{
    return code == LW_OP_ADD ? v_add(a, b, LANES) : code == LW_OP_SUB ? v_sub(a, b, LANES) : v_mul(a, b, LANES);
}

LW_INLINE void apply(int code, const lw_instruction *program, size_t n)
{
    const float *a = program[0].data;
    const float *b = program[1].data;
    float *result = program[2].data;
    size_t at = 0;
    for (; at + LANES <= n; at += LANES)
        store_floats(result + at, operated(code, load_floats(a + at, LANES), load_floats(b + at, LANES)), LANES);
    if (at < n)
        store_floats(result + at, operated(code, load_floats(a + at, n - at), load_floats(b + at, n - at)), n - at);
}

static void lw_binary_f32_avx512(const lw_instruction *program, size_t n)
{
    switch (program->code) {
    case LW_OP_ADD: apply(LW_OP_ADD, program, n); break;
    case LW_OP_SUB: apply(LW_OP_SUB, program, n); break;
    default: apply(LW_OP_MUL, program, n);
    }
}

void lw_install_binary_avx512(lw_kernels *kernels)
{
    kernels->passes[LW_PASS_BINARY_F32] = lw_binary_f32_avx512;
}
