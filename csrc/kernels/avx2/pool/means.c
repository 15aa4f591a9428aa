/* Sums to means. */
#include "kernels/avx2/pool/sweep.h"

/* What is constant along a row. */
typedef struct {
    const char *sums;
    const float *column_divisors;
    __m256d wide_divisor;
    vf divisor, reciprocal;
    bool gives_int32; /* the means are the bits of integers, since float32 would not hold them */
} row;

LW_INLINE vf to_float(__m256i sums, int type)
{
    if (type == LW_F32)
        return (vf)sums;
    const vf as_signed = _mm256_cvtepi32_ps(sums);
    const vf wrapped = _mm256_and_ps((vf)_mm256_srai_epi32(sums, 31), _mm256_set1_ps(0x1p32F));
    return type == LW_I32 ? as_signed : _mm256_add_ps(as_signed, wrapped);
}

/* The remainder from the even number nearest to an estimate is exact, and tells whether an odd one is nearer. */
LW_INLINE __m256i rounded_means(__m256i sums, vf estimate, vf divisor)
{
    const __m256i n = _mm256_cvtps_epi32(divisor);
    const vf shifter = _mm256_set1_ps(0x1.8p24F); /* a sum with it is even */
    const __m256i even = _mm256_cvtps_epi32(_mm256_sub_ps(_mm256_add_ps(estimate, shifter), shifter));
    const __m256i rest = _mm256_sub_epi32(sums, _mm256_mullo_epi32(even, n));
    const __m256i is_odd = _mm256_cmpgt_epi32(_mm256_abs_epi32(rest), _mm256_srli_epi32(n, 1));
    return _mm256_sub_epi32(even, _mm256_sign_epi32(is_odd, rest));
}

LW_INLINE vf means_in_float32(const row *r, size_t at, size_t vl, int type, int division)
{
    const __m256i sums = load_bytes(r->sums + (4 * at), 4 * vl);
    vf divisor = r->divisor;
    vf reciprocal = r->reciprocal;
    if (r->column_divisors) {
        divisor = _mm256_mul_ps(divisor, v_load(LW_F32, r->column_divisors, at, vl));
        reciprocal = _mm256_div_ps(_mm256_set1_ps(1), divisor);
    }
    if (division == LW_DIVIDE_IN_FLOAT32)
        return _mm256_div_ps(to_float(sums, type), divisor);
    const vf estimate = _mm256_mul_ps(to_float(sums, type), reciprocal);
    if (division == LW_BY_RECIPROCAL)
        return estimate;
    const __m256i means = rounded_means(sums, estimate, divisor);
    return r->gives_int32 ? (vf)means : _mm256_cvtepi32_ps(means);
}

/* AVX2 converts no 64-bit integers, so each half is placed in the significand of a power of two. */
LW_INLINE __m256d high_half(__m256i x)
{
    const __m256d base = _mm256_set1_pd(0x1p84 + 0x1p63);
    return _mm256_sub_pd(_mm256_xor_pd((__m256d)_mm256_srli_epi64(x, 32), base), base);
}

LW_INLINE __m256d low_half(__m256i x)
{
    const __m256d base = _mm256_set1_pd(0x1p52);
    return _mm256_sub_pd((__m256d)_mm256_blend_epi32((__m256i)base, x, 0x55), base);
}

/* As rounded_means. */
LW_INLINE __m256d rounded_wide_means(__m256i sums, __m256d estimate, __m256d divisor)
{
    const __m256d shifter = _mm256_set1_pd(0x1.8p53);
    const __m256d sign = _mm256_set1_pd(-0.0);
    const __m256d even = _mm256_sub_pd(_mm256_add_pd(estimate, shifter), shifter);
    const __m256d rest = _mm256_add_pd(_mm256_fnmadd_pd(even, divisor, high_half(sums)), low_half(sums));
    const __m256d is_odd = _mm256_cmp_pd(_mm256_andnot_pd(sign, _mm256_add_pd(rest, rest)), divisor, _CMP_GT_OQ);
    const __m256d step = _mm256_or_pd(_mm256_and_pd(rest, sign), _mm256_set1_pd(1));
    return _mm256_add_pd(even, _mm256_and_pd(is_odd, step));
}

/* Up to four. */
LW_INLINE __m128 means_in_float64(const row *r, size_t at, size_t vl, int type, int division)
{
    const int shift = lw_type_shift(type);
    const char *p = r->sums + (at << shift);
    __m256i sums = shift == 2 && vl == 4 ? _mm256_castsi128_si256(load_16(p)) : load_bytes(p, vl << shift);
    __m256d divisor = r->wide_divisor;
    if (r->column_divisors) {
        const __m128 columns = vl == 4 ? _mm_loadu_ps(r->column_divisors + at)
                                       : _mm256_castps256_ps128(v_load(LW_F32, r->column_divisors, at, vl));
        divisor = _mm256_mul_pd(divisor, _mm256_cvtps_pd(columns));
    }
    const __m256d wide = type == LW_F64   ? (__m256d)sums
                         : type == LW_I32 ? _mm256_cvtepi32_pd(_mm256_castsi256_si128(sums))
                         : type == LW_U32 ? low_half(_mm256_cvtepu32_epi64(_mm256_castsi256_si128(sums)))
                                          : _mm256_add_pd(high_half(sums), low_half(sums));
    const __m256d estimate = _mm256_div_pd(wide, divisor);
    if (division == LW_DIVIDE_IN_FLOAT64)
        return _mm256_cvtpd_ps(estimate);
    const __m256d means = rounded_wide_means(sums, estimate, divisor);
    return r->gives_int32 ? (__m128)_mm256_cvtpd_epi32(means) : _mm256_cvtpd_ps(means);
}

LW_INLINE vf means_at(const row *r, size_t at, size_t vl, int type, int division)
{
    if (division != LW_DIVIDE_IN_FLOAT64 && type != LW_I64)
        return means_in_float32(r, at, vl, type, division);
    const __m128 low = means_in_float64(r, at, lw_min(vl, 4), type, division);
    return _mm256_set_m128(vl > 4 ? means_in_float64(r, at + 4, vl - 4, type, division) : low, low);
}

/* The result overlaps nothing, so a row's tail is one more whole vector, moved back. */
LW_INLINE void divide_rows(lw_means m, int type, int division)
{
    const enum lw_type stored = m.dst_type == LW_I32 ? LW_F32 : m.dst_type;
    for (size_t y = 0; y < m.rows; y++, m.dst += m.dst_row, m.sums += m.sum_row) {
        const double wide_divisor = lw_row_factor(&m, y);
        const float divisor = (float)wide_divisor;
        const row r = {.sums = m.sums,
                       .column_divisors = m.column_divisors,
                       .wide_divisor = _mm256_set1_pd(wide_divisor),
                       .divisor = _mm256_set1_ps(divisor),
                       .reciprocal = _mm256_set1_ps(1 / divisor),
                       .gives_int32 = m.dst_type == LW_I32};
        vf x[4];
        if (m.n < LANES) {
            x[0] = means_at(&r, 0, m.n, type, division);
            store_averages(m.dst, (group){.vectors = 1, .vl = m.n}, stored, x);
            continue;
        }
        size_t i = 0;
        for (; i + (4 * (size_t)LANES) <= m.n; i += 4 * (size_t)LANES) {
            LW_EACH(j, 4) x[j] = means_at(&r, i + (j * LANES), LANES, type, division);
            store_averages(m.dst, (group){.at = i, .at_step = LANES, .vectors = 4, .vl = LANES}, stored, x);
        }
        for (; i < m.n; i += LANES) {
            const size_t at = lw_min(i, m.n - LANES);
            x[0] = means_at(&r, at, LANES, type, division);
            store_averages(m.dst, (group){.at = at, .vectors = 1, .vl = LANES}, stored, x);
        }
    }
}

LW_MEANS_KERNEL(lw_means_avx2)

void lw_install_pool_means_avx2(lw_kernels *kernels)
{
    kernels->pool.means = lw_means_avx2;
}
