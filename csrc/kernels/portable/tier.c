/* Plain C, which runs on any CPU, and fills every slot but those that only pay with vectors. */
#include "kernels/kernels.h"

static void install(lw_kernels *kernels)
{
    LW_INSTALL(lw_install_activations_portable);
    LW_INSTALL(lw_install_binary_portable);
    LW_INSTALL(lw_install_registers_portable);
    LW_INSTALL(lw_install_wide_portable);
    LW_INSTALL(lw_install_move_portable);
    LW_INSTALL(lw_install_pool_means_portable);
    LW_INSTALL(lw_install_pool_scans_portable);
    LW_INSTALL(lw_install_pool_portable);
    LW_INSTALL(lw_install_resize_portable);
    LW_INSTALL(lw_install_product_portable);
    LW_INSTALL(lw_install_rows_portable);
    LW_INSTALL(lw_install_camera_columns_portable);
    LW_INSTALL(lw_install_camera_decode_portable);
    LW_INSTALL(lw_install_camera_floats_portable);
    LW_INSTALL(lw_install_camera_lookup_portable);
    LW_INSTALL(lw_install_camera_overlaps_portable);
    LW_INSTALL(lw_install_camera_pixels_portable);
    LW_INSTALL(lw_install_camera_warp_portable);
}

static void tune(lw_tuning *tuning)
{
    tuning->vector_bytes = 16;
    tuning->l1_bytes = 32 << 10;
    tuning->l2_bytes = 256 << 10;
    tuning->last_cache_bytes = 8 << 20;
    tuning->narrow_pixel_bytes = 32;
    tuning->sliding_pixel_bytes = 32;
    tuning->blend_cost = 4;
    LW_TUNE(lw_tune_product_portable);
}

const lw_tier lw_tier_portable = {.name = "portable", .install = install, .tune = tune};
