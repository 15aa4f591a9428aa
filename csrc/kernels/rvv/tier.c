/* RVV 1.0 at any VLEN. It converts float16 with integer operations. */
#include "kernels/kernels.h"

extern const lw_tier lw_tier_portable;

static void install(lw_kernels *kernels)
{
    LW_INSTALL(lw_install_activations_rvv);
    LW_INSTALL(lw_install_binary_rvv);
    LW_INSTALL(lw_install_registers_rvv);
    LW_INSTALL(lw_install_weighted_sum_rvv);
    LW_INSTALL(lw_install_move_rvv);
    LW_INSTALL(lw_install_transpose_64_rvv);
    LW_INSTALL(lw_install_pool_means_rvv);
    LW_INSTALL(lw_install_pool_pixels_rvv);
    LW_INSTALL(lw_install_pool_planes_rvv);
    LW_INSTALL(lw_install_pool_scans_rvv);
    LW_INSTALL(lw_install_pool_rvv);
    LW_INSTALL(lw_install_resize_blend_rvv);
    LW_INSTALL(lw_install_resize_channels_rvv);
    LW_INSTALL(lw_install_resize_filter_rvv);
    LW_INSTALL(lw_install_product_rvv);
    LW_INSTALL(lw_install_rows_rvv);
    LW_INSTALL(lw_install_camera_columns_rvv);
    LW_INSTALL(lw_install_camera_decode_rvv);
    LW_INSTALL(lw_install_camera_floats_rvv);
    LW_INSTALL(lw_install_camera_lookup_rvv);
    LW_INSTALL(lw_install_camera_overlaps_rvv);
    LW_INSTALL(lw_install_camera_pixels_rvv);
    LW_INSTALL(lw_install_camera_warp_rvv);
}

static void tune(lw_tuning *tuning)
{
    tuning->vector_bytes = lw_probe_vector_bytes();
    tuning->longest_scaled_row = 1024;
    tuning->scales_by_columns = true;
    tuning->narrow_pixel_bytes = 64;
    tuning->sliding_pixel_bytes = 96;
    tuning->slides_along_rows = true;
    tuning->planes_only_halve = true;
    tuning->has_2x2_loop = true;
    LW_TUNE(lw_tune_product_rvv);
}

const lw_tier lw_tier_rvv = {.name = "rvv", .parent = &lw_tier_portable, .install = install, .tune = tune};
