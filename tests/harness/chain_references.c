/* Plain C for the chain's slots that only tiers with a vector kernel fill. */
#include "harness.h"
#include "kernels/portable/vector.h"

LW_INLINE void scale_rows(lw_scaled_rows s, int type)
{
    for (size_t r = 0; r < s.rows; r++) {
        for (size_t i = 0; i < s.n; i++) {
            float x = load_element(type, s.src, (r * s.n) + i);
            x = s.epilogue.scales ? x * s.epilogue.scales[s.by_rows ? r : i] : x;
            x = s.epilogue.biases ? x + s.epilogue.biases[s.by_rows ? r : i] : x;
            store_element(type, s.dst, (r * s.n) + i, s.epilogue.clamps ? v_clamp(x, &s.epilogue, 1) : x);
        }
    }
}

LW_KERNEL(scale_f32, lw_scaled_rows, scale_rows(*arguments, LW_F32))
LW_KERNEL(scale_f16, lw_scaled_rows, scale_rows(*arguments, LW_F16))

static void binary_f16(const lw_instruction *program, size_t n)
{
    const int code = program->code;
    for (size_t i = 0; i < n; i++) {
        const float a = load_element(LW_F16, program[0].data, i);
        const float b = load_element(LW_F16, program[1].data, i);
        store_element(LW_F16, program[2].data, i, code == LW_OP_ADD ? a + b : code == LW_OP_SUB ? a - b : a * b);
    }
}

#define FILL(slot, reference) kernels->slot = kernels->slot ? kernels->slot : (reference)

void install_chain_references(lw_kernels *kernels)
{
    const lw_pass_kernel interpreter = kernels->passes[LW_PASS_REGISTERS]; /* a shortcut gives what that would */
    FILL(scale[LW_F32], scale_f32);
    FILL(scale[LW_F16], scale_f16);
    FILL(passes[LW_PASS_BINARY_F16], binary_f16);
    FILL(passes[LW_PASS_QUANTIZE], interpreter);
    FILL(passes[LW_PASS_ADD_BYTES], interpreter);
    FILL(passes[LW_PASS_EXTREME_F16], interpreter);
    FILL(passes[LW_PASS_WEIGHTED_SUM], interpreter);
}
