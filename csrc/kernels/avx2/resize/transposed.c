/* Shrinks bytes with long windows, on the high halves of 16-bit products. Rows are summed without widening them. The
 * horizontal pass then transposes sixteen rows, so that each tap is one whole vector, whatever the pixel. */
#include "kernels/avx2/bytes.h"

enum { BLOCK = LW_EVEN_ODD_BLOCK, ROWS = LW_TRANSPOSED_ROWS, MIDDLE = 128 << LW_EVEN_ODD_BITS };

typedef struct {
    size_t count;
    ptrdiff_t ahead; /* to the rows of the next output */
    const char *rows[LW_SUM_BLOCK];
    uint32_t weights[LW_SUM_BLOCK]; /* the magnitude, twice */
} tap_list;

/* A 16-bit lane is 256 times its odd byte plus its even one. Taking away the even bytes' sum leaves the odd ones'. */
LW_INLINE void add_taps(const tap_list *taps, bool subtracts, size_t at, size_t blocks, size_t n, __m256i (*sums)[2])
{
    for (size_t k = 0; k < taps->count; k++) {
        const char *row = taps->rows[k] + at;
        const __m256i weight = _mm256_set1_epi32((int)taps->weights[k]);
        LW_UNROLL for (size_t j = 1; j < blocks; j += 2) prefetch_line(row + (j * BLOCK), taps->ahead);
        LW_UNROLL for (size_t j = 0; j < blocks; j++)
        {
            __m256i both = n < BLOCK ? lw_load_partial_avx2(row, n) : load_32(row + (j * BLOCK));
            HOLD(both);
            const __m256i terms[] = {_mm256_mulhi_epu16(_mm256_slli_epi16(both, 8), weight),
                                     _mm256_mulhi_epu16(both, weight)};
            LW_UNROLL for (size_t i = 0; i < 2; i++) sums[j][i] =
                subtracts ? _mm256_sub_epi16(sums[j][i], terms[i]) : _mm256_add_epi16(sums[j][i], terms[i]);
        }
    }
}

LW_INLINE void sum_blocks(const tap_list *taps, size_t at, size_t blocks, size_t n, int16_t *dst)
{
    const int16_t start = (int16_t)((((int)taps[0].count - (int)taps[1].count) / 2) - MIDDLE);
    __m256i sums[4][2];
    LW_UNROLL for (size_t j = 0; j < blocks; j++)
    {
        sums[j][0] = _mm256_set1_epi16(start);
        sums[j][1] = _mm256_set1_epi16((int16_t)(start - (MIDDLE >> 8)));
    }
    add_taps(taps, false, at, blocks, n, sums);
    add_taps(taps + 1, true, at, blocks, n, sums);
    LW_UNROLL for (size_t j = 0; j < blocks; j++)
    {
        store_32(dst + at + (j * BLOCK), sums[j][0]);
        store_32(dst + at + (j * BLOCK) + 16, _mm256_sub_epi16(sums[j][1], _mm256_srai_epi16(sums[j][0], 8)));
    }
}

static void lw_blend_even_odd_u8_avx2(const lw_blend *arguments)
{
    const lw_blend b = *arguments;
    for (size_t j = 0; j < b.outputs; j++) {
        tap_list taps[2]; /* to add, and to subtract */
        taps[0].count = taps[1].count = 0;
        taps[0].ahead = taps[1].ahead = (b.taps.starts[j + 1] - b.taps.starts[j] + 1) / 2 * b.src_pitch; /* if linear */
        assert(b.taps.starts[j + 1] - b.taps.starts[j] <= LW_SUM_BLOCK);
        for (int32_t k = b.taps.starts[j]; k < b.taps.starts[j + 1]; k++) {
            const int weight = ((const int16_t *)b.taps.weights)[k];
            tap_list *list = taps + (weight < 0);
            list->rows[list->count] = b.src + (b.taps.indices[k] * b.src_pitch);
            list->weights[list->count++] = (uint32_t)__builtin_abs(weight) * 0x10001;
        }
        int16_t *dst = (int16_t *)(b.dst + ((ptrdiff_t)j * b.dst_pitch));
        size_t at = 0;
        for (; at + (4 * (size_t)BLOCK) <= b.n; at += 4 * (size_t)BLOCK)
            sum_blocks(taps, at, 4, BLOCK, dst);
        for (; at + BLOCK <= b.n; at += BLOCK)
            sum_blocks(taps, at, 1, BLOCK, dst);
        if (at < b.n)
            sum_blocks(taps, at, 1, b.n - at, dst);
    }
}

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
