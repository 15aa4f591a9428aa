/* Transposes of 32-bit elements in squares of sixteen, which read and write whole cache lines. */
#include "kernels/avx2/handovers.h"
#include "kernels/avx512/elements.h"

/* Loads bring the halves of lines together, which leaves three rounds of shuffles. */
LW_INLINE void transpose_square(char *dst, ptrdiff_t dst_row, const char *src, ptrdiff_t src_column)
{
    const vi low = _mm512_setr_epi32(0, 1, 2, 3, 16, 17, 18, 19, 8, 9, 10, 11, 24, 25, 26, 27);
    const vi high = _mm512_setr_epi32(4, 5, 6, 7, 20, 21, 22, 23, 12, 13, 14, 15, 28, 29, 30, 31);
    LW_EACH(half, 2)
    {
        vi x[8];
        LW_EACH(i, 8)
        {
            const char *p = src + ((ptrdiff_t)i * src_column) + (32 * half);
            x[i] = _mm512_mask_broadcast_i32x8(_mm512_castsi256_si512(_mm256_loadu_si256((const void *)p)), 0xFF00,
                                               _mm256_loadu_si256((const void *)(p + (8 * src_column))));
        }
        vi pairs[8];
        LW_EACH(i, 8) pairs[i] = i % 2 ? _mm512_unpackhi_epi32(x[i - 1], x[i]) : _mm512_unpacklo_epi32(x[i], x[i + 1]);
        LW_EACH(i, 8)
        {
            const vi *p = pairs + (i / 4 * 4) + (i / 2 % 2);
            x[i] = i % 2 ? _mm512_unpackhi_epi64(p[0], p[2]) : _mm512_unpacklo_epi64(p[0], p[2]);
        }
        LW_EACH(i, 8)
        {
            char *row = dst + ((ptrdiff_t)((8 * half) + i) * dst_row);
            store_whole(row, _mm512_permutex2var_epi32(x[i % 4], i < 4 ? low : high, x[4 + (i % 4)]));
        }
    }
}

/* The elements to the next cache line, if all of a side's lines start alike and are long enough for that to pay. */
LW_INLINE size_t first_step(const char *start, ptrdiff_t pitch, size_t count)
{
    const size_t skew = pitch % 64 == 0 && count >= 8 * (size_t)LANES ? -(uintptr_t)start % 64 / 4 : 0;
    return skew ? skew : LANES;
}

/* One of the two directions in which squares follow each other. */
typedef struct {
    size_t count, first_step;
    ptrdiff_t dst_stride, src_stride;
} direction;

static void transpose_squares(const lw_block *block, bool goes_across)
{
    const lw_block b = *block;
    const direction down = {b.rows, first_step(b.src, b.src_column, b.rows), b.dst_row, 4};
    const direction across = {b.columns, first_step(b.dst, b.dst_row, b.columns), 4, b.src_column};
    const direction outer = goes_across ? down : across, inner = goes_across ? across : down;
    for (size_t i = 0; i < outer.count; i += i ? LANES : outer.first_step) {
        const ptrdiff_t strip = (ptrdiff_t)lw_min(i, outer.count - LANES);
        for (size_t j = 0; j < inner.count; j += j ? LANES : inner.first_step) {
            const ptrdiff_t at = (ptrdiff_t)lw_min(j, inner.count - LANES);
            transpose_square(b.dst + (strip * outer.dst_stride) + (at * inner.dst_stride), b.dst_row,
                             b.src + (strip * outer.src_stride) + (at * inner.src_stride), b.src_column);
        }
    }
}

/* Writing the result in order matters most where its rows are near each other, or share few cache sets. */
LW_INLINE void transpose(const lw_block *b, bool goes_across)
{
    if (b->rows < LANES || b->columns < LANES)
        lw_transpose_32_avx2(b);
    else
        transpose_squares(b, goes_across || b->dst_row <= b->src_column || b->dst_row % 1024 == 0);
}

LW_KERNEL(lw_transpose_32_avx512, lw_block, transpose(arguments, false))
LW_KERNEL(lw_transpose_across_32_avx512, lw_block, transpose(arguments, true))

void lw_install_transpose_avx512(lw_kernels *kernels)
{
    kernels->transpose[2] = lw_transpose_32_avx512;
    kernels->transpose_across[2] = lw_transpose_across_32_avx512;
}
