/* RVV 1.0 at any VLEN. It converts float16 with integer operations. */
#include "kernels/kernels.h"

extern const lw_tier lw_tier_portable;
lw_installer lw_install_activations_rvv, lw_install_binary_rvv, lw_install_registers_rvv, lw_install_move_rvv,
    lw_install_transpose_64_rvv, lw_install_pool_means_rvv, lw_install_pool_scans_rvv, lw_install_pool_rvv,
    lw_install_resize_blend_rvv, lw_install_resize_filter_rvv;

static void install(lw_kernels *kernels)
{
    lw_install_activations_rvv(kernels);
    lw_install_binary_rvv(kernels);
    lw_install_registers_rvv(kernels);
    lw_install_move_rvv(kernels);
    lw_install_transpose_64_rvv(kernels);
    lw_install_pool_means_rvv(kernels);
    lw_install_pool_scans_rvv(kernels);
    lw_install_pool_rvv(kernels);
    lw_install_resize_blend_rvv(kernels);
    lw_install_resize_filter_rvv(kernels);
}

static void tune(lw_tuning *tuning)
{
    tuning->vector_bytes = lw_probe_vector_bytes();
    tuning->longest_scaled_row = 1024;
    tuning->narrow_pixel_bytes = 64;
    tuning->sliding_pixel_bytes = 96;
    tuning->slides_along_rows = true;
    tuning->has_2x2_loop = true;
}

const lw_tier lw_tier_rvv = {.name = "rvv", .parent = &lw_tier_portable, .install = install, .tune = tune};
