#define LW_LMUL 2
#include "kernels/rvv/resize/channels.h"

void lw_channels_short_f16_rvv_zvfhmin(const lw_channels *channels)
{
    resize_channels(channels, LW_F16);
}
