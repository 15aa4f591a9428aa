/* Scans. A strip is one group of four registers, which holds the bits of any accumulator. The tier defines SLOT. */
#pragma once
#define LW_LMUL 4
#include "kernels/rvv/vector.h"

typedef struct {
    int accumulator, type;
    size_t vl;
} strip;

typedef vint32m4_t lanes;

#define AS_F32(x) __riscv_vreinterpret_f32m4(x)
#define AS_I64(x) __riscv_vreinterpret_i64m4(x)
#define AS_F64(x) __riscv_vreinterpret_f64m4(AS_I64(x))
#define AS_LANES(x) __riscv_vreinterpret_i32m4(x)
#define F64_AS_LANES(x) AS_LANES(AS_I64(x))

LW_INLINE bool is_wide(int accumulator)
{
    return lw_type_shift(lw_accumulator_type(accumulator)) == 3;
}

LW_INLINE lanes identity(strip f)
{
    const int64_t bits = (int64_t)lw_accumulator_identity(f.accumulator);
    return is_wide(f.accumulator) ? AS_LANES(__riscv_vmv_v_x_i64m4(bits, f.vl))
                                  : __riscv_vmv_v_x_i32m4((int32_t)bits, f.vl);
}

LW_INLINE lanes load_i32(int type, const void *p, size_t vl)
{
    switch (type) {
    case LW_I8: return __riscv_vsext_vf4(__riscv_vle8_v_i8m1(p, vl), vl);
    case LW_U8: return AS_LANES(__riscv_vzext_vf4(__riscv_vle8_v_u8m1(p, vl), vl));
    case LW_BOOL: return AS_LANES(__riscv_vzext_vf4(__riscv_vminu(__riscv_vle8_v_u8m1(p, vl), 1, vl), vl));
    case LW_I16: return __riscv_vsext_vf2(__riscv_vle16_v_i16m2(p, vl), vl);
    case LW_U16: return AS_LANES(__riscv_vzext_vf2(__riscv_vle16_v_u16m2(p, vl), vl));
    default: return __riscv_vle32_v_i32m4(p, vl);
    }
}

LW_INLINE vint64m4_t load_i64(int type, const void *p, size_t vl)
{
    switch (type) {
    case LW_I8: return __riscv_vsext_vf8(__riscv_vle8_v_i8mf2(p, vl), vl);
    case LW_U8: return AS_I64(__riscv_vzext_vf8(__riscv_vle8_v_u8mf2(p, vl), vl));
    case LW_BOOL: return AS_I64(__riscv_vzext_vf8(__riscv_vminu(__riscv_vle8_v_u8mf2(p, vl), 1, vl), vl));
    case LW_I16: return __riscv_vsext_vf4(__riscv_vle16_v_i16m1(p, vl), vl);
    case LW_U16: return AS_I64(__riscv_vzext_vf4(__riscv_vle16_v_u16m1(p, vl), vl));
    case LW_I32: return __riscv_vsext_vf2(__riscv_vle32_v_i32m2(p, vl), vl);
    default: return __riscv_vle64_v_i64m4(p, vl);
    }
}

LW_INLINE vfloat64m4_t load_f64(int type, const void *p, size_t vl)
{
    if (type == LW_F64)
        return __riscv_vle64_v_f64m4(p, vl);
    return __riscv_vfwcvt_f(__riscv_vlmul_trunc_f32m2(v_load(type, p, 0, vl)), vl);
}

LW_INLINE lanes load(strip f, int type, const void *p)
{
    switch (lw_accumulator_type(f.accumulator)) {
    case LW_F32: return AS_LANES(v_load(type, p, 0, f.vl));
    case LW_F64: return F64_AS_LANES(load_f64(type, p, f.vl));
    case LW_I32: return load_i32(type, p, f.vl);
    default: return AS_LANES(load_i64(type, p, f.vl));
    }
}

#define anticipate(f, p, ahead) ((void)(ahead))

LW_INLINE void store(strip f, void *p, lanes x)
{
    if (is_wide(f.accumulator))
        __riscv_vse64_v_i64m4(p, AS_I64(x), f.vl);
    else
        __riscv_vse32_v_i32m4(p, x, f.vl);
}

LW_INLINE lanes combine(strip f, lanes x, lanes b)
{
    switch (f.accumulator) {
    case LW_SCAN_SUM_F32: return AS_LANES(__riscv_vfadd(AS_F32(x), AS_F32(b), f.vl));
    case LW_SCAN_SUM_F64: return F64_AS_LANES(__riscv_vfadd(AS_F64(x), AS_F64(b), f.vl));
    case LW_SCAN_SUM_I32: return __riscv_vadd(x, b, f.vl);
    case LW_SCAN_SUM_I64: return AS_LANES(__riscv_vadd(AS_I64(x), AS_I64(b), f.vl));
    case LW_SCAN_MAX_F32: return AS_LANES(v_max_or_nan(AS_F32(x), AS_F32(b), f.vl));
    default: return __riscv_vmax(x, b, f.vl);
    }
}

LW_INLINE lanes subtract(strip f, lanes x, lanes b)
{
    return is_wide(f.accumulator) ? AS_LANES(__riscv_vsub(AS_I64(x), AS_I64(b), f.vl)) : __riscv_vsub(x, b, f.vl);
}

#include "kernels/shared/pool/scans.h"

LW_INLINE void scan_run(const lw_scan *s, ring totals, cursor at, int accumulator, int type)
{
    for (size_t i = 0, vl; i < s->n; i += vl) {
        vl = is_wide(accumulator) ? __riscv_vsetvl_e64m4(s->n - i) : __riscv_vsetvl_e32m4(s->n - i);
        const strip f = {accumulator, type, vl};
        if (s->stride == 1)
            scan_strip(s, f, totals, advanced(at, i, accumulator, type), 1);
        else
            scan_strip(s, f, totals, advanced(at, i, accumulator, type), s->stride);
    }
}
