/* Shrinks bytes with long windows, on the high halves of 16-bit products. Rows are summed without widening them. The
 * horizontal pass then transposes sixteen rows, so that each tap is one whole vector, whatever the pixel. */
#include "kernels/avx2/bytes.h"

enum { BLOCK = LW_EVEN_ODD_BLOCK, ROWS = LW_TRANSPOSED_ROWS };

LW_INLINE void store_even_odd(int16_t *dst, vi even, vi odd, size_t n)
{
    (void)n;
    store_32(dst, even);
    store_32(dst + (BLOCK / 2), odd);
}

#include "kernels/shared/x86/resize/even_odd.h"

LW_KERNEL(lw_blend_even_odd_u8_avx2, lw_blend, blend_even_odd(arguments))

/* Transposes the square of 16-bit lanes in each half of eight vectors. */
LW_INLINE void transpose(__m256i *x)
{
    LW_UNROLL for (size_t round = 0; round < 3; round++)
    {
        __m256i zipped[8];
        LW_UNROLL for (size_t i = 0; i < 8; i++) zipped[i] =
            i % 2 ? _mm256_unpackhi_epi16(x[i / 2], x[4 + (i / 2)]) : _mm256_unpacklo_epi16(x[i / 2], x[4 + (i / 2)]);
        LW_UNROLL for (size_t i = 0; i < 8; i++) x[i] = zipped[i];
    }
}

/* Gives each element of an even/odd block a vector, with one lane for each row. */
LW_INLINE void transpose_block(const char *const *rows, size_t first, __m256i *columns)
{
    LW_UNROLL for (size_t part = 0; part < 4; part++)
    {
        const size_t at = (2 * first) + (16 * part);
        __m256i x[8];
        LW_UNROLL for (size_t r = 0; r < 8; r++) x[r] = load_halves(rows[r] + at, rows[r + 8] + at);
        transpose(x);
        LW_UNROLL for (size_t i = 0; i < 8; i++) columns[(part % 2 * 16) + (2 * i) + (part / 2)] = x[i];
    }
}

/* `count` elements of one pixel, which share their weights. */
LW_INLINE void weigh(const lw_filter_tables *w, const __m256i *window, const int32_t *weights, const uint8_t *picks,
                     size_t count, __m256i *sums)
{
    __m256i x[4];
    const __m256i *columns[4];
    LW_UNROLL for (size_t c = 0; c < count; c++)
    {
        x[c] = _mm256_set1_epi16(1); /* rounds the bit that `transpose_back` drops */
        columns[c] = window + picks[c];
    }
    for (size_t k = 0, at = 0; k < w->taps; k += 2, at += 2 * w->tap_step) {
        const __m256i first = _mm256_set1_epi32(weights[k]);
        const __m256i second = _mm256_set1_epi32(weights[k + 1]);
        LW_UNROLL for (size_t c = 0; c < count; c++) x[c] =
            _mm256_add_epi16(x[c], _mm256_add_epi16(_mm256_mulhrs_epi16(columns[c][at], first),
                                                    _mm256_mulhrs_epi16(columns[c][at + w->tap_step], second)));
    }
    LW_UNROLL for (size_t c = 0; c < count; c++) sums[c] = x[c];
}

LW_INLINE void transpose_back(const __m256i *sums, char *const *rows, size_t at)
{
    __m256i x[8];
    LW_UNROLL for (size_t i = 0; i < 8; i++) x[i] = _mm256_add_epi16(
        _mm256_srai_epi16(sums[i], LW_EVEN_ODD_BITS - LW_ROW_BITS), _mm256_set1_epi16(128 << LW_ROW_BITS));
    transpose(x);
    LW_UNROLL for (size_t r = 0; r < 8; r++) store_halves(rows[r] + (2 * at), rows[r + 8] + (2 * at), x[r]);
}

LW_INLINE void filter_transposed(const lw_filter_tables *tables, const char *const *src, char *const *dst, size_t n,
                                 size_t channels)
{
    const lw_filter_tables w = *tables;
    __m256i columns[LW_TRANSPOSED_SPAN];
    __m256i sums[8 * 4];
    const size_t reach = ((w.taps - 1) * w.tap_step) + lw_max(w.picks[0], w.picks[channels - 1]) + 1;
    size_t first = 0; /* `columns` holds the elements from this one up to `end` */
    size_t end = 0;
    for (size_t pixel = 0, pixels = n / channels; pixel < pixels; pixel += 8) {
        const size_t count = lw_min(pixels - pixel, 8);
        const size_t low = (size_t)lw_min(w.offsets[pixel], w.offsets[pixel + count - 1]);
        const size_t high = (size_t)lw_max(w.offsets[pixel], w.offsets[pixel + count - 1]) + reach;
        if (low < first || high + BLOCK > first + LW_TRANSPOSED_SPAN)
            first = end = low - (low % BLOCK);
        assert(high + BLOCK <= first + LW_TRANSPOSED_SPAN);
        for (; end < high; end += BLOCK)
            transpose_block(src, end, columns + (end - first));
        for (size_t i = 0; i < 8; i++) {
            const size_t at = pixel + lw_min(i, count - 1);
            weigh(&w, columns + (w.offsets[at] - first), (const int32_t *)w.weights + (at * w.taps), w.picks, channels,
                  sums + (i * channels));
        }
        for (size_t i = 0; i < count * channels; i += 8)
            transpose_back(sums + i, dst, (pixel * channels) + i);
    }
}

static void lw_filter_transposed_avx2(const lw_filter *f)
{
    for (size_t top = 0; top < f->rows; top += ROWS) {
        const char *src[ROWS];
        char *dst[ROWS];
        for (size_t r = 0; r < ROWS; r++) {
            src[r] = f->src[lw_min(top + r, f->rows - 1)];
            dst[r] = f->dst[lw_min(top + r, f->rows - 1)];
        }
        switch (f->windows.group) {
        case 1: filter_transposed(&f->windows, src, dst, f->n, 1); break;
        case 2: filter_transposed(&f->windows, src, dst, f->n, 2); break;
        case 3: filter_transposed(&f->windows, src, dst, f->n, 3); break;
        default: filter_transposed(&f->windows, src, dst, f->n, 4);
        }
    }
}

void lw_install_resize_transposed_avx2(lw_kernels *kernels)
{
    kernels->resize.blend[LW_BLEND_EVEN_ODD_U8] = lw_blend_even_odd_u8_avx2;
    kernels->resize.filter[LW_FILTER_TRANSPOSED] = lw_filter_transposed_avx2;
}
