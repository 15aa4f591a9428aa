/* Compiles only where the version 1.0 intrinsics are whole: tuples, float16 and explicit rounding modes. */
#include <riscv_vector.h>

int main(void)
{
    _Float16 pairs[8] = {0};
    vfloat16m1x2_t fields = __riscv_vlseg2e16_v_f16m1x2(pairs, 4);
    vfloat32m2_t sum =
        __riscv_vfwadd_vv_f32m2(__riscv_vget_v_f16m1x2_f16m1(fields, 0), __riscv_vget_v_f16m1x2_f16m1(fields, 1), 4);
    vint16m1_t narrow = __riscv_vnclip_wx_i16m1(__riscv_vfcvt_x_f_v_i32m2(sum, 4), 0, __RISCV_VXRM_RNE, 4);
    return __riscv_vmv_x_s_i16m1_i16(narrow);
}
