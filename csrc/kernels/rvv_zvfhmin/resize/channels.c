#define LW_LMUL 4
#include "kernels/rvv/resize/channels.h"

static void lw_channels_f16_rvv_zvfhmin(const lw_channels *channels)
{
    if (suits_short_strips(channels))
        lw_channels_short_f16_rvv_zvfhmin(channels);
    else
        resize_channels(channels, LW_F16);
}

void lw_install_resize_channels_rvv_zvfhmin(lw_kernels *kernels)
{
    kernels->resize.channels[LW_F16] = lw_channels_f16_rvv_zvfhmin;
}
