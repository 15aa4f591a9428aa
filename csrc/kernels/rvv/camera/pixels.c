/* Planes of floats as pixels of bytes. */
#define LW_LMUL 8
#include "kernels/rvv/vector.h"

static void lw_to_pixels_rvv(uint8_t *dst, const float *planes, size_t pitch, size_t channels, size_t n)
{
    for (size_t i = 0, vl; i < n; i += vl) {
        vl = v_length(n - i);
#define CHANNEL(c) __riscv_vnclipu(to_u16(v_load(LW_F32, planes + ((c) * pitch), i, vl), vl), 0, __RISCV_VXRM_RNE, vl)
        if (channels == 3)
            __riscv_vsseg3e8(dst + (3 * i), __riscv_vcreate_v_u8m2x3(CHANNEL(0), CHANNEL(1), CHANNEL(2)), vl);
        else
            __riscv_vsseg4e8(dst + (4 * i), __riscv_vcreate_v_u8m2x4(CHANNEL(0), CHANNEL(1), CHANNEL(2), CHANNEL(3)),
                             vl);
    }
}

void lw_install_camera_pixels_rvv(lw_kernels *kernels)
{
    kernels->camera.to_pixels = lw_to_pixels_rvv;
}
