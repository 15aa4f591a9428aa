/* Rows times scales plus biases. */
#include "kernels/avx2/vector.h"
#include "kernels/shared/x86/chain/scale.h"

LW_KERNEL(lw_scale_f32_avx2, lw_scaled_rows, scale(arguments, LW_F32))
LW_KERNEL(lw_scale_f16_avx2, lw_scaled_rows, scale(arguments, LW_F16))

void lw_install_scale_avx2(lw_kernels *kernels)
{
    kernels->scale[LW_F32] = lw_scale_f32_avx2;
    kernels->scale[LW_F16] = lw_scale_f16_avx2;
}
