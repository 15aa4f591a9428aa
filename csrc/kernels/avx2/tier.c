/* AVX2 with FMA and F16C. */
#include "kernels/kernels.h"

#include <cpuid.h>

extern const lw_tier lw_tier_portable;

static void install(lw_kernels *kernels)
{
    LW_INSTALL(lw_install_activations_avx2);
    LW_INSTALL(lw_install_binary_avx2);
    LW_INSTALL(lw_install_registers_avx2);
    LW_INSTALL(lw_install_scale_avx2);
    LW_INSTALL(lw_install_select_avx2);
    LW_INSTALL(lw_install_move_avx2);
    LW_INSTALL(lw_install_transpose_64_avx2);
    LW_INSTALL(lw_install_pool_means_avx2);
    LW_INSTALL(lw_install_pool_planes_avx2);
    LW_INSTALL(lw_install_pool_scans_avx2);
    LW_INSTALL(lw_install_pool_avx2);
    LW_INSTALL(lw_install_resize_blend_avx2);
    LW_INSTALL(lw_install_resize_bytes_avx2);
    LW_INSTALL(lw_install_resize_channels_avx2);
    LW_INSTALL(lw_install_resize_color_avx2);
    LW_INSTALL(lw_install_resize_filter_avx2);
    LW_INSTALL(lw_install_resize_transposed_avx2);
    LW_INSTALL(lw_install_product_avx2);
    LW_INSTALL(lw_install_rows_avx2);
    LW_INSTALL(lw_install_camera_columns_avx2);
    LW_INSTALL(lw_install_camera_decode_avx2);
    LW_INSTALL(lw_install_camera_floats_avx2);
    LW_INSTALL(lw_install_camera_lookup_avx2);
    LW_INSTALL(lw_install_camera_overlaps_avx2);
    LW_INSTALL(lw_install_camera_pairs_avx2);
    LW_INSTALL(lw_install_camera_pixels_avx2);
    LW_INSTALL(lw_install_camera_warp_avx2);
}

static void tune(lw_tuning *tuning)
{
    unsigned leaves, vendor, rest[2];
    __cpuid(0, leaves, vendor, rest[0], rest[1]);
    tuning->gains_by_streaming = vendor == signature_AMD_ebx; /* a Xeon's core takes half as long again */
    tuning->vector_bytes = 32;
    tuning->longest_scaled_row = 65535;
    tuning->scales_by_columns = true;
    tuning->slides_in_fours = true;
    tuning->slides_byte_maxima = true;
    tuning->stacks_maxima = true;
    tuning->has_2x2_loop = true;
    tuning->converts_in_2x2_loop = true;
    tuning->pairs_any_average = true;
    tuning->distant_taps_are_slow = true;
    tuning->total_lanes = 8;
    tuning->blend_cost = 1;
    LW_TUNE(lw_tune_product_avx2);
}

const lw_tier lw_tier_avx2 = {.name = "avx2", .parent = &lw_tier_portable, .install = install, .tune = tune};
