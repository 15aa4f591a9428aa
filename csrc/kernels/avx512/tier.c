/* AVX-512 F, BW, DQ and VL. All but products, rows and full-size YUV is left to AVX2, whose tuning therefore stands. */
#include "kernels/kernels.h"

extern const lw_tier lw_tier_avx2;

static void install(lw_kernels *kernels)
{
    LW_INSTALL(lw_install_product_avx512);
    LW_INSTALL(lw_install_rows_avx512);
    LW_INSTALL(lw_install_camera_decode_avx512);
}

static void tune(lw_tuning *tuning)
{
    LW_TUNE(lw_tune_product_avx512);
}

const lw_tier lw_tier_avx512 = {.name = "avx512", .parent = &lw_tier_avx2, .install = install, .tune = tune};
