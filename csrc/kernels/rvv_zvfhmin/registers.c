#define KERNEL lw_registers_rvv_zvfhmin
#include "kernels/rvv/registers.h"

void lw_install_registers_rvv_zvfhmin(lw_kernels *kernels)
{
    kernels->pass[LW_PASS_REGISTERS] = lw_registers_rvv_zvfhmin;
}
