/* Weighted sums of runs of int16, as bytes. Runs are read to at least one vector of results. */
#pragma once
#include "kernels/kernels.h"

/* The taps of one output; up to four stay in registers. */
typedef struct {
    const int32_t *indices;
    const int16_t *weights;
    size_t count;
    const char *rows[4];
    vi held[4];
} fixed_taps;

/* `taps` is their number, if they are in registers, and else 0. */
LW_INLINE vi fixed_bytes(const lw_blend *b, const fixed_taps *t, int to, size_t taps, size_t at)
{
    vi low = MM(set1_epi16)(1 << (LW_ROW_BITS - 2));
    vi high = low;
    const size_t count = taps ? taps : t->count;
    for (size_t k = 0; k < count; k++) {
        const char *row = (taps ? t->rows[k] : b->src + (t->indices[k] * b->src_pitch)) + (2 * at);
        const vi weight = taps ? t->held[k] : MM(set1_epi16)(t->weights[k]);
        low = MM(add_epi16)(low, MM(mulhrs_epi16)(load_whole(row), weight));
        high = MM(add_epi16)(high, MM(mulhrs_epi16)(load_whole(row + VECTOR_BYTES), weight));
    }
    low = MM(srai_epi16)(low, LW_ROW_BITS - 1);
    high = MM(srai_epi16)(high, LW_ROW_BITS - 1);
    return in_order_16(to == LW_U8 ? MM(packus_epi16)(low, high) : MM(packs_epi16)(low, high));
}

LW_INLINE void blend_fixed_run(const lw_blend *b, int to, size_t j, size_t taps)
{
    const int32_t start = b->taps.starts[j];
    fixed_taps t;
    t.indices = b->taps.indices + start;
    t.weights = (const int16_t *)b->taps.weights + start;
    t.count = (size_t)(b->taps.starts[j + 1] - start);
    LW_UNROLL for (size_t k = 0; k < taps; k++)
    {
        t.rows[k] = b->src + (t.indices[k] * b->src_pitch);
        t.held[k] = MM(set1_epi16)(t.weights[k]);
    }
    char *dst = b->dst + ((ptrdiff_t)j * b->dst_pitch);
    const size_t last = lw_max(b->n, VECTOR_BYTES) - VECTOR_BYTES;
    for (size_t at = 0; at < last; at += VECTOR_BYTES) {
        prefetch(dst + at, VECTOR_BYTES);
        store_whole(dst + at, fixed_bytes(b, &t, to, taps, at));
    }
    store_bytes(dst, last, 0, fixed_bytes(b, &t, to, taps, last), lw_min(b->n, VECTOR_BYTES));
}

LW_INLINE void blend_fixed(const lw_blend *arguments, int to)
{
    const lw_blend b = *arguments;
    for (size_t j = 0; j < b.outputs; j++) {
        switch (b.taps.starts[j + 1] - b.taps.starts[j]) {
        case 1: blend_fixed_run(&b, to, j, 1); break;
        case 2: blend_fixed_run(&b, to, j, 2); break;
        case 4: blend_fixed_run(&b, to, j, 4); break;
        default: blend_fixed_run(&b, to, j, 0);
        }
    }
}
