/* vector.h with the rest of portable/vector.h's operations, and with loads and stores of every type. */
#pragma once
#include "kernels/avx512/vector.h"

typedef __m512i vi;
typedef __mmask16 vm;

#define MM(name) _mm512_##name
#include "kernels/shared/x86/any_width.h"

#define EVERY_LANE ((vm)0xFFFF)

#define v_scalar(value) _mm512_set1_ps(value)
#define v_sub(a, b, vl) _mm512_sub_ps(a, b)
#define v_mul(a, b, vl) _mm512_mul_ps(a, b)
#define v_div(a, b, vl) _mm512_div_ps(a, b)
#define v_rsub(a, b, vl) v_sub(b, a, vl)
#define v_rdiv(a, b, vl) v_div(b, a, vl)
#define v_abs(x, vl) _mm512_abs_ps(x)
#define v_sqrt(x, vl) _mm512_sqrt_ps(x)
#define v_round(x, vl) _mm512_roundscale_ps(x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC)
#define v_eq(a, b, vl) _mm512_cmp_ps_mask(a, b, _CMP_EQ_OQ)
#define v_ne(a, b, vl) _mm512_cmp_ps_mask(a, b, _CMP_NEQ_UQ)
#define v_lt(a, b, vl) _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ)
#define v_le(a, b, vl) _mm512_cmp_ps_mask(a, b, _CMP_LE_OQ)
#define v_gt(a, b, vl) v_lt(b, a, vl)
#define v_ge(a, b, vl) v_le(b, a, vl)
#define v_select(mask, yes, no, vl) _mm512_mask_blend_ps(mask, no, yes)
#define v_one_where(mask, vl) _mm512_maskz_mov_ps(mask, _mm512_set1_ps(1))
#define v_mul_where(mask, x, b, vl) _mm512_mask_mul_ps(x, mask, x, b)
#define v_add_scaled(x, scale, b, vl) _mm512_fmadd_ps(_mm512_set1_ps(scale), b, x)
#define v_max_or_nan(x, b, vl) max_or_nan(x, b)
#define v_min_or_nan(x, b, vl) min_or_nan(x, b)
#undef v_load
#undef v_store
#define v_load(type, data, at, vl) load_lanes(type, data, at, first_lanes(vl))
#define v_store(type, data, at, x, vl) store_lanes(type, data, at, x, first_lanes(vl))

LW_INLINE vm numbers_in(vf x)
{
    return _mm512_cmp_ps_mask(x, x, _CMP_ORD_Q);
}

/* The instructions return their second operand if either is NaN, and the lanes where b is NaN keep b. */
LW_INLINE vf max_or_nan(vf x, vf b)
{
    return _mm512_mask_max_ps(b, numbers_in(b), b, x);
}
LW_INLINE vf min_or_nan(vf x, vf b)
{
    return _mm512_mask_min_ps(b, numbers_in(b), b, x);
}

/* Whether the mask can be left out. Compilers do not always see that for themselves. */
LW_INLINE bool is_whole(vm lanes)
{
    return __builtin_constant_p(lanes) && lanes == EVERY_LANE;
}

/* Some of the sixteen elements from `at` on, as float32. The other lanes are zero. */
LW_INLINE vf load_lanes(int type, const void *data, size_t at, vm lanes)
{
    const void *p = (const char *)data + (at << lw_type_shift(type));
#define FLOATS (is_whole(lanes) ? _mm512_loadu_ps(p) : _mm512_maskz_loadu_ps(lanes, p))
#define HALVES (is_whole(lanes) ? _mm256_loadu_si256(p) : _mm256_maskz_loadu_epi16(lanes, p))
#define BYTES (is_whole(lanes) ? _mm_loadu_si128(p) : _mm_maskz_loadu_epi8(lanes, p))
    switch (type) {
    case LW_F32: return FLOATS;
    case LW_I32: return _mm512_cvtepi32_ps(_mm512_castps_si512(FLOATS));
    case LW_F16: return _mm512_cvtph_ps(HALVES);
    case LW_BF16: return _mm512_castsi512_ps(_mm512_slli_epi32(_mm512_cvtepu16_epi32(HALVES), 16));
    case LW_I16: return _mm512_cvtepi32_ps(_mm512_cvtepi16_epi32(HALVES));
    case LW_U16: return _mm512_cvtepi32_ps(_mm512_cvtepu16_epi32(HALVES));
    case LW_I8: return _mm512_cvtepi32_ps(_mm512_cvtepi8_epi32(BYTES));
    case LW_U8: return _mm512_cvtepi32_ps(_mm512_cvtepu8_epi32(BYTES));
    default: return v_one_where(_mm_test_epi8_mask(BYTES, BYTES), LANES);
    }
#undef FLOATS
#undef HALVES
#undef BYTES
}

/* x as 32-bit lanes that saturate to `type`. Conversion gives INT32_MIN for overflow, which is right at the low end. */
LW_INLINE __m512i to_lanes(int type, vf x)
{
    const __m512i bits = _mm512_castps_si512(x);
    switch (type) {
    case LW_U8: return _mm512_cvtps_epi32(v_at_most(x, 255, LANES)); /* NaN goes to the low end too */
    case LW_U16: return _mm512_cvtps_epi32(v_at_most(x, 65535, LANES));
    case LW_I8:
    case LW_I16: return _mm512_maskz_cvtps_epi32(numbers_in(x), v_at_most(x, 65535, LANES));
    case LW_I32:
        return _mm512_mask_mov_epi32(_mm512_maskz_cvtps_epi32(numbers_in(x), x), v_ge(x, v_scalar(0x1p31F), LANES),
                                     _mm512_set1_epi32(INT32_MAX));
    case LW_BF16: {
        const __m512i odd = _mm512_and_si512(_mm512_srli_epi32(bits, 16), _mm512_set1_epi32(1));
        const __m512i rounded = _mm512_add_epi32(bits, _mm512_add_epi32(odd, _mm512_set1_epi32(0x7FFF)));
        return _mm512_mask_srli_epi32(_mm512_set1_epi32(0x7FC0), numbers_in(x), rounded, 16);
    }
    default: return _mm512_maskz_set1_epi32(v_ne(x, v_scalar(0), LANES), 1);
    }
}

/* Stores some lanes among the sixteen elements from `at` on. */
LW_INLINE void store_lanes(int type, void *data, size_t at, vf x, vm lanes)
{
    const int shift = lw_type_shift(type);
    void *p = (char *)data + (at << shift);
    const __m512i wide = type == LW_F32 ? _mm512_castps_si512(x) : to_lanes(type, x);
    const __m512i positive = _mm512_max_epi32(wide, _mm512_setzero_si512());
    if (shift == 2) {
        is_whole(lanes) ? _mm512_storeu_si512(p, wide) : _mm512_mask_storeu_epi32(p, lanes, wide);
    } else if (shift == 1) {
        const __m256i halves = type == LW_F16   ? _mm512_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT)
                               : type == LW_I16 ? _mm512_cvtsepi32_epi16(wide)
                                                : _mm512_cvtepi32_epi16(type == LW_U16 ? positive : wide);
        is_whole(lanes) ? _mm256_storeu_si256(p, halves) : _mm256_mask_storeu_epi16(p, lanes, halves);
    } else {
        const __m128i bytes =
            type == LW_I8 ? _mm512_cvtsepi32_epi8(wide) : _mm512_cvtepi32_epi8(type == LW_U8 ? positive : wide);
        is_whole(lanes) ? _mm_storeu_si128(p, bytes) : _mm_mask_storeu_epi8(p, lanes, bytes);
    }
}

/* Four vectors of 32-bit lanes, saturated to bytes. Each quarter of the result has that quarter of all four. */
LW_INLINE __m512i pack_quarters(int type, const __m512i *lanes)
{
    const __m512i low = _mm512_packs_epi32(lanes[0], lanes[1]);
    const __m512i high = _mm512_packs_epi32(lanes[2], lanes[3]);
    return type == LW_U8 ? _mm512_packus_epi16(low, high) : _mm512_packs_epi16(low, high);
}

/* The same, with the four one after another. */
LW_INLINE __m512i pack_bytes(int type, const __m512i *lanes)
{
    const __m512i order = _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
    return _mm512_permutexvar_epi32(order, pack_quarters(type, lanes));
}

/* The lanes of a pack of two vectors, in order. */
LW_INLINE vi in_order_16(vi packed)
{
    return _mm512_permutexvar_epi64(_mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7), packed);
}

/* Stores four whole vectors, which for bytes takes far fewer shuffles than one at a time. */
LW_INLINE void v_store_four(int type, void *data, size_t at, const vf *x)
{
    if (type == LW_F16) {
        LW_EACH(j, 2)
        {
            const __m256i low = _mm512_cvtps_ph(x[2 * j], _MM_FROUND_TO_NEAREST_INT);
            const __m256i high = _mm512_cvtps_ph(x[(2 * j) + 1], _MM_FROUND_TO_NEAREST_INT);
            store_whole((int16_t *)data + at + (2 * j * LANES),
                        _mm512_inserti64x4(_mm512_castsi256_si512(low), high, 1));
        }
        return;
    }
    if (lw_type_shift(type)) {
        LW_EACH(j, 4) v_store(type, data, at + (j * LANES), x[j], LANES);
        return;
    }
    __m512i lanes[4];
    LW_EACH(j, 4) lanes[j] = to_lanes(type, x[j]);
    _mm512_storeu_si512((char *)data + at, pack_bytes(type, lanes));
}

/* A mask of the first `count` of 64 lanes, or of all. */
LW_INLINE uint64_t first_of_64(size_t count)
{
    return count < 64 ? (UINT64_C(1) << count) - 1 : UINT64_MAX;
}

/* The rest is as in avx2/bytes.h. */

LW_INLINE vi load_bytes(const char *p, size_t bytes)
{
    return bytes == VECTOR_BYTES ? load_whole(p) : _mm512_maskz_loadu_epi8(first_of_64(bytes), p);
}

LW_INLINE void store_bytes(void *base, size_t at, int shift, vi v, size_t vl)
{
    if (vl << shift == VECTOR_BYTES)
        store_whole((char *)base + (at << shift), v);
    else
        _mm512_mask_storeu_epi8((char *)base + (at << shift), first_of_64(vl << shift), v);
}

LW_INLINE bool any(vi bits)
{
    return _mm512_test_epi32_mask(bits, bits) != 0;
}

LW_INLINE vi set_where_nan(vi bits, vf a, vf b)
{
    return _mm512_mask_mov_epi32(bits, _mm512_cmp_ps_mask(a, b, _CMP_UNORD_Q), _mm512_set1_epi32(-1));
}

LW_INLINE vi by_sign(vi sign, vi yes, vi no, size_t size)
{
    return size == 2 ? _mm512_mask_blend_epi16(_mm512_movepi16_mask(sign), no, yes)
                     : _mm512_mask_blend_epi32(_mm512_movepi32_mask(sign), no, yes);
}

LW_INLINE vi even_and_odd(vi even, vi odd)
{
    return _mm512_mask_blend_epi32(0xAAAA, even, odd);
}
