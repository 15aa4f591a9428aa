/* The pooling slots that read or write float16, compiled once for each extension that has instructions for it. The tier
 * defines SLOT first, as pool_slots.h describes. */
#pragma once
#include "kernels/rvv/pool/windows.h"

#define ONLY_FLOAT16
#include "kernels/shared/pool/slots.h"

/* The second pass of a float16 average reads float32 sums. */
AVERAGED(f32, LW_F32)

static void install_float16_pooling(lw_pool_kernels *kernels)
{
    install_pool_slots(kernels);
    kernels->average[LW_F32] = SLOT(average, f32);
}
