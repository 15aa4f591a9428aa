#include "kernels/rvv/registers.h"

static void lw_registers_rvv(const lw_instruction *program, size_t n)
{
    run_registers(program, n);
}

void lw_install_registers_rvv(lw_kernels *kernels)
{
    kernels->pass[LW_PASS_REGISTERS] = lw_registers_rvv;
}
