#include "kernels/rvv/pool/means.h"

static void lw_means_rvv_zvfhmin(const lw_means *means)
{
    LW_DIVISIONS(LW_DIVIDE_ROWS)
}

void lw_install_pool_means_rvv_zvfhmin(lw_kernels *kernels)
{
    kernels->pool.means = lw_means_rvv_zvfhmin;
}
