#define SLOT(operation, suffix) lw_##operation##_##suffix##_rvv_zvfh
#include "kernels/rvv/pool/float16.h"

void lw_install_pool_rvv_zvfh(lw_kernels *kernels)
{
    install_float16_pooling(&kernels->pool);
}
