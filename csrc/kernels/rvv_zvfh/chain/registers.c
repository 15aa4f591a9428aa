#define KERNEL lw_registers_rvv_zvfh
#include "kernels/rvv/chain/registers.h"

void lw_install_registers_rvv_zvfh(lw_kernels *kernels)
{
    kernels->passes[LW_PASS_REGISTERS] = lw_registers_rvv_zvfh;
}
