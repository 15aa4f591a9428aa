/* One product or sum of two float16 values rounds as it does by way of float32: see binary.c. So where the operands
 * hold no more than float16 does, as those of a tensor of that type do, nothing need be converted. */
#define LW_LMUL 8
#include "kernels/rvv/chain/scale.h"

static bool are_float16(const float *values, size_t n)
{
    for (size_t at = 0, vl; at < n; at += vl) {
        vl = v_length(n - at);
        const vf x = v_load(LW_F32, values, at, vl);
        if (__riscv_vfirst(v_ne(from_f16(to_f16(x, vl), vl), x, vl), vl) >= 0)
            return false;
    }
    return true;
}

/* They take two groups as float32. */
LW_INLINE vfloat16m8_t load_narrowed(const float *values, size_t n)
{
    const size_t low = lw_min(n, RV32(vsetvlmax_e32)());
    return __riscv_vcreate_v_f16m4_f16m8(__riscv_vfncvt_f(v_load(LW_F32, values, 0, low), low),
                                         __riscv_vfncvt_f(v_load(LW_F32, values, low, n - low), n - low));
}

#define APPLY_BY_COLUMNS(operation)                                                                                    \
    EACH_STRIP_OF_COLUMNS(s, _Float16, __riscv_vsetvl_e16m8, {                                                         \
        const vfloat16m8_t held = load_narrowed(operands + at, vl);                                                    \
        for (; dst != end; src += s.n, dst += s.n)                                                                     \
            __riscv_vse16(dst, operation(__riscv_vle16_v_f16m8(src, vl), held, vl), vl);                               \
    })

static void lw_scale_f16_rvv_zvfh(const lw_scaled_rows *rows)
{
    const lw_scaled_rows s = *rows;
    const float *operands = s.epilogue.scales ? s.epilogue.scales : s.epilogue.biases;
    const bool is_one_step = !s.epilogue.clamps && !(s.epilogue.scales && s.epilogue.biases);
    if (s.by_rows || !is_one_step || !are_float16(operands, s.n))
        scale_rows(&s, LW_F16);
    else if (s.epilogue.scales)
        APPLY_BY_COLUMNS(__riscv_vfmul)
    else
        APPLY_BY_COLUMNS(__riscv_vfadd)
}

void lw_install_scale_rvv_zvfh(lw_kernels *kernels)
{
    kernels->scale[LW_F16] = lw_scale_f16_rvv_zvfh;
}
