/* The row kernels. LMUL 4 covers the latency of an in-order core, and beyond it a reduction costs four times as much.
 */
#define LW_LMUL 4
#include "kernels/rvv/chain/arithmetic.h"

enum { TAKES_PAIRS = false };

#define v_lanes() RV32(vsetvlmax_e32)()
#define load_floats(p, vl) v_load(LW_F32, p, 0, vl)
#define store_floats(p, x, vl) v_store(LW_F32, p, 0, x, vl)
#define v_first(fresh, old, vl) __riscv_vmv_v_tu(old, fresh, vl)
#define v_positions(vl) __riscv_vfcvt_f(RV32(vid_v_u32)(vl), vl)

#define OVER_LANES(reduction, x, start) __riscv_vfmv_f(reduction(x, __riscv_vfmv_s_f_f32m1(start, 1), v_lanes()))
#define v_total(x) OVER_LANES(__riscv_vfredusum, x, 0)
#define v_greatest(x) (has_nan(x) ? NAN : OVER_LANES(__riscv_vfredmax, x, -INFINITY))
#define v_least(x) (has_nan(x) ? NAN : OVER_LANES(__riscv_vfredmin, x, INFINITY))

LW_INLINE bool has_nan(vf x)
{
    return __riscv_vfirst(v_ne(x, x, v_lanes()), v_lanes()) >= 0;
}

#define ROWS_TIER rvv
#include "kernels/shared/rows/slots.h"
