/* Square windows over pixels of many channels. Sums are widened by the additions themselves. */
#define KERNEL lw_pixel_max_f16_rvv_zvfh
#define Element _Float16
#define BITS 16
#define KIND f
#define FLOAT_MAXIMA
#include "kernels/rvv/pool/pixels.h"

#define KERNEL lw_pixel_average_f16_rvv_zvfh
#define Element _Float16
#define BITS 16
#define KIND f
#define AVERAGES
#include "kernels/rvv/pool/pixels.h"

void lw_install_pool_pixels_rvv_zvfh(lw_kernels *kernels)
{
    kernels->pool.pixel_max[LW_F16] = lw_pixel_max_f16_rvv_zvfh;
    kernels->pool.pixel_average[LW_F16] = lw_pixel_average_f16_rvv_zvfh;
}
