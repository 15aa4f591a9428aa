/* lw_channels of floats. */
#include "kernels/avx2/handovers.h"
#include "kernels/avx512/elements.h"

#define ALWAYS_BOUNDS true
#include "kernels/shared/x86/resize/one_pass_channels.h"

/* A second vector that mostly repeats the first saves nothing. */
LW_INLINE bool is_narrow(const lw_channels *b)
{
    return b->n != LANES && b->n < 2 * (size_t)LANES;
}

LW_KERNEL(lw_channels_f32_avx512, lw_channels,
          is_narrow(arguments) ? lw_channels_f32_avx2(arguments) : blend_singles(arguments))
LW_KERNEL(lw_channels_f16_avx512, lw_channels,
          is_narrow(arguments) ? lw_channels_f16_avx2(arguments) : blend_halves(arguments))

void lw_install_resize_channels_avx512(lw_kernels *kernels)
{
    kernels->resize.channels[LW_F32] = lw_channels_f32_avx512;
    kernels->resize.channels[LW_F16] = lw_channels_f16_avx512;
}
