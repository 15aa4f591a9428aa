#define LW_LMUL 8
#define TIER _rvv
#include "kernels/rvv/resize/blend.h"

ALL_BLENDS(DEFINE)

static void lw_blend_fixed_u8_f32_rvv(const lw_blend *arguments)
{
    const lw_blend b = *arguments;
    const int16_t *weights = b.taps.weights;
    for (size_t j = 0; j < b.outputs; j++) {
        float *dst = (float *)(b.dst + ((ptrdiff_t)j * b.dst_pitch));
        for (size_t at = 0, vl; at < b.n; at += vl) {
            vl = v_length(b.n - at);
            vint32m8_t sum = __riscv_vmv_v_x_i32m8(0, vl);
            for (int32_t k = b.taps.starts[j], end = b.taps.starts[j + 1]; k < end; k++) {
                const uint8_t *row = (const uint8_t *)b.src + (b.taps.indices[k] * b.src_pitch);
                sum = __riscv_vwmaccsu(sum, weights[k], __riscv_vzext_vf2(__riscv_vle8_v_u8m2(row + at, vl), vl), vl);
            }
            __riscv_vse32(dst + at, v_mul(__riscv_vfcvt_f(sum, vl), 1.0F / (1 << LW_WEIGHT_BITS), vl), vl);
        }
    }
}

LW_INLINE void blend_fixed(const lw_blend *arguments, int to)
{
    const lw_blend b = *arguments;
    const int16_t *weights = b.taps.weights;
    for (size_t j = 0; j < b.outputs; j++) {
        char *dst = b.dst + ((ptrdiff_t)j * b.dst_pitch);
        for (size_t at = 0, vl; at < b.n; at += vl) {
            vl = __riscv_vsetvl_e16m4(b.n - at);
            vint16m4_t sum = __riscv_vmv_v_x_i16m4(0, vl);
            for (int32_t k = b.taps.starts[j], end = b.taps.starts[j + 1]; k < end; k++) {
                const int16_t *row = (const int16_t *)(b.src + (b.taps.indices[k] * b.src_pitch));
                const vint16m4_t x = __riscv_vle16_v_i16m4(row + at, vl);
                sum = __riscv_vadd(sum, __riscv_vsmul(x, weights[k], __RISCV_VXRM_RNU, vl), vl);
            }
            if (to == LW_I8) {
                __riscv_vse8((int8_t *)dst + at, __riscv_vnclip(sum, LW_ROW_BITS - 1, __RISCV_VXRM_RNU, vl), vl);
                continue;
            }
            const vuint16m4_t positive = __riscv_vreinterpret_u16m4(__riscv_vmax(sum, 0, vl));
            __riscv_vse8((uint8_t *)dst + at, __riscv_vnclipu(positive, LW_ROW_BITS - 1, __RISCV_VXRM_RNU, vl), vl);
        }
    }
}

LW_KERNEL(lw_blend_fixed_i16_i8_rvv, lw_blend, blend_fixed(arguments, LW_I8))
LW_KERNEL(lw_blend_fixed_i16_u8_rvv, lw_blend, blend_fixed(arguments, LW_U8))

void lw_install_resize_blend_rvv(lw_kernels *kernels)
{
    ALL_BLENDS(INSTALL)
    kernels->resize.blend[LW_BLEND_FIXED_U8_F32] = lw_blend_fixed_u8_f32_rvv;
    kernels->resize.blend[LW_BLEND_FIXED_I16_I8] = lw_blend_fixed_i16_i8_rvv;
    kernels->resize.blend[LW_BLEND_FIXED_I16_U8] = lw_blend_fixed_i16_u8_rvv;
}
