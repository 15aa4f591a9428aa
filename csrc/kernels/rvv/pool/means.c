#include "kernels/rvv/pool/means.h"

LW_MEANS_KERNEL(lw_means_rvv)

void lw_install_pool_means_rvv(lw_kernels *kernels)
{
    kernels->pool.means = lw_means_rvv;
}
