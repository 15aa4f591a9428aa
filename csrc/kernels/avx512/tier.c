/* AVX-512 F, BW, DQ and VL. It has the slots in which wider vectors or masks pay, and some of those hand narrow rows to
 * AVX2's kernels. So that tier's tuning stands, but for products. */
#include "kernels/kernels.h"

extern const lw_tier lw_tier_avx2;

static void install(lw_kernels *kernels)
{
    LW_INSTALL(lw_install_activations_avx512);
    LW_INSTALL(lw_install_binary_avx512);
    LW_INSTALL(lw_install_registers_avx512);
    LW_INSTALL(lw_install_scale_avx512);
    LW_INSTALL(lw_install_copy_avx512);
    LW_INSTALL(lw_install_transpose_avx512);
    LW_INSTALL(lw_install_pool_avx512);
    LW_INSTALL(lw_install_pool_centred_avx512);
    LW_INSTALL(lw_install_resize_blend_avx512);
    LW_INSTALL(lw_install_resize_channels_avx512);
    LW_INSTALL(lw_install_resize_color_avx512);
    LW_INSTALL(lw_install_resize_filter_avx512);
    LW_INSTALL(lw_install_product_avx512);
    LW_INSTALL(lw_install_rows_avx512);
    LW_INSTALL(lw_install_camera_decode_avx512);
}

static void tune(lw_tuning *tuning)
{
    LW_TUNE(lw_tune_product_avx512);
}

const lw_tier lw_tier_avx512 = {.name = "avx512", .parent = &lw_tier_avx2, .install = install, .tune = tune};
