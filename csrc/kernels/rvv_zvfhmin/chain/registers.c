#define KERNEL lw_registers_rvv_zvfhmin
#include "kernels/rvv/chain/registers.h"
#include "kernels/rvv/chain/scale.h"

LW_KERNEL(lw_scale_f16_rvv_zvfhmin, lw_scaled_rows, scale_rows(arguments, LW_F16))

void lw_install_registers_rvv_zvfhmin(lw_kernels *kernels)
{
    kernels->passes[LW_PASS_REGISTERS] = lw_registers_rvv_zvfhmin;
    kernels->scale[LW_F16] = lw_scale_f16_rvv_zvfhmin;
}
