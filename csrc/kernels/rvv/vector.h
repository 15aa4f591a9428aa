/* The float32 operations that arithmetic is written over; portable/vector.h says what each does.
 * A file defines LW_LMUL, the register grouping of its float32 vectors, before it includes this. float16 is converted
 * by instructions where the file is compiled for Zvfhmin or Zvfh, and with integer operations elsewhere. */
#pragma once
#include "kernels/kernels.h"

#include <riscv_vector.h>

/* Groupings with as many lanes of 32, 16 and 8 bits, and their mask. */
#if LW_LMUL == 8
#define M32 m8
#define M16 m4
#define M8 m2
typedef vbool4_t vm;
#elif LW_LMUL == 4
#define M32 m4
#define M16 m2
#define M8 m1
typedef vbool8_t vm;
#elif LW_LMUL == 2
#define M32 m2
#define M16 m1
#define M8 mf2
typedef vbool16_t vm;
#elif LW_LMUL == 1
#define M32 m1
#define M16 mf2
#define M8 mf4
typedef vbool32_t vm;
#else
#error "define LW_LMUL as 1, 2, 4 or 8"
#endif

#define RV32(name) PASTE(__riscv_##name, M32, )
#define RV16(name) PASTE(__riscv_##name, M16, )
#define RV8(name) PASTE(__riscv_##name, M8, )

typedef PASTE(vfloat32, M32, _t) vf;
typedef PASTE(vint32, M32, _t) vi32;
typedef PASTE(vuint32, M32, _t) vu32;
typedef PASTE(vint16, M16, _t) vi16;
typedef PASTE(vuint16, M16, _t) vu16;

#define v_length(n) RV32(vsetvl_e32)(n)
#define v_splat(value, vl) RV32(vfmv_v_f_f32)(value, vl)
#define v_scalar(value) ((float)(value))
#define v_add(a, b, vl) __riscv_vfadd(a, b, vl)
#define v_sub(a, b, vl) __riscv_vfsub(a, b, vl)
#define v_mul(a, b, vl) __riscv_vfmul(a, b, vl)
#define v_div(a, b, vl) __riscv_vfdiv(a, b, vl)
#define v_rsub(a, b, vl) __riscv_vfrsub(a, b, vl)
#define v_rdiv(a, b, vl) __riscv_vfrdiv(a, b, vl)
#define v_abs(x, vl) __riscv_vfabs(x, vl)
#define v_sqrt(x, vl) __riscv_vfsqrt(x, vl)
#define v_eq(a, b, vl) __riscv_vmfeq(a, b, vl)
#define v_ne(a, b, vl) __riscv_vmfne(a, b, vl)
#define v_lt(a, b, vl) __riscv_vmflt(a, b, vl)
#define v_le(a, b, vl) __riscv_vmfle(a, b, vl)
#define v_gt(a, b, vl) __riscv_vmfgt(a, b, vl)
#define v_ge(a, b, vl) __riscv_vmfge(a, b, vl)
#define v_select(mask, yes, no, vl) __riscv_vmerge(no, yes, mask, vl)
#define v_one_where(mask, vl) __riscv_vfmerge(v_splat(0, vl), 1, mask, vl)
#define v_mul_where(mask, x, b, vl) __riscv_vfmul_mu(mask, x, x, b, vl)
#define v_add_scaled(x, scale, b, vl) __riscv_vfmacc(x, scale, b, vl)

/* vfmax and vfmin drop NaN, so these compare and merge. */
LW_INLINE vf v_at_least(vf x, float low, size_t vl)
{
    return __riscv_vfmerge(x, low, v_lt(x, low, vl), vl);
}
LW_INLINE vf v_at_most(vf x, float high, size_t vl)
{
    return __riscv_vfmerge(x, high, __riscv_vmfgt(x, high, vl), vl);
}
LW_INLINE vf v_clamp(vf x, const lw_epilogue *epilogue, size_t vl)
{
    x = v_at_least(x, epilogue->low, vl);
    return epilogue->high < __builtin_inff() ? v_at_most(x, epilogue->high, vl) : x;
}

LW_INLINE vf v_max_or_nan(vf x, vf b, size_t vl)
{
    return v_select(__riscv_vmor(v_lt(x, b, vl), v_ne(b, b, vl), vl), b, x, vl);
}

LW_INLINE vf v_min_or_nan(vf x, vf b, size_t vl)
{
    return v_select(__riscv_vmor(v_lt(b, x, vl), v_ne(b, b, vl), vl), b, x, vl);
}

LW_INLINE vf v_round(vf x, size_t vl)
{
    const vm has_fraction = v_lt(v_abs(x, vl), 0x1p23F, vl);
    return __riscv_vfsgnj_mu(has_fraction, x, __riscv_vfcvt_f(__riscv_vfcvt_x(x, vl), vl), x, vl);
}

LW_INLINE vf float_of(vu32 bits)
{
    return RV32(vreinterpret_f32)(bits);
}
LW_INLINE vu32 bits_of(vf x)
{
    return RV32(vreinterpret_u32)(x);
}

#if defined(__riscv_zvfhmin) || defined(__riscv_zvfh)
LW_INLINE vf from_f16(vu16 half, size_t vl)
{
    return __riscv_vfwcvt_f(RV16(vreinterpret_f16)(half), vl);
}
LW_INLINE vu16 to_f16(vf x, size_t vl)
{
    return RV16(vreinterpret_u16)(RV16(vfncvt_f_f_w_f16)(x, vl));
}
#else
LW_INLINE vf from_f16(vu16 half, size_t vl)
{
    /* Moved into place, the bits are the value times 2^-112, subnormals included. */
    const vu32 extended = RV32(vreinterpret_u32)(__riscv_vwmul(RV16(vreinterpret_i16)(half), 1 << 13, vl));
    const vu32 scaled = bits_of(v_mul(float_of(__riscv_vand(extended, 0x8FFFFFFF, vl)), 0x1p112F, vl));
    const vm special = __riscv_vmseq(__riscv_vand(half, 0x7C00, vl), 0x7C00, vl);
    return float_of(__riscv_vor_mu(special, scaled, scaled, 0x7F800000, vl));
}

LW_INLINE vu16 to_f16(vf x, size_t vl)
{
    /* Adding 2^13 times the value's power of two, at least that of float16's subnormals, rounds it to float16's last
     * place and leaves the significand in the low bits of the sum. */
    const vf magnitude = __riscv_vfmin(v_abs(x, vl), 65536.0F, vl);
    const vu32 power = __riscv_vmaxu(__riscv_vand(bits_of(magnitude), 0x7F800000, vl), 0x38800000, vl);
    const vf sum = v_add_scaled(magnitude, 0x1p13F, float_of(power), vl);
    const vu16 exponent = __riscv_vnsrl(__riscv_vsub(power, 0x38800000, vl), 13, vl);
    const vu16 half = __riscv_vadd(exponent, __riscv_vncvt_x(bits_of(sum), vl), vl);
    const vu16 sign = __riscv_vand(__riscv_vnsrl(bits_of(x), 16, vl), 0x8000, vl);
    return __riscv_vmerge(__riscv_vor(half, sign, vl), 0x7E00, v_ne(x, x, vl), vl);
}
#endif

/* Elements [at, at + vl) of any type as float32. */
LW_INLINE vf v_load(int type, const void *data, size_t at, size_t vl)
{
    const void *p = (const char *)data + (at << lw_type_shift(type));
    switch (type) {
    case LW_F32: return RV32(vle32_v_f32)(p, vl);
    case LW_F16: return from_f16(RV16(vle16_v_u16)(p, vl), vl);
    case LW_BF16: return float_of(__riscv_vsll(__riscv_vzext_vf2(RV16(vle16_v_u16)(p, vl), vl), 16, vl));
    case LW_I32: return __riscv_vfcvt_f(RV32(vle32_v_i32)(p, vl), vl);
    case LW_I16: return __riscv_vfwcvt_f(RV16(vle16_v_i16)(p, vl), vl);
    case LW_U16: return __riscv_vfwcvt_f(RV16(vle16_v_u16)(p, vl), vl);
    case LW_I8: return __riscv_vfwcvt_f(__riscv_vsext_vf2(RV8(vle8_v_i8)(p, vl), vl), vl);
    case LW_U8: return __riscv_vfwcvt_f(__riscv_vzext_vf2(RV8(vle8_v_u8)(p, vl), vl), vl);
    default: return __riscv_vfwcvt_f(__riscv_vzext_vf2(__riscv_vminu(RV8(vle8_v_u8)(p, vl), 1, vl), vl), vl);
    }
}

/* Conversion turns NaN into the largest integer. vfmax drops it for unsigned types; signed ones need a mask. */
LW_INLINE vu16 to_u16(vf x, size_t vl)
{
    return __riscv_vfncvt_xu(__riscv_vfmax(x, 0.0F, vl), vl);
}
LW_INLINE vi16 to_i16(vf x, size_t vl)
{
    return __riscv_vmerge(__riscv_vfncvt_x(x, vl), 0, v_ne(x, x, vl), vl);
}

LW_INLINE vu16 to_bf16(vf x, size_t vl)
{
    return __riscv_vmerge(__riscv_vnclipu(bits_of(x), 16, __RISCV_VXRM_RNE, vl), 0x7FC0, v_ne(x, x, vl), vl);
}

/* Stores x as elements [at, at + vl) of any type. */
LW_INLINE void v_store(int type, void *data, size_t at, vf x, size_t vl)
{
    void *p = (char *)data + (at << lw_type_shift(type));
    switch (type) {
    case LW_F32: RV32(vse32_v_f32)(p, x, vl); break;
    case LW_F16: RV16(vse16_v_u16)(p, to_f16(x, vl), vl); break;
    case LW_BF16: RV16(vse16_v_u16)(p, to_bf16(x, vl), vl); break;
    case LW_I32: RV32(vse32_v_i32)(p, __riscv_vmerge(__riscv_vfcvt_x(x, vl), 0, v_ne(x, x, vl), vl), vl); break;
    case LW_I16: RV16(vse16_v_i16)(p, to_i16(x, vl), vl); break;
    case LW_U16: RV16(vse16_v_u16)(p, to_u16(x, vl), vl); break;
    case LW_I8: RV8(vse8_v_i8)(p, __riscv_vnclip(to_i16(x, vl), 0, __RISCV_VXRM_RNE, vl), vl); break;
    case LW_U8: RV8(vse8_v_u8)(p, __riscv_vnclipu(to_u16(x, vl), 0, __RISCV_VXRM_RNE, vl), vl); break;
    default: RV8(vse8_v_u8)(p, __riscv_vmerge(RV8(vmv_v_x_u8)(0, vl), 1, v_ne(x, 0.0F, vl), vl), vl);
    }
}
