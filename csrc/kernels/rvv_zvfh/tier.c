/* RVV with arithmetic in float16. */
#include "kernels/kernels.h"

extern const lw_tier lw_tier_rvv_zvfhmin;

static void install(lw_kernels *kernels)
{
    LW_INSTALL(lw_install_binary_rvv_zvfh);
    LW_INSTALL(lw_install_scale_rvv_zvfh);
    LW_INSTALL(lw_install_pool_pixels_rvv_zvfh);
    LW_INSTALL(lw_install_registers_rvv_zvfh);
    LW_INSTALL(lw_install_pool_rvv_zvfh);
    LW_INSTALL(lw_install_product_rvv_zvfh);
}

static void tune(lw_tuning *tuning)
{
    tuning->slides_float16_maxima = true;
}

const lw_tier lw_tier_rvv_zvfh = {.name = "rvv_zvfh", .parent = &lw_tier_rvv_zvfhmin, .install = install, .tune = tune};
