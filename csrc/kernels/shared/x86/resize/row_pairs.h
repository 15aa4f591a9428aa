/* Horizontal passes take two rows at a time, which share the loads of their tables. */
#pragma once
#include "kernels/kernels.h"

enum { ANY_TAPS = 0 };

#define EACH_ROW LW_UNROLL for (size_t r = 0; r < rows; r++)

/* One or two rows, and how far on the next are. */
typedef struct {
    char *dst[2];
    const char *src[2];
    ptrdiff_t ahead;
} row_pair;

LW_INLINE row_pair pair_at(const lw_filter *f, size_t at, size_t rows)
{
    const size_t last = at + rows - 1;
    const ptrdiff_t ahead =
        at + 2 < f->rows ? (ptrdiff_t)((uintptr_t)f->src[at + 2] - (uintptr_t)f->src[at]) : f->ahead;
    return (row_pair){{f->dst[at], f->dst[last]}, {f->src[at], f->src[last]}, ahead};
}

/* Calls `body(tables, pair, rows, n, arguments...)` on pairs of rows, and then on the odd one. */
#define BY_PAIRS(body, ...)                                                                                            \
    do {                                                                                                               \
        size_t at = 0;                                                                                                 \
        for (; at + 2 <= f->rows; at += 2)                                                                             \
            body(f->windows, pair_at(f, at, 2), 2, f->n, __VA_ARGS__);                                                 \
        if (at < f->rows)                                                                                              \
            body(f->windows, pair_at(f, at, 1), 1, f->n, __VA_ARGS__);                                                 \
    } while (0)
