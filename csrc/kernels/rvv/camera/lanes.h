/* What the camera's kernels on floats share. */
#pragma once
#include "kernels/rvv/vector.h"

LW_INLINE vf scaled(const lw_lanes *lanes, size_t lane, vf x, size_t vl)
{
    return v_add_scaled(v_splat(lanes->biases[lane], vl), lanes->scales[lane], x, vl);
}
