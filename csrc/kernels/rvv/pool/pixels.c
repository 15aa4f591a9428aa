/* Square windows over pixels of many channels. */
#define KERNEL lw_pixel_max_f32_rvv
#define Element float
#define BITS 32
#define KIND f
#define FLOAT_MAXIMA
#include "kernels/rvv/pool/pixels.h"

#define KERNEL lw_pixel_max_i8_rvv
#define Element int8_t
#define BITS 8
#define KIND i
#define LOWEST INT8_MIN
#define LARGER __riscv_vmax
#include "kernels/rvv/pool/pixels.h"

#define KERNEL lw_pixel_max_u8_rvv
#define Element uint8_t
#define BITS 8
#define KIND u
#define LOWEST 0
#define LARGER __riscv_vmaxu
#include "kernels/rvv/pool/pixels.h"

#define KERNEL lw_pixel_average_f32_rvv
#define Element float
#define BITS 32
#define KIND f
#define AVERAGES
#include "kernels/rvv/pool/pixels.h"

void lw_install_pool_pixels_rvv(lw_kernels *kernels)
{
    kernels->pool.pixel_max[LW_F32] = lw_pixel_max_f32_rvv;
    kernels->pool.pixel_max[LW_I8] = lw_pixel_max_i8_rvv;
    kernels->pool.pixel_max[LW_U8] = lw_pixel_max_u8_rvv;
    kernels->pool.pixel_average[LW_F32] = lw_pixel_average_f32_rvv;
}
