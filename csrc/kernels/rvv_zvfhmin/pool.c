#include "kernels/rvv/pool.h"

#define ONLY_FLOAT16
#define SLOT(operation, suffix) lw_##operation##_##suffix##_rvv_zvfhmin
#include "kernels/pool_slots.h"

/* The second pass of a float16 average reads float32 sums. */
AVERAGED(f32, LW_F32)

void lw_install_pool_rvv_zvfhmin(lw_kernels *kernels)
{
    install_pool_slots(&kernels->pool);
    kernels->pool.average[LW_F32] = SLOT(average, f32);
}
