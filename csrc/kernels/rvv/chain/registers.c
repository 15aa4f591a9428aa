#define KERNEL lw_registers_rvv
#include "kernels/rvv/chain/registers.h"
#include "kernels/rvv/chain/scale.h"

SCALE(lw_scale_f32_rvv, LW_F32)
SCALE(lw_scale_f16_rvv, LW_F16)

void lw_install_registers_rvv(lw_kernels *kernels)
{
    kernels->passes[LW_PASS_REGISTERS] = lw_registers_rvv;
    kernels->scale[LW_F32] = lw_scale_f32_rvv;
    kernels->scale[LW_F16] = lw_scale_f16_rvv;
}
