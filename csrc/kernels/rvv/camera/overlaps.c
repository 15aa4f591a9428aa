/* The test of non-maximum suppression. A division costs as much as forty products, so a product with a slightly lower
 * threshold first finds the few boxes that may be above it. */
#include "kernels/kernels.h"

#include <riscv_vector.h>

#define LOAD(column) __riscv_vle64_v_f64m4((column) + i, vl)

LW_INLINE vfloat64m4_t shared_length(double low, double high, vfloat64m4_t lows, vfloat64m4_t highs, size_t vl)
{
    return __riscv_vfmax(__riscv_vfsub(__riscv_vfmin(highs, high, vl), __riscv_vfmax(lows, low, vl), vl), 0.0, vl);
}

static bool lw_overlaps_rvv(const lw_kept_boxes *kept, const double *box, double threshold)
{
    const double lowered = threshold * (1 - 0x1p-10);
    for (size_t i = 0, vl; i < kept->count; i += vl) {
        vl = __riscv_vsetvl_e64m4(kept->count - i);
        const vfloat64m4_t shared =
            __riscv_vfmul(shared_length(box[0], box[2], LOAD(kept->x1), LOAD(kept->x2), vl),
                          shared_length(box[1], box[3], LOAD(kept->y1), LOAD(kept->y2), vl), vl);
        const vfloat64m4_t joint = __riscv_vfsub(__riscv_vfadd(LOAD(kept->areas), box[5], vl), shared, vl);
        const vbool16_t is_near = __riscv_vmand(__riscv_vmfgt(shared, __riscv_vfmul(joint, lowered, vl), vl),
                                                __riscv_vmfeq(LOAD(kept->classes), box[4], vl), vl);
        if (__riscv_vfirst(is_near, vl) < 0)
            continue;
        const vbool16_t is_above = __riscv_vmfgt(__riscv_vfdiv(shared, joint, vl), threshold, vl);
        if (__riscv_vfirst(__riscv_vmand(is_near, is_above, vl), vl) >= 0)
            return true;
    }
    return false;
}

void lw_install_camera_overlaps_rvv(lw_kernels *kernels)
{
    kernels->camera.overlaps = lw_overlaps_rvv;
}
