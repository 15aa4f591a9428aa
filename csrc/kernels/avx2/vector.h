/* The float32 operations that arithmetic is written over; portable/vector.h says what each does. */
#pragma once
#include "kernels/avx2/bytes.h"

typedef __m256 vm;

enum { LANES = 8 };

#define v_splat(value, vl) _mm256_set1_ps(value)
#define v_scalar(value) _mm256_set1_ps(value)
#define v_add(a, b, vl) _mm256_add_ps(a, b)
#define v_sub(a, b, vl) _mm256_sub_ps(a, b)
#define v_mul(a, b, vl) _mm256_mul_ps(a, b)
#define v_div(a, b, vl) _mm256_div_ps(a, b)
#define v_rsub(a, b, vl) v_sub(b, a, vl)
#define v_rdiv(a, b, vl) v_div(b, a, vl)
#define v_abs(x, vl) _mm256_andnot_ps(_mm256_set1_ps(-0.0F), x)
#define v_sqrt(x, vl) _mm256_sqrt_ps(x)
#define v_round(x, vl) _mm256_round_ps(x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC)
#define v_eq(a, b, vl) _mm256_cmp_ps(a, b, _CMP_EQ_OQ)
#define v_ne(a, b, vl) _mm256_cmp_ps(a, b, _CMP_NEQ_UQ)
#define v_lt(a, b, vl) _mm256_cmp_ps(a, b, _CMP_LT_OQ)
#define v_le(a, b, vl) _mm256_cmp_ps(a, b, _CMP_LE_OQ)
#define v_gt(a, b, vl) v_lt(b, a, vl)
#define v_ge(a, b, vl) v_le(b, a, vl)
#define v_select(mask, yes, no, vl) _mm256_blendv_ps(no, yes, mask)
#define v_one_where(mask, vl) _mm256_and_ps(mask, _mm256_set1_ps(1))
#define v_mul_where(mask, x, b, vl) _mm256_blendv_ps(x, _mm256_mul_ps(x, b), mask)
#define v_add_scaled(x, scale, b, vl) _mm256_fmadd_ps(_mm256_set1_ps(scale), b, x)
/* The instructions return their second operand on a tie or a NaN. */
#define v_at_least(x, low, vl) _mm256_max_ps(_mm256_set1_ps(low), x)
#define v_at_most(x, high, vl) _mm256_min_ps(_mm256_set1_ps(high), x)
#define v_clamp(x, epilogue, vl) v_at_most(v_at_least(x, (epilogue)->low, vl), (epilogue)->high, vl)
#define v_max_or_nan(x, b, vl) max_or_nan(x, b)
#define v_min_or_nan(x, b, vl) min_or_nan(x, b)

/* All ones is a NaN. */
LW_INLINE vf max_or_nan(vf x, vf b)
{
    return _mm256_or_ps(_mm256_max_ps(b, x), _mm256_cmp_ps(b, b, _CMP_UNORD_Q));
}
LW_INLINE vf min_or_nan(vf x, vf b)
{
    return _mm256_or_ps(_mm256_min_ps(b, x), _mm256_cmp_ps(b, b, _CMP_UNORD_Q));
}

/* Elements [at, at + vl) of any type as float32, for vl <= LANES. */
LW_INLINE vf v_load(int type, const void *data, size_t at, size_t vl)
{
    const int shift = lw_type_shift(type);
    const char *p = (const char *)data + (at << shift);
    if (type == LW_F32 && vl == LANES)
        return _mm256_loadu_ps((const float *)p); /* GCC may take a cast from integers through the stack */
    if (shift == 2) {
        const __m256i whole = vl == LANES ? load_32(p) : lw_load_partial_avx2(p, vl * 4);
        return type == LW_F32 ? _mm256_castsi256_ps(whole) : _mm256_cvtepi32_ps(whole);
    }
    const __m128i raw = vl < LANES ? _mm256_castsi256_si128(lw_load_partial_avx2(p, vl << shift))
                        : shift    ? load_16(p)
                                   : _mm_loadu_si64(p);
    switch (type) {
    case LW_F16: return _mm256_cvtph_ps(raw);
    case LW_BF16: return _mm256_castsi256_ps(_mm256_slli_epi32(_mm256_cvtepu16_epi32(raw), 16));
    case LW_I16: return _mm256_cvtepi32_ps(_mm256_cvtepi16_epi32(raw));
    case LW_U16: return _mm256_cvtepi32_ps(_mm256_cvtepu16_epi32(raw));
    case LW_I8: return _mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(raw));
    case LW_U8: return _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(raw));
    default: return _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(_mm_min_epu8(raw, _mm_set1_epi8(1))));
    }
}

/* x as 32-bit lanes that the saturating packs turn into `type`. Conversion gives INT32_MIN for NaN and for overflow,
 * which is already right at the low end, and for NaN where the type is unsigned. */
LW_INLINE __m256i to_lanes(int type, vf x)
{
    const vf is_number = _mm256_cmp_ps(x, x, _CMP_ORD_Q);
    const vf capped = _mm256_min_ps(_mm256_set1_ps(65535), x);
    const __m256i bits = _mm256_castps_si256(x);
    switch (type) {
    case LW_U8: return _mm256_cvtps_epi32(_mm256_min_ps(_mm256_set1_ps(255), x));
    case LW_U16: return _mm256_cvtps_epi32(capped);
    case LW_I8:
    case LW_I16: return _mm256_cvtps_epi32(_mm256_and_ps(capped, is_number));
    case LW_I32:
        return _mm256_xor_si256(_mm256_cvtps_epi32(_mm256_and_ps(x, is_number)),
                                _mm256_castps_si256(_mm256_cmp_ps(x, _mm256_set1_ps(0x1p31F), _CMP_GE_OQ)));
    case LW_BF16: {
        const __m256i odd = _mm256_and_si256(_mm256_srli_epi32(bits, 16), _mm256_set1_epi32(1));
        const __m256i rounded = _mm256_add_epi32(bits, _mm256_add_epi32(odd, _mm256_set1_epi32(0x7FFF)));
        return _mm256_blendv_epi8(_mm256_set1_epi32(0x7FC0), _mm256_srli_epi32(rounded, 16),
                                  _mm256_castps_si256(is_number));
    }
    default: return _mm256_srli_epi32(_mm256_castps_si256(_mm256_cmp_ps(x, _mm256_setzero_ps(), _CMP_NEQ_UQ)), 31);
    }
}

/* Stores the first vl lanes as elements [at, at + vl) of any type. */
LW_INLINE void v_store(int type, void *data, size_t at, vf x, size_t vl)
{
    const int shift = lw_type_shift(type);
    char *p = (char *)data + (at << shift);
    const __m256i lanes = type == LW_F32 ? _mm256_castps_si256(x) : to_lanes(type, x);
    const __m128i low = _mm256_castsi256_si128(lanes);
    const __m128i high = _mm256_extracti128_si256(lanes, 1);
    __m128i packed = type == LW_F16                      ? _mm256_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT)
                     : type == LW_U16 || type == LW_BF16 ? _mm_packus_epi32(low, high)
                                                         : _mm_packs_epi32(low, high);
    if (shift == 0)
        packed = type == LW_U8 ? _mm_packus_epi16(packed, packed) : _mm_packs_epi16(packed, packed);
    if (vl < LANES)
        lw_store_partial_avx2(p, shift == 2 ? lanes : _mm256_zextsi128_si256(packed), vl << shift);
    else if (shift == 2)
        store_32(p, lanes);
    else if (shift == 1)
        store_16(p, packed);
    else
        store_8(p, packed);
}

/* The 16-bit lanes of a pack of two vectors, in order. */
LW_INLINE __m256i in_order_16(__m256i packed)
{
    return _mm256_permute4x64_epi64(packed, 0xD8);
}

LW_INLINE __m256i pack_bytes(int type, __m256i first, __m256i second)
{
    const __m256i bytes = type == LW_U8 ? _mm256_packus_epi16(first, second) : _mm256_packs_epi16(first, second);
    return _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
}

/* Stores four whole vectors, which for bytes takes far fewer shuffles than one at a time. */
LW_INLINE void v_store_four(int type, void *data, size_t at, const vf *x)
{
    if (lw_type_shift(type)) {
        LW_UNROLL for (size_t j = 0; j < 4; j++) v_store(type, data, at + (j * LANES), x[j], LANES);
        return;
    }
    store_32((char *)data + at, pack_bytes(type, _mm256_packs_epi32(to_lanes(type, x[0]), to_lanes(type, x[1])),
                                           _mm256_packs_epi32(to_lanes(type, x[2]), to_lanes(type, x[3]))));
}

/* Stores eight whole vectors. Small integers are first converted unguarded: NaN and overflow then pack to INT16_MIN,
 * and looking for that once costs a fifth of guarding each vector. */
LW_INLINE void v_store_eight(int type, void *data, const vf *x)
{
    if (type == LW_I8 || type == LW_U8 || type == LW_I16) {
        __m256i packed[4];
        LW_UNROLL for (size_t j = 0; j < 4; j++) packed[j] =
            _mm256_packs_epi32(_mm256_cvtps_epi32(x[2 * j]), _mm256_cvtps_epi32(x[(2 * j) + 1]));
        const __m256i least =
            _mm256_min_epi16(_mm256_min_epi16(packed[0], packed[1]), _mm256_min_epi16(packed[2], packed[3]));
        if (__builtin_expect(!_mm256_movemask_epi8(_mm256_cmpeq_epi16(least, _mm256_set1_epi16(INT16_MIN))), 1)) {
            const size_t stores = type == LW_I16 ? 4 : 2;
            LW_UNROLL for (size_t j = 0; j < stores; j++) store_32(
                (char *)data + (32 * j),
                type == LW_I16 ? in_order_16(packed[j]) : pack_bytes(type, packed[2 * j], packed[(2 * j) + 1]));
            return;
        }
    }
    if (type == LW_U16 || type == LW_BF16) {
        LW_UNROLL for (size_t j = 0; j < 4; j++)
            store_32((char *)data + (32 * j),
                     in_order_16(_mm256_packus_epi32(to_lanes(type, x[2 * j]), to_lanes(type, x[(2 * j) + 1]))));
        return;
    }
    v_store_four(type, data, 0, x);
    v_store_four(type, data, 4 * (size_t)LANES, x + 4);
}
