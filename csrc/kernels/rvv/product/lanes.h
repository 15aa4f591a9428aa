/* The vectors of the product kernels. The including file defines ELEMENT_BITS, 32 or 16, and LW_LMUL. */
#pragma once
#include "kernels/kernels.h"

#include <riscv_vector.h>

#if ELEMENT_BITS == 16
typedef _Float16 element;
#else
typedef float element;
#endif

#define GROUPING PASTE(ELEMENT_BITS, m, LW_LMUL)
typedef PASTE(vfloat, GROUPING, _t) vf;

#define register_lanes() PASTE(__riscv_vsetvlmax_e, ELEMENT_BITS, m1)()
#define load_part(p, vl) PASTE(PASTE(__riscv_vle, ELEMENT_BITS, _v_f), GROUPING, )((const element *)(p), vl)
#define store_part(p, x, vl) PASTE(__riscv_vse, ELEMENT_BITS, )((element *)(p), x, vl)
#define v_zeros(vl) PASTE(__riscv_vfmv_v_f_f, GROUPING, )(0, vl)
#define v_add(a, b, vl) __riscv_vfadd(a, b, vl)
#define v_sub(a, b, vl) __riscv_vfsub(a, b, vl)
#define v_scaled(factor, x, vl) __riscv_vfmul(x, (element)(factor), vl)
#define v_plus_scaled(sum, factor, x, vl) __riscv_vfmacc(sum, (element)(factor), x, vl)

/* vfmax and vfmin drop NaN, so these compare and merge. */
LW_INLINE vf v_at_least(vf x, element low, size_t vl)
{
    return __riscv_vfmerge(x, low, __riscv_vmflt(x, low, vl), vl);
}
LW_INLINE vf v_at_most(vf x, element high, size_t vl)
{
    return __riscv_vfmerge(x, high, __riscv_vmfgt(x, high, vl), vl);
}
LW_INLINE vf v_clamp(vf x, const lw_epilogue *epilogue, size_t vl)
{
    x = v_at_least(x, epilogue->low, vl);
    return LW_HAS_UPPER_BOUND(*epilogue) ? v_at_most(x, epilogue->high, vl) : x;
}
