/* Horizontal passes over small pixels, on shuffles of loaded windows. Their tables are as large as their data, so most
 * take two rows at a time. */
#include "kernels/avx2/handovers.h"
#include "kernels/avx2/resize/windows.h"
#include "kernels/shared/x86/resize/byte_weights.h"

/* sum + weights * x, where a weight of 0 leaves out even a NaN. */
LW_INLINE __m256 add_weighted(__m256 sum, __m256 weights, __m256 x)
{
    const __m256i is_zero = _mm256_cmpeq_epi32(_mm256_castps_si256(weights), _mm256_setzero_si256());
    return _mm256_fmadd_ps(weights, _mm256_andnot_ps(_mm256_castsi256_ps(is_zero), x), sum);
}

/* One window of eight floats, permuted; or one of four in each half, whose sums are permuted instead. */
LW_INLINE __m256 load_window(const char *src, const int32_t *offsets, size_t skip, __m256i picks, bool in_halves)
{
    const float *p = (const float *)src + skip;
    return in_halves ? _mm256_castsi256_ps(load_halves(p + offsets[0], p + offsets[1]))
                     : _mm256_permutevar8x32_ps(_mm256_loadu_ps(p + offsets[0]), picks);
}

LW_INLINE void filter_floats(lw_filter_tables w, row_pair io, size_t rows, size_t n, size_t fixed_taps, bool in_halves)
{
    const size_t taps = fixed_taps == ANY_TAPS ? w.taps : fixed_taps;
    const size_t windows = in_halves ? 2 : 1;
    const float *weights = w.weights;
    for (size_t i = 0; i < n; i += windows * w.group, w.offsets += windows, w.picks += 8, weights += 8 * taps) {
        const __m256i picks = _mm256_cvtepu8_epi32(load_8(w.picks));
        const int32_t offsets[] = {w.offsets[0], w.offsets[windows - 1]};
        EACH_ROW prefetch_line((const float *)io.src[r] + offsets[0], io.ahead);
        __m256 total[2] = {0};
        for (size_t k = 0; k < taps;) {
            __m256 sum[] = {_mm256_setzero_ps(), _mm256_setzero_ps()};
            const bool is_first = k == 0;
            for (const size_t end = lw_min(taps, k + LW_SUM_BLOCK); k < end; k++) {
                const __m256 weight = _mm256_loadu_ps(weights + (8 * k));
                EACH_ROW sum[r] =
                    add_weighted(sum[r], weight, load_window(io.src[r], offsets, k * w.tap_step, picks, in_halves));
            }
            EACH_ROW total[r] = is_first ? sum[r] : _mm256_add_ps(total[r], sum[r]);
        }
        EACH_ROW
        {
            float *out = (float *)io.dst[r] + i;
            if (in_halves)
                store_halves(out, out + w.group, _mm256_castps_si256(_mm256_permutevar_ps(total[r], picks)));
            else
                _mm256_storeu_ps(out, total[r]);
        }
    }
}

static void lw_filter_permute_8_avx2(const lw_filter *f)
{
    if (f->windows.taps == 2)
        BY_PAIRS(filter_floats, 2, false);
    else if (f->windows.taps == 4)
        BY_PAIRS(filter_floats, 4, false);
    else
        BY_PAIRS(filter_floats, ANY_TAPS, false);
}

static void lw_filter_permute_4_avx2(const lw_filter *f)
{
    if (f->windows.taps == 2)
        BY_PAIRS(filter_floats, 2, true);
    else
        BY_PAIRS(filter_floats, ANY_TAPS, true);
}

/* Four dot products at a time share one reduction. */
static void lw_filter_dots_avx2(const lw_filter *f)
{
    const lw_filter_tables w = f->windows;
    for (size_t r = 0; r < f->rows; r++) {
        const float *src = (const float *)f->src[r];
        for (size_t i = 0; i < f->n; i += 4) {
            const float *weights = (const float *)w.weights + (i * w.taps);
            __m256 total = _mm256_setzero_ps();
            for (size_t k = 0; k < w.taps;) {
                __m256 sum[4] = {0};
                for (const size_t end = lw_min(w.taps, k + (8 * (size_t)LW_SUM_BLOCK)); k < end; k += 8) {
                    LW_UNROLL for (size_t j = 0; j < 4; j++) sum[j] =
                        add_weighted(sum[j], _mm256_loadu_ps(weights + (j * w.taps) + k),
                                     _mm256_loadu_ps(src + w.offsets[i + j] + k));
                }
                total = _mm256_add_ps(total,
                                      _mm256_hadd_ps(_mm256_hadd_ps(sum[0], sum[1]), _mm256_hadd_ps(sum[2], sum[3])));
            }
            _mm_storeu_ps((float *)f->dst[r] + i,
                          _mm_add_ps(_mm256_castps256_ps128(total), _mm256_extractf128_ps(total, 1)));
        }
    }
}

/* int8 is widened into the high byte, which keeps its sign. */
LW_INLINE void shuffle(lw_filter_tables w, row_pair io, size_t rows, size_t n, size_t fixed_taps, int type,
                       bool is_full)
{
    const size_t taps = fixed_taps == ANY_TAPS ? w.taps : fixed_taps;
    const size_t group = is_full ? 4 : w.group;
    const int shift = LW_WEIGHT_BITS - LW_ROW_BITS + (type == LW_I8 ? 8 : 0);
    const int16_t *weights = w.weights;
    for (size_t i = 0; i < n; i += 4 * group, w.offsets += 4, w.picks += 64, weights += 16 * taps) {
        __m256i sum[2][2] = {0};
        LW_UNROLL for (size_t half = 0; half < 2; half++)
        {
            __m256i picks = load_32(w.picks + (32 * half));
            HOLD(picks);
            const ptrdiff_t low = w.offsets[2 * half];
            const ptrdiff_t high = w.offsets[(2 * half) + 1];
            for (size_t k = 0; k < taps; k += 2) {
                __m256i pair = load_32(weights + (16 * (k + half)));
                HOLD(pair);
                EACH_ROW
                {
                    const char *p = io.src[r] + (k * w.tap_step);
                    const __m256i wide = _mm256_shuffle_epi8(load_halves(p + low, p + high), picks);
                    sum[r][half] = _mm256_add_epi32(sum[r][half], _mm256_madd_epi16(wide, pair));
                }
            }
        }
        EACH_ROW
        {
            int16_t *out = (int16_t *)io.dst[r] + i;
            const __m256i x =
                _mm256_packs_epi32(_mm256_srai_epi32(sum[r][0], shift), _mm256_srai_epi32(sum[r][1], shift));
            if (is_full) {
                store_32(out, _mm256_permute4x64_epi64(x, 0xD8));
                continue;
            }
            const __m128i even = _mm256_castsi256_si128(x);
            const __m128i odd = _mm256_extracti128_si256(x, 1);
            store_8(out, even);
            store_8(out + group, odd);
            store_8(out + (2 * group), _mm_unpackhi_epi64(even, even));
            store_8(out + (3 * group), _mm_unpackhi_epi64(odd, odd));
        }
    }
}

LW_INLINE void filter_shuffle(const lw_filter *f, int type)
{
    const bool is_full = f->windows.group == 4;
    if (is_full && f->windows.taps == 2)
        BY_PAIRS(shuffle, 2, type, true);
    else if (is_full && f->windows.taps == 4)
        BY_PAIRS(shuffle, 4, type, true);
    else if (is_full)
        BY_PAIRS(shuffle, ANY_TAPS, type, true);
    else if (f->windows.taps == 2)
        BY_PAIRS(shuffle, 2, type, false);
    else
        BY_PAIRS(shuffle, ANY_TAPS, type, false);
}

LW_KERNEL(lw_filter_shuffle_i8_avx2, lw_filter, filter_shuffle(arguments, LW_I8))
LW_KERNEL(lw_filter_shuffle_u8_avx2, lw_filter, filter_shuffle(arguments, LW_U8))

LW_INLINE void filter_coarse(const lw_filter *f, int type)
{
    if (f->windows.group == 8)
        BY_PAIRS(byte_weights, 2, true, type, false);
    else
        BY_PAIRS(byte_weights, 2, false, type, false);
}

LW_KERNEL(lw_filter_coarse_i8_avx2, lw_filter, filter_coarse(arguments, LW_I8))
LW_KERNEL(lw_filter_coarse_u8_avx2, lw_filter, filter_coarse(arguments, LW_U8))

void lw_filter_split_u8_avx2(const lw_filter *f)
{
    const bool is_full = f->windows.group == 8;
    if (is_full && f->windows.taps == 2)
        BY_PAIRS(byte_weights, 2, true, LW_U8, true);
    else if (is_full && f->windows.taps == 4)
        BY_PAIRS(byte_weights, 4, true, LW_U8, true);
    else if (f->windows.taps == 2)
        BY_PAIRS(byte_weights, 2, false, LW_U8, true);
    else if (f->windows.taps == 4)
        BY_PAIRS(byte_weights, 4, false, LW_U8, true);
    else
        BY_PAIRS(byte_weights, ANY_TAPS, false, LW_U8, true);
}

/* Copies to the same place in one row or two. */
LW_INLINE void copy_bytes(row_pair io, size_t rows, size_t place, const char *src, size_t bytes)
{
#define COPY_VECTOR(at)                                                                                                \
    do {                                                                                                               \
        const __m256i x = load_32(src + (at));                                                                         \
        EACH_ROW store_32(io.dst[r] + place + (at), x);                                                                \
    } while (0)
    if (bytes < 32) {
        EACH_ROW copy_short(io.dst[r] + place, src, bytes);
        return;
    }
    size_t at = 0;
    for (; at + 128 < bytes; at += 128)
        LW_UNROLL for (size_t j = 0; j < 128; j += 32) COPY_VECTOR(at + j);
    for (; at + 32 < bytes; at += 32)
        COPY_VECTOR(at);
    COPY_VECTOR(bytes - 32);
}

LW_INLINE void pick_pixels(lw_filter_tables w, row_pair io, size_t rows, size_t n)
{
    for (size_t i = 0; i < n; i++)
        copy_bytes(io, rows, i * w.group, io.src[0] + w.offsets[i], w.group);
}

/* A repeated row of small pixels is a copy of the last one. Large pixels go to both rows while they are at hand. */
static void lw_pick_pixels_avx2(const lw_filter *arguments)
{
    const lw_filter f = *arguments;
    const bool is_small = f.windows.group < 128;
    for (size_t r = 0; r < f.rows; r++) {
        if (is_small && r && f.src[r] == f.src[r - 1])
            copy_bytes(pair_at(&f, r, 1), 1, 0, f.dst[r - 1], f.n * f.windows.group);
        else if (!is_small && r + 1 < f.rows && f.src[r] == f.src[r + 1])
            pick_pixels(f.windows, pair_at(&f, r++, 2), 2, f.n);
        else
            pick_pixels(f.windows, pair_at(&f, r, 1), 1, f.n);
    }
}

/* Writes the same picks to one row or two. */
LW_INLINE void pick_shuffle(lw_filter_tables w, row_pair io, size_t rows, size_t n)
{
    const char *src = io.src[0];
    size_t at = 0;
    for (; w.group == 16 && at + 32 <= n; at += 32, w.offsets += 2, w.picks += 32) {
        const __m256i bytes =
            _mm256_shuffle_epi8(load_halves(src + w.offsets[0], src + w.offsets[1]), load_32(w.picks));
        EACH_ROW store_32(io.dst[r] + at, bytes);
    }
    for (; at + 16 <= n; at += w.group, w.offsets++, w.picks += 16) {
        const __m128i bytes = _mm_shuffle_epi8(load_16(src + w.offsets[0]), load_16(w.picks));
        EACH_ROW store_16(io.dst[r] + at, bytes);
    }
    for (; at < n; at += w.group, w.offsets++, w.picks += 16) {
        const __m128i bytes = _mm_shuffle_epi8(load_16(src + w.offsets[0]), load_16(w.picks));
        EACH_ROW copy_short(io.dst[r] + at, &bytes, lw_min(n - at, w.group));
    }
}

static void lw_pick_shuffle_avx2(const lw_filter *arguments)
{
    const lw_filter f = *arguments;
    for (size_t r = 0; r < f.rows; r++) {
        if (r + 1 < f.rows && f.src[r] == f.src[r + 1])
            pick_shuffle(f.windows, pair_at(&f, r++, 2), 2, f.n);
        else
            pick_shuffle(f.windows, pair_at(&f, r, 1), 1, f.n);
    }
}

void lw_install_resize_filter_avx2(lw_kernels *kernels)
{
    kernels->resize.filter[LW_FILTER_DOTS] = lw_filter_dots_avx2;
    kernels->resize.filter[LW_FILTER_PERMUTE_8] = lw_filter_permute_8_avx2;
    kernels->resize.filter[LW_FILTER_PERMUTE_4] = lw_filter_permute_4_avx2;
    kernels->resize.filter[LW_FILTER_SHUFFLE_I8] = lw_filter_shuffle_i8_avx2;
    kernels->resize.filter[LW_FILTER_SHUFFLE_U8] = lw_filter_shuffle_u8_avx2;
    kernels->resize.filter[LW_FILTER_COARSE_I8] = lw_filter_coarse_i8_avx2;
    kernels->resize.filter[LW_FILTER_COARSE_U8] = lw_filter_coarse_u8_avx2;
    kernels->resize.filter[LW_FILTER_SPLIT_U8] = lw_filter_split_u8_avx2;
    kernels->resize.filter[LW_PICK_PIXELS] = lw_pick_pixels_avx2;
    kernels->resize.filter[LW_PICK_SHUFFLE] = lw_pick_shuffle_avx2;
}
