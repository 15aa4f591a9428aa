/* Plain C, which runs on any CPU, and fills every slot but those that only pay with vectors. */
#include "kernels/kernels.h"

lw_installer lw_install_activations_portable, lw_install_binary_portable, lw_install_registers_portable,
    lw_install_wide_portable, lw_install_move_portable, lw_install_pool_means_portable, lw_install_pool_scans_portable,
    lw_install_pool_portable, lw_install_resize_portable;

static void install(lw_kernels *kernels)
{
    lw_install_activations_portable(kernels);
    lw_install_binary_portable(kernels);
    lw_install_registers_portable(kernels);
    lw_install_wide_portable(kernels);
    lw_install_move_portable(kernels);
    lw_install_pool_means_portable(kernels);
    lw_install_pool_scans_portable(kernels);
    lw_install_pool_portable(kernels);
    lw_install_resize_portable(kernels);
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
}

const lw_tier lw_tier_portable = {.name = "portable", .install = install, .tune = tune};
