/* LW_BLEND_EVEN_ODD_U8, on the high halves of 16-bit products: rows are summed without widening them. The tier first
 * defines store_even_odd(dst, even, odd, n), which stores the blocks that hold a vector's first n elements. */
#pragma once
#include "kernels/kernels.h"

enum { MIDDLE = 128 << LW_EVEN_ODD_BITS };

typedef struct {
    size_t count;
    ptrdiff_t ahead; /* to the rows of the next output */
    const char *rows[LW_SUM_BLOCK];
    uint32_t weights[LW_SUM_BLOCK]; /* the magnitude, twice */
} tap_list;

/* A 16-bit lane is 256 times its odd byte plus its even one. Taking away the even bytes' sum leaves the odd ones'. */
LW_INLINE void add_taps(const tap_list *taps, bool subtracts, size_t at, size_t vectors, size_t n, vi (*sums)[2])
{
    for (size_t k = 0; k < taps->count; k++) {
        const char *row = taps->rows[k] + at;
        const vi weight = MM(set1_epi32)((int)taps->weights[k]);
        LW_UNROLL for (size_t end = 64; end <= vectors * VECTOR_BYTES; end += 64)
            prefetch_line(row + end - 32, taps->ahead);
        LW_UNROLL for (size_t j = 0; j < vectors; j++)
        {
            vi both = load_bytes(row + (j * VECTOR_BYTES), n);
            HOLD(both);
            const vi terms[] = {MM(mulhi_epu16)(MM(slli_epi16)(both, 8), weight), MM(mulhi_epu16)(both, weight)};
            LW_UNROLL for (size_t i = 0; i < 2; i++) sums[j][i] =
                subtracts ? MM(sub_epi16)(sums[j][i], terms[i]) : MM(add_epi16)(sums[j][i], terms[i]);
        }
    }
}

LW_INLINE void sum_vectors(const tap_list *taps, size_t at, size_t vectors, size_t n, int16_t *dst)
{
    const int16_t start = (int16_t)((((int)taps[0].count - (int)taps[1].count) / 2) - MIDDLE);
    vi sums[4][2];
    LW_UNROLL for (size_t j = 0; j < vectors; j++)
    {
        sums[j][0] = MM(set1_epi16)(start);
        sums[j][1] = MM(set1_epi16)((int16_t)(start - (MIDDLE >> 8)));
    }
    add_taps(taps, false, at, vectors, n, sums);
    add_taps(taps + 1, true, at, vectors, n, sums);
    LW_EACH(j, vectors)
    {
        const vi odd = MM(sub_epi16)(sums[j][1], MM(srai_epi16)(sums[j][0], 8));
        store_even_odd(dst + at + (j * VECTOR_BYTES), sums[j][0], odd, n);
    }
}

LW_INLINE void blend_even_odd(const lw_blend *arguments)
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
        for (; at + (4 * (size_t)VECTOR_BYTES) <= b.n; at += 4 * (size_t)VECTOR_BYTES)
            sum_vectors(taps, at, 4, VECTOR_BYTES, dst);
        for (; at + VECTOR_BYTES <= b.n; at += VECTOR_BYTES)
            sum_vectors(taps, at, 1, VECTOR_BYTES, dst);
        if (at < b.n)
            sum_vectors(taps, at, 1, b.n - at, dst);
    }
}
