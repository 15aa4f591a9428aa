/* The transpose of 64-bit elements, for wide sums. The sides never overlap, so an edge is a square moved back. */
#include "kernels/avx2/bytes.h"
#include "kernels/portable/strided.h"

enum { SIDE = 4, SIZE = 8 };

LW_INLINE void transpose_square(const lw_block *b, size_t row, size_t column)
{
    const char *src = b->src + (row * SIZE) + ((ptrdiff_t)column * b->src_column);
    char *dst = b->dst + ((ptrdiff_t)row * b->dst_row) + (column * SIZE);
    LW_EACH(half, 2)
    {
        const __m256i even = load_halves(src, src + (2 * b->src_column));
        const __m256i odd = load_halves(src + b->src_column, src + (3 * b->src_column));
        store_32(dst, _mm256_unpacklo_epi64(even, odd));
        store_32(dst + b->dst_row, _mm256_unpackhi_epi64(even, odd));
        src += 2L * SIZE;
        dst += 2 * b->dst_row;
    }
}

static void lw_transpose_64_avx2(const lw_block *block)
{
    const lw_block b = *block;
    if (b.rows < SIDE || b.columns < SIDE) {
        const lw_block turned = lw_block_turned(b);
        copy_elements(b.rows > b.columns ? &turned : block, SIZE);
        return;
    }
    /* Two squares across fill the cache lines of the result. */
    for (size_t column = 0; column < b.columns; column += 2 * (size_t)SIDE) {
        const size_t left = lw_min(column, b.columns - SIDE);
        const size_t right = lw_min(column + SIDE, b.columns - SIDE);
        for (size_t next = 0; next < b.rows; next += SIDE) {
            const size_t row = lw_min(next, b.rows - SIDE);
            transpose_square(&b, row, left);
            transpose_square(&b, row, right);
        }
    }
}

void lw_install_transpose_64_avx2(lw_kernels *kernels)
{
    kernels->transpose[3] = lw_transpose_64_avx2;
}
