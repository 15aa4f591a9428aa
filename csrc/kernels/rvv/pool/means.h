/* Sums to means. Division is slow, so a strip of columns goes down the rows and keeps its reciprocals while the rows'
 * divisor stays the same. A grouping of 2 leaves room for them in float64. */
#pragma once
#define LW_LMUL 2
#include "kernels/rvv/vector.h"

typedef vfloat64m4_t vd;

LW_INLINE vf load_as_float(int type, const void *sums, size_t vl)
{
    return type == LW_U32 ? __riscv_vfcvt_f(__riscv_vle32_v_u32m2(sums, vl), vl) : v_load(type, sums, 0, vl);
}

LW_INLINE vd load_as_double(int type, const void *sums, size_t vl)
{
    switch (type) {
    case LW_F64: return __riscv_vle64_v_f64m4(sums, vl);
    case LW_I32: return __riscv_vfwcvt_f(__riscv_vle32_v_i32m2(sums, vl), vl);
    case LW_U32: return __riscv_vfwcvt_f(__riscv_vle32_v_u32m2(sums, vl), vl);
    default: return __riscv_vfcvt_f(__riscv_vle64_v_i64m4(sums, vl), vl);
    }
}

LW_INLINE void store_integers(int type, void *dst, vi32 means, size_t vl)
{
    if (type == LW_I32)
        __riscv_vse32_v_i32m2(dst, means, vl);
    else
        v_store(type, dst, 0, __riscv_vfcvt_f(means, vl), vl);
}

/* The remainder of a product with the reciprocal is exact, and corrects it to the true quotient. */
#define DEFINE_QUOTIENT(name, Vector)                                                                                  \
    LW_INLINE Vector name(Vector sum, Vector divisor, Vector reciprocal, size_t vl)                                    \
    {                                                                                                                  \
        const Vector estimate = __riscv_vfmul(sum, reciprocal, vl);                                                    \
        const Vector better = __riscv_vfmacc(estimate, __riscv_vfnmsac(sum, estimate, divisor, vl), reciprocal, vl);   \
        return __riscv_vmerge(better, estimate, __riscv_vmfne(better, better, vl), vl);                                \
    }
DEFINE_QUOTIENT(quotient, vf)
DEFINE_QUOTIENT(wide_quotient, vd)

/* The remainder from the even number nearest to an estimate is exact, and tells whether an odd one is nearer. */
#define DEFINE_ROUNDED_MEANS(name, Integers, Floats)                                                                   \
    LW_INLINE Integers name(Integers sums, Floats estimate, Floats divisor, size_t vl)                                 \
    {                                                                                                                  \
        const Integers n = __riscv_vfcvt_x(divisor, vl);                                                               \
        const Integers half = __riscv_vfcvt_x(__riscv_vfmul(estimate, 0.5F, vl), vl);                                  \
        const Integers even = __riscv_vadd(half, half, vl);                                                            \
        const Integers rest = __riscv_vnmsac(sums, even, n, vl);                                                       \
        const Integers twice = __riscv_vadd(rest, rest, vl);                                                           \
        const Integers raised = __riscv_vadd_mu(__riscv_vmslt(n, twice, vl), even, even, 1, vl);                       \
        return __riscv_vadd_mu(__riscv_vmslt(twice, __riscv_vneg(n, vl), vl), raised, raised, -1, vl);                 \
    }
DEFINE_ROUNDED_MEANS(rounded_means, vi32, vf)
DEFINE_ROUNDED_MEANS(rounded_wide_means, vint64m4_t, vd)

/* Rows [y, end) of the columns from i on. They have one divisor. */
LW_INLINE void divide_in_float32(const lw_means *m, size_t y, size_t end, size_t i, size_t vl, int type, int division)
{
    const float row_divisor = (float)lw_row_factor(m, y);
    vf divisor = v_splat(row_divisor, vl);
    if (m->column_divisors)
        divisor = v_mul(divisor, v_load(LW_F32, m->column_divisors, i, vl), vl);
    const vf reciprocal = m->column_divisors ? v_rdiv(divisor, 1.0F, vl) : v_splat(1 / row_divisor, vl);
    for (; y < end; y++) {
        const void *sums = m->sums + ((ptrdiff_t)y * m->sum_row) + (4 * i);
        char *dst = m->dst + ((ptrdiff_t)y * m->dst_row) + (i << lw_type_shift(m->dst_type));
        const vf sum = load_as_float(type, sums, vl);
        if (division == LW_BY_RECIPROCAL)
            v_store(m->dst_type, dst, 0, v_mul(sum, reciprocal, vl), vl);
        else if (division == LW_DIVIDE_IN_FLOAT32)
            v_store(m->dst_type, dst, 0, quotient(sum, divisor, reciprocal, vl), vl);
        else
            store_integers(m->dst_type, dst,
                           rounded_means(__riscv_vle32_v_i32m2(sums, vl), v_mul(sum, reciprocal, vl), divisor, vl), vl);
    }
}

LW_INLINE void divide_in_float64(const lw_means *m, size_t y, size_t end, size_t i, size_t vl, int type, int division)
{
    const double row_divisor = lw_row_factor(m, y);
    vd divisor = __riscv_vfmv_v_f_f64m4(row_divisor, vl);
    if (m->column_divisors)
        divisor = __riscv_vfmul(divisor, __riscv_vfwcvt_f(v_load(LW_F32, m->column_divisors, i, vl), vl), vl);
    const vd reciprocal =
        m->column_divisors ? __riscv_vfrdiv(divisor, 1.0, vl) : __riscv_vfmv_v_f_f64m4(1 / row_divisor, vl);
    for (; y < end; y++) {
        const void *sums = m->sums + ((ptrdiff_t)y * m->sum_row) + (i << lw_type_shift(type));
        char *dst = m->dst + ((ptrdiff_t)y * m->dst_row) + (i << lw_type_shift(m->dst_type));
        const vd sum = load_as_double(type, sums, vl);
        if (division == LW_DIVIDE_IN_FLOAT64) {
            v_store(m->dst_type, dst, 0, __riscv_vfncvt_f(wide_quotient(sum, divisor, reciprocal, vl), vl), vl);
        } else {
            const vd estimate = __riscv_vfmul(sum, reciprocal, vl);
            const vint64m4_t means = rounded_wide_means(__riscv_vle64_v_i64m4(sums, vl), estimate, divisor, vl);
            store_integers(m->dst_type, dst, __riscv_vncvt_x(means, vl), vl);
        }
    }
}

LW_INLINE void divide_rows(lw_means m, int type, int division)
{
    for (size_t y = 0, end = 0; y < m.rows; y = end) {
        while (end < m.rows && m.row_divisors[end] == m.row_divisors[y])
            end++;
        for (size_t i = 0, vl; i < m.n; i += vl) {
            vl = v_length(m.n - i);
            if (division == LW_DIVIDE_IN_FLOAT64 || type == LW_I64)
                divide_in_float64(&m, y, end, i, vl, type, division);
            else
                divide_in_float32(&m, y, end, i, vl, type, division);
        }
    }
}
