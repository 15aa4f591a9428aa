/* The row kernels, for inclusion in each tier's rows.c. Beyond what exponential.h needs, the tier defines
 *   ROWS_TIER                     its name;
 *   v_lanes()                     the length of a whole vector;
 *   load_floats, store_floats     of the first vl lanes;
 *   v_first(fresh, old, vl)       the first vl lanes of one vector, and the rest of another;
 *   v_positions(vl)               0, 1, 2...;
 *   v_total, v_greatest, v_least  of a whole vector, each NaN if any lane is;
 *   TAKES_PAIRS                   whether one vector at a time is too little to hide an addition's latency;
 * and it may define
 *   v_prefetch(p, ahead)          a request for the cache line `ahead` bytes on from p;
 *   took_lines(kernel, block)     a loop of its own along some blocks, which returns whether it ran. */
#pragma once
#include "kernels/shared/rows/terms.h"

enum {
    PIECE = 64,  /* vectors that are summed apart, which keeps the error of a long sum small */
    STREAMS = 8, /* lines that are read side by side; prefetchers follow few more */
};

LW_INLINE bool takes_least(int kernel)
{
    return kernel == LW_ROW_MIN || kernel == LW_ROW_FIND;
}

LW_INLINE vf neutral(int kernel, size_t vl)
{
    return v_splat(kernel == LW_ROW_MAX ? -INFINITY : takes_least(kernel) ? INFINITY : 0, vl);
}

LW_INLINE vf joined(int kernel, vf a, vf b, size_t vl)
{
    if (kernel == LW_ROW_MAX)
        return v_max_or_nan(a, b, vl);
    return takes_least(kernel) ? v_min_or_nan(a, b, vl) : v_add(a, b, vl);
}

/* What the vl values at `column` of a line add to their statistic, or become. It is stored, if the kernel has a dst. */
LW_INLINE vf term(int kernel, bool runs_along, const lw_row_block *block, size_t line, size_t column, vf centre,
                  vf factor, size_t vl)
{
    const float *src = (const float *)(block->src + ((ptrdiff_t)line * block->src_pitch)) + column;
#ifdef v_prefetch
    if (!runs_along && (kernel == LW_ROW_SUM || kernel == LW_ROW_SQUARES || kernel == LW_ROW_SCALE))
        v_prefetch(src, 2048); /* the passes of a norm, over more than the first cache holds */
#endif
    vf x = load_floats(src, vl);
    if (kernel == LW_ROW_FIND) {
        const vf position = runs_along ? v_add(v_positions(vl), C((float)column), vl) : SPLAT((float)line);
        return v_select(v_eq(x, centre, vl), position, v_replace(v_eq(x, x, vl), INFINITY, position, vl), vl);
    }
    x = term_of(kernel, x, centre, factor, vl);
    if (has_dst(kernel))
        store_floats((float *)(block->dst + ((ptrdiff_t)line * block->dst_pitch)) + column, x, vl);
    return x;
}

LW_INLINE vf piece_of_line(int kernel, const lw_row_block *block, size_t line, size_t at, vf centre, vf factor)
{
    const size_t lanes = v_lanes(), end = lw_min(block->n, at + (PIECE * lanes));
    vf total = neutral(kernel, lanes);
    for (; TAKES_PAIRS && at + (2 * lanes) <= end; at += 2 * lanes) {
        const vf first = term(kernel, true, block, line, at, centre, factor, lanes);
        const vf second = term(kernel, true, block, line, at + lanes, centre, factor, lanes);
        total = joined(kernel, total, joined(kernel, first, second, lanes), lanes);
    }
    for (; at + lanes <= end; at += lanes)
        total = joined(kernel, total, term(kernel, true, block, line, at, centre, factor, lanes), lanes);
    if (at < end) {
        const size_t vl = end - at;
        total = v_first(joined(kernel, total, term(kernel, true, block, line, at, centre, factor, vl), vl), total, vl);
    }
    return total;
}

LW_INLINE void along(int kernel, lw_row_block block)
{
    const size_t vl = v_lanes();
    for (size_t line = 0; line < block.lines; line++) {
        const vf centre = SPLAT(has_centre(kernel) ? block.centres[line] : 0);
        const vf factor = SPLAT(has_factor(kernel) ? block.factors[line] : 0);
        vf total = neutral(kernel, vl);
        for (size_t at = 0; at < block.n; at += PIECE * vl)
            total = joined(kernel, total, piece_of_line(kernel, &block, line, at, centre, factor), vl);
        if (kernel == LW_ROW_MAX)
            block.statistics[line] = v_greatest(total);
        else if (has_statistic(kernel))
            block.statistics[line] = takes_least(kernel) ? v_least(total) : v_total(total);
    }
}

LW_INLINE void down_columns(int kernel, const lw_row_block *block, size_t first_line, size_t column, size_t vl)
{
    const vf centre = has_centre(kernel) ? load_floats(block->centres + column, vl) : SPLAT(0);
    const vf factor = has_factor(kernel) ? load_floats(block->factors + column, vl) : SPLAT(0);
    vf total = neutral(kernel, vl);
    _Pragma("GCC unroll 1") for (size_t line = first_line; line < lw_min(block->lines, first_line + STREAMS); line++)
    {
        total = joined(kernel, total, term(kernel, false, block, line, column, centre, factor, vl), vl);
    }
    if (!has_statistic(kernel))
        return;
    if (first_line)
        total = joined(kernel, load_floats(block->statistics + column, vl), total, vl);
    store_floats(block->statistics + column, total, vl);
}

LW_INLINE void across(int kernel, lw_row_block block)
{
    const size_t lanes = v_lanes();
    for (size_t line = 0; line < block.lines; line += STREAMS) {
        size_t column = 0;
        for (; column + lanes <= block.n; column += lanes)
            down_columns(kernel, &block, line, column, lanes);
        if (column < block.n)
            down_columns(kernel, &block, line, column, block.n - column);
    }
}

#define EACH_ROW_KERNEL(DO)                                                                                            \
    DO(sum, LW_ROW_SUM)                                                                                                \
    DO(squares, LW_ROW_SQUARES)                                                                                        \
    DO(max, LW_ROW_MAX)                                                                                                \
    DO(min, LW_ROW_MIN)                                                                                                \
    DO(find, LW_ROW_FIND)                                                                                              \
    DO(ties, LW_ROW_TIES)                                                                                              \
    DO(tail, LW_ROW_TAIL)                                                                                              \
    DO(exp, LW_ROW_EXP)                                                                                                \
    DO(scale, LW_ROW_SCALE)                                                                                            \
    DO(shift, LW_ROW_SHIFT)

#ifndef took_lines
#define took_lines(kernel, block) false
#endif

#define DEFINE_ROW_KERNEL(name, kernel)                                                                                \
    LW_KERNEL(PASTE(lw_##name##_along_f32_, ROWS_TIER, ), lw_row_block,                                                \
              if (!took_lines(kernel, arguments)) along(kernel, *arguments))                                           \
    LW_KERNEL(PASTE(lw_##name##_across_f32_, ROWS_TIER, ), lw_row_block, across(kernel, *arguments))

#define INSTALL_ROW_KERNEL(name, kernel)                                                                               \
    kernels->rows.along[kernel] = PASTE(lw_##name##_along_f32_, ROWS_TIER, );                                          \
    kernels->rows.across[kernel] = PASTE(lw_##name##_across_f32_, ROWS_TIER, );

EACH_ROW_KERNEL(DEFINE_ROW_KERNEL)

void PASTE(lw_install_rows_, ROWS_TIER, )(lw_kernels *kernels)
{
    EACH_ROW_KERNEL(INSTALL_ROW_KERNEL)
}
