/* Scans. A strip is up to four vectors, which hides the latency of an addition and shares each position's tests. */
#include "kernels/avx2/vector.h"

typedef struct {
    int accumulator, type;
    size_t vectors, vl; /* vl is the lanes of each vector */
} strip;

typedef struct {
    vf v[4];
} lanes;

#define EACH_VECTOR LW_EACH(j, f.vectors)

LW_INLINE int shift_of(int accumulator)
{
    return lw_type_shift(lw_accumulator_type(accumulator));
}

LW_INLINE lanes identity(strip f)
{
    const int64_t bits = (int64_t)lw_accumulator_identity(f.accumulator);
    const vf x = (vf)(shift_of(f.accumulator) == 3 ? _mm256_set1_epi64x(bits) : _mm256_set1_epi32((int32_t)bits));
    return (lanes){{x, x, x, x}};
}

/* Up to 16 bytes. */
LW_INLINE __m128i load_narrow(const char *p, size_t bytes)
{
    if (!__builtin_constant_p(bytes))
        return _mm256_castsi256_si128(lw_load_partial_avx2(p, bytes));
    int32_t four;
    memcpy(&four, p, sizeof four);
    return bytes == 16 ? load_16(p) : bytes == 8 ? _mm_loadu_si64(p) : _mm_cvtsi32_si128(four);
}

LW_INLINE vf widen(int to, int from, __m128i x)
{
    const bool is_wide = lw_type_shift(to) == 3;
    if (from == LW_BOOL)
        x = _mm_min_epu8(x, _mm_set1_epi8(1));
    switch (from) {
    case LW_F32: return (vf)_mm256_cvtps_pd((__m128)x);
    case LW_F16: return is_wide ? (vf)_mm256_cvtps_pd(_mm_cvtph_ps(x)) : _mm256_cvtph_ps(x);
    case LW_BF16:
        return is_wide ? (vf)_mm256_cvtps_pd((__m128)_mm_unpacklo_epi16(_mm_setzero_si128(), x))
                       : (vf)_mm256_slli_epi32(_mm256_cvtepu16_epi32(x), 16);
    case LW_I8: return (vf)(is_wide ? _mm256_cvtepi8_epi64(x) : _mm256_cvtepi8_epi32(x));
    case LW_BOOL:
    case LW_U8: return (vf)(is_wide ? _mm256_cvtepu8_epi64(x) : _mm256_cvtepu8_epi32(x));
    case LW_I16: return (vf)(is_wide ? _mm256_cvtepi16_epi64(x) : _mm256_cvtepi16_epi32(x));
    case LW_U16: return (vf)(is_wide ? _mm256_cvtepu16_epi64(x) : _mm256_cvtepu16_epi32(x));
    default: return (vf)_mm256_cvtepi32_epi64(x);
    }
}

LW_INLINE lanes load(strip f, int type, const char *p)
{
    const int own = lw_accumulator_type(f.accumulator);
    const size_t bytes = f.vl << lw_type_shift(type);
    lanes x = {0};
    EACH_VECTOR
    {
        if (type != own)
            x.v[j] = widen(own, type, load_narrow(p + (j * bytes), bytes));
        else
            x.v[j] = bytes == 32 ? _mm256_loadu_ps((const float *)(p + (j * bytes))) : (vf)load_bytes(p, bytes);
    }
    return x;
}

/* A strip reads more rows at once than the prefetchers follow. */
LW_INLINE void anticipate(strip f, const char *p, ptrdiff_t ahead)
{
    const size_t bytes = f.vectors > 2 ? f.vectors * f.vl << lw_type_shift(f.type) : 0;
    for (size_t i = 0; i < bytes; i += 64)
        prefetch_line(p + i, ahead);
}

LW_INLINE void store(strip f, char *p, lanes x)
{
    EACH_VECTOR store_bytes(p, j * f.vl, shift_of(f.accumulator), (__m256i)x.v[j], f.vl);
}

LW_INLINE lanes combine(strip f, lanes x, lanes b)
{
    EACH_VECTOR switch (f.accumulator)
    {
    case LW_SCAN_SUM_F32: x.v[j] = _mm256_add_ps(x.v[j], b.v[j]); break;
    case LW_SCAN_SUM_F64: x.v[j] = (vf)_mm256_add_pd((__m256d)x.v[j], (__m256d)b.v[j]); break;
    case LW_SCAN_SUM_I32: x.v[j] = (vf)_mm256_add_epi32((__m256i)x.v[j], (__m256i)b.v[j]); break;
    case LW_SCAN_SUM_I64: x.v[j] = (vf)_mm256_add_epi64((__m256i)x.v[j], (__m256i)b.v[j]); break;
    case LW_SCAN_MAX_F32: x.v[j] = max_or_nan(x.v[j], b.v[j]); break;
    default: x.v[j] = (vf)_mm256_max_epi32((__m256i)x.v[j], (__m256i)b.v[j]);
    }
    return x;
}

LW_INLINE lanes subtract(strip f, lanes x, lanes b)
{
    EACH_VECTOR x.v[j] = (vf)(f.accumulator == LW_SCAN_SUM_I32 ? _mm256_sub_epi32((__m256i)x.v[j], (__m256i)b.v[j])
                                                               : _mm256_sub_epi64((__m256i)x.v[j], (__m256i)b.v[j]));
    return x;
}

#define SLOT(name) lw_##name##_avx2
#include "kernels/shared/pool/scans.h"

/* Scans strips of whole vectors from element i on, and returns where it stopped. A scan that does not resume reads
 * nothing that it has not written, so its tail can be one more whole vector, moved back. */
LW_INLINE size_t scan_whole(const lw_scan *s, ring totals, cursor at, size_t i, strip f, size_t stride)
{
    const size_t width = f.vectors * f.vl;
    const bool takes_tail = f.vectors == 1 && !s->resumes && s->n >= width;
    for (; takes_tail ? i < s->n : i + width <= s->n; i += width)
        scan_strip(s, f, totals, advanced(at, lw_min(i, s->n - width), f.accumulator, f.type), stride);
    return i;
}

LW_INLINE void scan_run(const lw_scan *s, ring totals, cursor at, int accumulator, int type)
{
    const size_t vl = 32 >> shift_of(accumulator);
    size_t i = 0;
    if (s->stride == 1 && accumulator == LW_SCAN_SUM_F32) { /* the latency of these additions matters most */
        i = scan_whole(s, totals, at, i, (strip){accumulator, type, 4, vl}, 1);
        i = scan_whole(s, totals, at, i, (strip){accumulator, type, 3, vl}, 1);
        i = scan_whole(s, totals, at, i, (strip){accumulator, type, 2, vl}, 1);
        i = scan_whole(s, totals, at, i, (strip){accumulator, type, 1, vl}, 1);
    } else if (s->stride == 1 && lw_is_running_sum(accumulator)) {
        i = scan_whole(s, totals, at, i, (strip){accumulator, type, 4, vl}, 1);
        i = scan_whole(s, totals, at, i, (strip){accumulator, type, 1, vl}, 1);
    } else {
        i = scan_whole(s, totals, at, i, (strip){accumulator, type, 4, vl}, s->stride);
        i = scan_whole(s, totals, at, i, (strip){accumulator, type, 1, vl}, s->stride);
    }
    if (i < s->n)
        scan_strip(s, (strip){accumulator, type, 1, s->n - i}, totals, advanced(at, i, accumulator, type), s->stride);
}

ALL_SCANS(DEFINE_SCAN)

void lw_install_pool_scans_avx2(lw_kernels *kernels)
{
    ALL_SCANS(INSTALL_SCAN)
}
