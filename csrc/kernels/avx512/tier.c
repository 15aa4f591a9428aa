/* AVX-512 F, BW, DQ and VL. What it leaves to AVX2 keeps that tier's tuning. */
#include "kernels/kernels.h"

extern const lw_tier lw_tier_avx2;

static void install(lw_kernels *kernels)
{
    LW_INSTALL(lw_install_activations_avx512);
    LW_INSTALL(lw_install_binary_avx512);
    LW_INSTALL(lw_install_registers_avx512);
    LW_INSTALL(lw_install_product_avx512);
    LW_INSTALL(lw_install_rows_avx512);
    LW_INSTALL(lw_install_camera_decode_avx512);
}

static void tune(lw_tuning *tuning)
{
    LW_TUNE(lw_tune_product_avx512);
}

const lw_tier lw_tier_avx512 = {.name = "avx512", .parent = &lw_tier_avx2, .install = install, .tune = tune};
