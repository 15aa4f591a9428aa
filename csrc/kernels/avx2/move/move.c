/* Copies, fills and transposes. The two sides never overlap, so an edge is one more whole vector, moved back. */
#include "kernels/avx2/bytes.h"
#include "kernels/avx2/handovers.h"
#include "kernels/shared/move/pixel_shuffle.h"

LW_INLINE void shuffle_groups(char *dst, size_t dst_step, const char *src, ptrdiff_t src_step, const uint8_t *order,
                              size_t count)
{
    const __m128i indices = load_16(order);
    _Pragma("GCC unroll 4") for (; count; count--, dst += dst_step, src += src_step)
        store_16(dst, _mm_shuffle_epi8(load_16(src), indices));
}

LW_INLINE void copy_strided(const lw_block *block, size_t size)
{
    if (!shuffle_pixels(block, size))
        copy_elements(block, size);
}

void lw_copy_rows_avx2(const lw_block *block)
{
    const lw_block b = *block;
    if (shuffle_short_rows(b))
        return;
    for (ptrdiff_t r = 0; r < (ptrdiff_t)b.rows; r++) {
        char *dst = b.dst + (r * b.dst_row);
        const char *src = b.src + (r * b.src_row);
        if (b.columns < 32) {
            copy_short(dst, src, b.columns);
        } else if (b.columns > 512) {
            memcpy(dst, src, b.columns);
        } else {
            for (size_t i = 0; i + 32 < b.columns; i += 32)
                store_32(dst + i, load_32(src + i));
            store_32(dst + b.columns - 32, load_32(src + b.columns - 32));
        }
    }
}

LW_INLINE void fill_rows(const lw_block *block, size_t size)
{
    const lw_block b = *block;
    const size_t bytes = b.columns * size;
    for (ptrdiff_t r = 0; r < (ptrdiff_t)b.rows; r++) {
        char *dst = b.dst + (r * b.dst_row);
        const void *src = b.src + (r * b.src_row);
        const __m256i value = size == 1   ? _mm256_set1_epi8(*(const char *)src)
                              : size == 2 ? _mm256_set1_epi16(*(const int16_t *)src)
                                          : _mm256_set1_epi32(*(const int32_t *)src);
        if (bytes < 32) {
            copy_short(dst, &value, bytes);
            continue;
        }
        for (size_t i = 0; i + 32 < bytes; i += 32)
            store_32(dst + i, value);
        store_32(dst + bytes - 32, value);
    }
}

/* The byte shuffle that takes from 16-byte piece `from` what belongs in piece `to`, when `channels` planes of 16 bytes
 * become interleaved pixels or the reverse. All arguments are constants, so this folds. */
LW_INLINE char piece_byte(int i, int to, int from, int channels, int size, bool interleaving)
{
    const int element = ((16 * to) + i) / size;
    const int source = interleaving ? (16 * (element % channels)) + (element / channels * size) + (i % size)
                                    : (((i / size * channels) + to) * size) + (i % size);
    return (char)(source / 16 == from ? source % 16 : -1);
}

LW_INLINE __m256i regroup(const __m256i *pieces, int to, int channels, int size, bool interleaving)
{
    __m256i result = _mm256_setzero_si256();
    LW_UNROLL for (int from = 0; from < channels; from++)
    {
#define BYTE(i) piece_byte(i, to, from, channels, size, interleaving)
#define FOUR(i) BYTE(i), BYTE((i) + 1), BYTE((i) + 2), BYTE((i) + 3)
#define SIXTEEN FOUR(0), FOUR(4), FOUR(8), FOUR(12)
        result |= _mm256_shuffle_epi8(pieces[from], _mm256_setr_epi8(SIXTEEN, SIXTEEN));
    }
    return result;
}

LW_INLINE __m256i zip(__m256i a, __m256i b, int size, bool high)
{
    if (size == 1)
        return high ? _mm256_unpackhi_epi8(a, b) : _mm256_unpacklo_epi8(a, b);
    if (size == 2)
        return high ? _mm256_unpackhi_epi16(a, b) : _mm256_unpacklo_epi16(a, b);
    return high ? _mm256_unpackhi_epi32(a, b) : _mm256_unpacklo_epi32(a, b);
}

/* Perfect shuffles of the `count` lines' halves, which turn them from `width` rows into `width` columns. */
LW_INLINE void zip_lines(__m256i *lines, int count, int width, int size)
{
    LW_UNROLL for (int round = 1; round < width; round *= 2)
    {
        __m256i zipped[16];
        LW_UNROLL for (int i = 0; i < count; i++) zipped[i] = zip(lines[i / 2], lines[(i + count) / 2], size, i % 2);
        LW_UNROLL for (int i = 0; i < count; i++) lines[i] = zipped[i];
    }
}

LW_INLINE void interleave(lw_block b, int channels, int size)
{
    const size_t bytes = b.rows * size;
    for (size_t next = 0; next < bytes; next += 32) {
        const size_t i = lw_min(next, bytes - 32);
        __m256i planes[8];
        LW_UNROLL for (int c = 0; c < channels; c++) planes[c] = load_32(b.src + (c * b.src_column) + i);
        if (channels != 3)
            zip_lines(planes, channels, channels, size);
        __m256i pieces[8];
        LW_UNROLL for (int c = 0; c < channels; c++) pieces[c] =
            channels == 3 ? regroup(planes, c, 3, size, true) : planes[c];
        /* The low halves in order, and then the high ones. */
        LW_UNROLL for (int k = 0; k < 2 * channels; k += 2)
        {
            const __m256i first = pieces[k % channels];
            const __m256i second = pieces[(k + 1) % channels];
            store_32(b.dst + (i * channels) + (16L * k),
                     k + 1 < channels ? _mm256_permute2x128_si256(first, second, 0x20)
                     : k < channels   ? _mm256_blend_epi32(first, second, 0xF0)
                                      : _mm256_permute2x128_si256(first, second, 0x31));
        }
    }
}

LW_INLINE void deinterleave(lw_block b, int channels, int size)
{
    const size_t bytes = b.columns * size;
    for (size_t next = 0; next < bytes; next += 32) {
        const size_t i = lw_min(next, bytes - 32);
        __m256i pieces[8];
        LW_UNROLL for (int c = 0; c < channels; c++)
        {
            const char *src = b.src + (i * channels) + (16L * c);
            pieces[c] = load_halves(src, src + (16L * channels));
        }
        if (channels != 3)
            zip_lines(pieces, channels, 16 / size, size);
        LW_UNROLL for (int c = 0; c < channels; c++)
            store_32(b.dst + (c * b.dst_row) + i, channels == 3 ? regroup(pieces, c, 3, size, false) : pieces[c]);
    }
}

/* Transposes two squares of 16 bytes a side, one in each half of the registers, by log2(side) perfect shuffles. The
 * second square starts `apart` columns after the first. The shuffles of the `skipped` first rows fold away. */
LW_INLINE void transpose_squares(const lw_block *b, size_t row, size_t column, ptrdiff_t apart, int skipped, int size)
{
    const int side = 16 / size;
    const char *src = b->src + (row * size) + ((ptrdiff_t)column * b->src_column);
    char *dst = b->dst + ((ptrdiff_t)row * b->dst_row) + (column * size);
    __m256i lines[16];
    LW_UNROLL for (int i = 0; i < side; i++) lines[i] =
        load_halves(src + (i * b->src_column), src + ((i + apart) * b->src_column));
    zip_lines(lines, side, side, size);
    LW_UNROLL for (int i = skipped; i < side; i++)
    {
        if (__builtin_constant_p(apart))
            store_32(dst + (i * b->dst_row), lines[i]);
        else
            store_halves(dst + (i * b->dst_row), dst + (i * b->dst_row) + (apart * size), lines[i]);
    }
}

LW_INLINE void transpose_strip(lw_block b, size_t column, size_t vectors, int size)
{
    const size_t side = 16 / size;
    b.src += (ptrdiff_t)column * b.src_column;
    b.dst += column * size;
    for (size_t rest = b.rows;;) {
        LW_UNROLL for (size_t j = 0; j < vectors; j++) transpose_squares(&b, 0, 2 * side * j, 16 / size, 0, size);
        const size_t step = lw_min(rest - side, side);
        if (!step)
            return;
        if (size == 1 && step <= side / 2) {
            transpose_squares(&b, step, 0, 16, 8, 1);
            return;
        }
        rest -= step;
        b.src += step * size;
        b.dst += (ptrdiff_t)step * b.dst_row;
        __asm__("" : "+r"(b.src), "+r"(b.dst)); /* or GCC keeps a pointer for each line, on the stack */
    }
}

LW_INLINE void transpose_large(lw_block b, int size)
{
    const size_t side = 16 / size;
    const size_t last_row = b.rows - side;
    if (b.columns < 2 * side) {
        for (size_t row = 0; row < b.rows; row += side)
            transpose_squares(&b, lw_min(row, last_row), 0, (ptrdiff_t)(b.columns - side), 0, size);
        return;
    }
    /* Strips go down the block, aligned if the result's rows start alike. They are one vector wide, unless those rows
     * share so few cache sets that a half-written line would be evicted before the next strip. For narrower
     * elements, two vectors would read more columns at once than the prefetchers follow. */
    const bool is_crowded = b.dst_row % 1024 == 0 || (b.dst_row % 64 == 0 && b.dst_row > 4096 && b.rows >= 256);
    const bool is_wide = size == 4 && is_crowded && b.columns >= 4 * side;
    const size_t width = is_wide ? 4 * side : 2 * side;
    const size_t skew = b.dst_row % 32 == 0 && b.columns >= 16 * side ? -(uintptr_t)b.dst / size % width : 0;
    for (size_t next = 0, step = skew ? skew : width; next < b.columns; next += step, step = width) {
        const size_t column = lw_min(next, b.columns - width);
        if (is_wide)
            transpose_strip(b, column, 2, size);
        else
            transpose_strip(b, column, 1, size);
    }
}

#define FOR_CHANNELS(function, channels)                                                                               \
    switch (channels) {                                                                                                \
    case 2: function(b, 2, size); return;                                                                              \
    case 3: function(b, 3, size); return;                                                                              \
    case 4: function(b, 4, size); return;                                                                              \
    case 8: function(b, 8, size); return;                                                                              \
    default: break;                                                                                                    \
    }

LW_INLINE void transpose(const lw_block *block, int size)
{
    const lw_block b = *block;
    if (b.dst_row == (ptrdiff_t)b.columns * size && b.rows * size >= 32)
        FOR_CHANNELS (interleave, b.columns)
            if (b.src_column == (ptrdiff_t)b.rows * size && b.columns * size >= 32)
                FOR_CHANNELS (deinterleave, b.rows)
                    if (b.rows * size >= 16 && b.columns * size >= 16) {
                        transpose_large(b, size);
                        return;
                    }
    const lw_block turned = lw_block_turned(b);
    copy_strided(b.rows > b.columns ? &turned : block, size);
}

LW_INLINE void transpose_across(const lw_block *block, int size, lw_move_kernel small)
{
    const lw_block b = *block;
    const size_t side = 16 / size;
    if (b.rows < side || b.columns < 2 * side) {
        small(block);
        return;
    }
    for (size_t row = 0; row < b.rows; row += side)
        for (size_t column = 0; column < b.columns; column += 2 * side)
            transpose_squares(&b, lw_min(row, b.rows - side), lw_min(column, b.columns - (2 * side)), 16 / size, 0,
                              size);
}

void lw_transpose_32_avx2(const lw_block *block)
{
    transpose(block, 4);
}

LW_KERNEL(lw_fill_rows_8_avx2, lw_block, fill_rows(arguments, 1))
LW_KERNEL(lw_fill_rows_16_avx2, lw_block, fill_rows(arguments, 2))
LW_KERNEL(lw_fill_rows_32_avx2, lw_block, fill_rows(arguments, 4))
LW_KERNEL(lw_transpose_8_avx2, lw_block, transpose(arguments, 1))
LW_KERNEL(lw_transpose_16_avx2, lw_block, transpose(arguments, 2))
LW_KERNEL(lw_transpose_across_8_avx2, lw_block, transpose_across(arguments, 1, lw_transpose_8_avx2))
LW_KERNEL(lw_transpose_across_16_avx2, lw_block, transpose_across(arguments, 2, lw_transpose_16_avx2))
LW_KERNEL(lw_transpose_across_32_avx2, lw_block, transpose_across(arguments, 4, lw_transpose_32_avx2))
LW_KERNEL(lw_copy_strided_8_avx2, lw_block, copy_strided(arguments, 1))
LW_KERNEL(lw_copy_strided_16_avx2, lw_block, copy_strided(arguments, 2))
LW_KERNEL(lw_copy_strided_32_avx2, lw_block, copy_strided(arguments, 4))

void lw_install_move_avx2(lw_kernels *kernels)
{
    kernels->copy_rows = lw_copy_rows_avx2;
    kernels->fill_rows[0] = lw_fill_rows_8_avx2;
    kernels->fill_rows[1] = lw_fill_rows_16_avx2;
    kernels->fill_rows[2] = lw_fill_rows_32_avx2;
    kernels->transpose[0] = lw_transpose_8_avx2;
    kernels->transpose[1] = lw_transpose_16_avx2;
    kernels->transpose[2] = lw_transpose_32_avx2;
    kernels->transpose_across[0] = lw_transpose_across_8_avx2;
    kernels->transpose_across[1] = lw_transpose_across_16_avx2;
    kernels->transpose_across[2] = lw_transpose_across_32_avx2;
    kernels->copy_strided[0] = lw_copy_strided_8_avx2;
    kernels->copy_strided[1] = lw_copy_strided_16_avx2;
    kernels->copy_strided[2] = lw_copy_strided_32_avx2;
}
