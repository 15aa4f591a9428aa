#define LW_LMUL 4
#include "kernels/rvv/resize/channels.h"

static void lw_channels_f32_rvv(const lw_channels *channels)
{
    if (suits_short_strips(channels))
        lw_channels_short_f32_rvv(channels);
    else
        resize_channels(channels, LW_F32);
}

void lw_install_resize_channels_rvv(lw_kernels *kernels)
{
    kernels->resize.channels[LW_F32] = lw_channels_f32_rvv;
}
