/* RVV with instructions that convert float16. */
#include "kernels/kernels.h"

extern const lw_tier lw_tier_rvv;

static void install(lw_kernels *kernels)
{
    LW_INSTALL(lw_install_registers_rvv_zvfhmin);
    LW_INSTALL(lw_install_pool_means_rvv_zvfhmin);
    LW_INSTALL(lw_install_pool_scans_rvv_zvfhmin);
    LW_INSTALL(lw_install_pool_rvv_zvfhmin);
    LW_INSTALL(lw_install_resize_channels_rvv_zvfhmin);
    LW_INSTALL(lw_install_resize_blend_rvv_zvfhmin);
}

static void tune(lw_tuning *tuning)
{
    tuning->only_adds_float16 = true;
}

const lw_tier lw_tier_rvv_zvfhmin = {.name = "rvv_zvfhmin", .parent = &lw_tier_rvv, .install = install, .tune = tune};
