#define SLOT(name) lw_##name##_rvv
#include "kernels/rvv/pool/scans.h"

ALL_SCANS(DEFINE_SCAN)

void lw_install_pool_scans_rvv(lw_kernels *kernels)
{
    ALL_SCANS(INSTALL_SCAN)
}
