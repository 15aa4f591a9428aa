#include "kernels/rvv/registers.h"

static void lw_registers_rvv_zvfh(const lw_instruction *program, size_t n)
{
    run_registers(program, n);
}

void lw_install_registers_rvv_zvfh(lw_kernels *kernels)
{
    kernels->pass[LW_PASS_REGISTERS] = lw_registers_rvv_zvfh;
}
