/* lw_channels of floats. */
#include "kernels/avx2/handovers.h"
#include "kernels/avx2/vector.h"

#define ALWAYS_BOUNDS false
#include "kernels/shared/x86/resize/one_pass_channels.h"

void lw_channels_f32_avx2(const lw_channels *channels)
{
    blend_singles(channels);
}

void lw_channels_f16_avx2(const lw_channels *channels)
{
    blend_halves(channels);
}

void lw_install_resize_channels_avx2(lw_kernels *kernels)
{
    kernels->resize.channels[LW_F32] = lw_channels_f32_avx2;
    kernels->resize.channels[LW_F16] = lw_channels_f16_avx2;
}
