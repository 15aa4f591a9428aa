#define SLOT(name) lw_##name##_rvv_zvfhmin
#include "kernels/rvv/pool/scans.h"

FLOAT16_SCANS(DEFINE_SCAN)

void lw_install_pool_scans_rvv_zvfhmin(lw_kernels *kernels)
{
    FLOAT16_SCANS(INSTALL_SCAN)
}
