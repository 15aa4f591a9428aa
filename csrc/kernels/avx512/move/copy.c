/* Copies of rows, as into or out of a concatenation's channels. */
#include "kernels/avx2/handovers.h"
#include "kernels/avx512/elements.h"

enum { SHORTEST = 32, LONGEST = 2048, BYTES_AHEAD = 2048 };

/* Prefetchers do not follow short rows with gaps between them, so this asks for the lines of later rows itself. */
static void lw_copy_rows_avx512(const lw_block *block)
{
    const lw_block b = *block;
    if (b.columns < SHORTEST || b.columns > LONGEST) {
        lw_copy_rows_avx2(block);
        return;
    }
    const ptrdiff_t rows_ahead = (ptrdiff_t)(BYTES_AHEAD / lw_max(b.columns, VECTOR_BYTES)) + 1;
    const ptrdiff_t src_ahead = rows_ahead * b.src_row, dst_ahead = rows_ahead * b.dst_row;
    const size_t last = (b.columns - 1) / VECTOR_BYTES * VECTOR_BYTES;
    const uint64_t lanes = first_of_64(b.columns - last);
    for (ptrdiff_t r = 0; r < (ptrdiff_t)b.rows; r++) {
        char *dst = b.dst + (r * b.dst_row);
        const char *src = b.src + (r * b.src_row);
        for (size_t at = 0; at < last; at += VECTOR_BYTES) {
            prefetch_line(src + at, src_ahead);
            prefetch_line(dst + at, dst_ahead);
            store_whole(dst + at, load_whole(src + at));
        }
        prefetch_line(src + b.columns - 1, src_ahead);
        prefetch_line(dst + b.columns - 1, dst_ahead);
        _mm512_mask_storeu_epi8(dst + last, lanes, _mm512_maskz_loadu_epi8(lanes, src + last));
    }
}

void lw_install_copy_avx512(lw_kernels *kernels)
{
    kernels->copy_rows = lw_copy_rows_avx512;
}
