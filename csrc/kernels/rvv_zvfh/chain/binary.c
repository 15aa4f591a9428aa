/* One float16 operation rounds as float32's does when that is rounded again, since 24 >= 2 * 11 + 2 bits. */
#include "kernels/rvv/chain/binary.h"

FLOAT_BINARY(lw_binary_f16_rvv_zvfh, _Float16, 16)

void lw_install_binary_rvv_zvfh(lw_kernels *kernels)
{
    kernels->passes[LW_PASS_BINARY_F16] = lw_binary_f16_rvv_zvfh;
}
