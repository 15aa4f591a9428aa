#define SLOT(operation, suffix) lw_##operation##_##suffix##_rvv_zvfhmin
#include "kernels/rvv/pool/float16.h"

void lw_install_pool_rvv_zvfhmin(lw_kernels *kernels)
{
    install_float16_pooling(&kernels->pool);
}
