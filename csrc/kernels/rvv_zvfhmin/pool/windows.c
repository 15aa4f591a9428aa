#include "kernels/rvv/pool/windows.h"

#define SLOT(operation, suffix) lw_##operation##_##suffix##_rvv_zvfhmin
#define ONLY_FLOAT16
#include "kernels/shared/pool/slots.h"

void lw_install_pool_rvv_zvfhmin(lw_kernels *kernels)
{
    install_pool_slots(&kernels->pool);
}
