#define KERNEL lw_registers_rvv
#include "kernels/rvv/registers.h"

void lw_install_registers_rvv(lw_kernels *kernels)
{
    kernels->pass[LW_PASS_REGISTERS] = lw_registers_rvv;
}
