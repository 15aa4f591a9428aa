/* The horizontal pass over small pixels: of float32, and of linear and cubic resizes of uint8. */
#include "kernels/avx2/handovers.h"
#include "kernels/avx512/resize/windows.h"
#include "kernels/shared/x86/resize/byte_weights.h"

/* Takes the outputs that fill vectors, and leaves the rest of the rows to AVX2. */
LW_INLINE void split(lw_filter_tables w, row_pair io, size_t rows, size_t n, size_t taps, bool is_full)
{
    const size_t windows = n / (WINDOWS * w.group) * WINDOWS, done = windows * w.group;
    byte_weights(w, io, rows, done, taps, is_full, LW_U8, true);
    if (done == n)
        return;
    w.offsets += windows;
    w.picks += 16 * windows;
    w.weights = (const char *)w.weights + (16 * taps * windows);
    char *const dst[] = {io.dst[0] + (done * sizeof(int16_t)), io.dst[1] + (done * sizeof(int16_t))};
    const char *const src[] = {io.src[0], io.src[1]};
    lw_filter_split_u8_avx2(&(lw_filter){dst, src, rows, n - done, w, io.ahead});
}

static void lw_filter_split_u8_avx512(const lw_filter *f)
{
    const bool is_full = f->windows.group == 8;
    if (is_full && f->windows.taps == 2)
        BY_PAIRS(split, 2, true);
    else if (is_full && f->windows.taps == 4)
        BY_PAIRS(split, 4, true);
    else if (f->windows.taps == 4)
        BY_PAIRS(split, 4, false);
    else
        lw_filter_split_u8_avx2(f);
}

/* A weight of 0 leaves out even a NaN. */
LW_INLINE void permute(lw_filter_tables w, row_pair io, size_t rows, size_t n, size_t fixed_taps)
{
    const size_t taps = fixed_taps == ANY_TAPS ? w.taps : fixed_taps;
    const float *weights = w.weights;
    for (size_t i = 0; i < n; i += w.group, w.offsets++, w.picks += 16) {
        const __m512i picks = _mm512_cvtepu8_epi32(_mm_loadu_si128((const void *)w.picks));
        const ptrdiff_t offset = *w.offsets;
        __m512 sums[] = {_mm512_setzero_ps(), _mm512_setzero_ps()};
        EACH_ROW prefetch_line((const float *)io.src[r] + offset, io.ahead);
        for (size_t k = 0; k < taps; k++, weights += 16) {
            const __m512 weight = _mm512_loadu_ps(weights);
            const __mmask16 counts = _mm512_test_epi32_mask(_mm512_castps_si512(weight), _mm512_castps_si512(weight));
            EACH_ROW
            {
                const __m512 window = _mm512_loadu_ps((const float *)io.src[r] + offset + (k * w.tap_step));
                sums[r] = _mm512_mask3_fmadd_ps(weight, _mm512_permutexvar_ps(picks, window), sums[r], counts);
            }
        }
        EACH_ROW _mm512_storeu_ps((float *)io.dst[r] + i, sums[r]);
    }
}

static void lw_filter_permute_16_avx512(const lw_filter *f)
{
    assert(f->windows.taps <= LW_SUM_BLOCK);
    if (f->windows.taps == 2)
        BY_PAIRS(permute, 2);
    else
        BY_PAIRS(permute, ANY_TAPS);
}

void lw_install_resize_filter_avx512(lw_kernels *kernels)
{
    kernels->resize.filter[LW_FILTER_PERMUTE_16] = lw_filter_permute_16_avx512;
    kernels->resize.filter[LW_FILTER_SPLIT_U8] = lw_filter_split_u8_avx512;
}
