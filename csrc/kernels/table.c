/* Builds a tier's table. An installer is compiled with its tier's instructions, so it runs only where they do. */
#include "kernels/kernels.h"
#include "lanewise.h"

#include <stdlib.h>

void *lw_new_kernels(int tier)
{
    lw_kernels *kernels = calloc(1, sizeof *kernels);
    if (!kernels)
        return NULL;
    (void)tier;
    lw_install_registers_portable(kernels);
    lw_install_activations_portable(kernels);
    lw_install_binary_portable(kernels);
    lw_install_wide_portable(kernels);
    lw_install_move_portable(kernels);
    lw_install_resize_portable(&kernels->resize);
    lw_install_resize_one_pass_portable(&kernels->resize);
    lw_install_pool_portable(kernels);
    lw_install_pool_scans_portable(kernels);
    lw_install_pool_means_portable(kernels);
#ifdef LW_HAVE_AVX2
    if (tier == LW_TIER_AVX2) {
        lw_install_registers_avx2(kernels);
        lw_install_activations_avx2(kernels);
        lw_install_binary_avx2(kernels);
        lw_install_scale_avx2(kernels);
        lw_install_move_avx2(kernels);
        lw_install_transpose_64_avx2(kernels);
        lw_install_resize_blend_avx2(&kernels->resize);
        lw_install_resize_cells_avx2(&kernels->resize);
        lw_install_resize_byte_cells_avx2(&kernels->resize);
        lw_install_resize_corners_avx2(&kernels->resize);
        lw_install_resize_shrink_avx2(&kernels->resize);
        lw_install_resize_filter_avx2(&kernels->resize);
        lw_install_pool_avx2(kernels);
        lw_install_pool_planes_avx2(kernels);
        lw_install_pool_scans_avx2(kernels);
        lw_install_pool_means_avx2(kernels);
    }
#endif
#ifdef LW_HAVE_RVV
    if (tier >= LW_TIER_RVV) {
        lw_install_registers_rvv(kernels);
        lw_install_activations_rvv(kernels);
        lw_install_binary_rvv(kernels);
        lw_install_move_rvv(kernels);
        lw_install_transpose_64_rvv(kernels);
        lw_install_resize_blend_rvv(&kernels->resize);
        lw_install_resize_filter_rvv(&kernels->resize);
        lw_install_pool_rvv(kernels);
        lw_install_pool_scans_rvv(kernels);
        lw_install_pool_means_rvv(kernels);
    }
    if (tier >= LW_TIER_RVV_ZVFHMIN) {
        lw_install_registers_rvv_zvfhmin(kernels);
        lw_install_resize_blend_rvv_zvfhmin(&kernels->resize);
        lw_install_pool_rvv_zvfhmin(kernels);
        lw_install_pool_scans_rvv_zvfhmin(kernels);
        lw_install_pool_means_rvv_zvfhmin(kernels);
    }
    if (tier >= LW_TIER_RVV_ZVFH) {
        lw_install_registers_rvv_zvfh(kernels);
        lw_install_binary_rvv_zvfh(kernels);
        lw_install_pool_rvv_zvfh(kernels);
    }
#endif
    return kernels;
}
