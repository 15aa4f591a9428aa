#define LW_LMUL 8
#define TIER _rvv_zvfhmin
#include "kernels/rvv/resize/blend.h"

FLOAT16_BLENDS(DEFINE)

void lw_install_resize_blend_rvv_zvfhmin(lw_kernels *kernels)
{
    FLOAT16_BLENDS(INSTALL)
}
