/* Windows that slide at stride 1 and share their columns. */
#pragma once
#include "kernels/shared/x86/pool/finish.h"

/* Sliding windows are held as float32, but for the maxima of integers. */
LW_INLINE bool slides_as_bits(int type, enum combination how)
{
    return how != SUM && type != LW_F32;
}

LW_INLINE vf join(vf a, vf b, int type, enum combination how)
{
    if (how == SUM)
        return add_loaded(a, b, type);
    return slides_as_bits(type, how) ? (vf)larger((vi)a, (vi)b, type) : combine(a, b, how);
}

/* Joins the next `count` columns of a row to their reductions. */
LW_INLINE const char *take_columns(vf *reduced, size_t count, const char *src, ptrdiff_t pitch, int type, vi *unordered,
                                   enum combination how, bool is_first)
{
    vf previous = MM(setzero_ps)();
    LW_UNROLL for (size_t c = 0; c < count; c++, src += pitch)
    {
        __asm__("" : "+r"(src)); /* or GCC keeps each column's offset, on the stack */
        vf x = v_load(slides_as_bits(type, how) ? LW_F32 : type, src, 0, LANES);
        if (how != SUM && type == LW_F32) {
            HOLD(x);
            if (c + 1 == count)
                *unordered = set_where_nan(*unordered, x, previous);
            if (c)
                previous = MM(add_ps)(previous, x);
            else
                previous = x;
        }
        reduced[c] = is_first ? x : join(reduced[c], x, type, how);
    }
    return src;
}

/* Four neighbouring windows cover three columns, those that all four share, and three more. */
LW_INLINE void take_row(vf *reduced, const char *src, ptrdiff_t pitch, size_t shared, int type, vi *unordered,
                        enum combination how, bool is_first)
{
    if (!shared) {
        take_columns(reduced, 6, src, pitch, type, unordered, how, is_first);
        return;
    }
    src = take_columns(reduced, 3, src, pitch, type, unordered, how, is_first);
    src = take_columns(reduced + 6, 1, src, pitch, type, unordered, how, is_first);
    for (size_t c = 1; c < shared; c++)
        src = take_columns(reduced + 6, 1, src, pitch, type, unordered, how, false);
    take_columns(reduced + 3, 3, src, pitch, type, unordered, how, is_first);
}

/* Four windows at stride 1, each column loaded once. `carried` is a sum's reciprocal, or collects signs of NaN. */
LW_INLINE void slide(const lw_windows *w, group g, int type, vi *carried, enum combination how, bool is_wide)
{
    const size_t shared = is_wide ? w->columns - 3 : 0;
    if (is_wide && !shared)
        __builtin_unreachable();
    vf r[7];
    take_row(r, g.src + w->taps[0], g.src_step, shared, type, carried, how, true);
    for (size_t t = shared + 3; t < w->tap_count; t += shared + 3)
        take_row(r, g.src + w->taps[t], g.src_step, shared, type, carried, how, false);
#define JOIN(a, b) join(a, b, type, how)
    const vf before = JOIN(r[1], is_wide ? JOIN(r[2], r[6]) : r[2]);
    const vf after = JOIN(is_wide ? JOIN(r[6], r[3]) : r[3], r[4]);
    vf x[] = {JOIN(r[0], before), JOIN(before, r[3]), JOIN(r[2], after), JOIN(after, r[5])};
    if (slides_as_bits(type, how))
        EACH_VECTOR store_whole((char *)w->dst + (AT << lw_type_shift(type)), (vi)x[j]);
    else
        finish(w, g, type, how, (vf)*carried, x);
}

/* Four by two 3x3 windows. The second four are one tap further on in the other direction, and `w` has the steps of such
 * pairs. Only sums, since a maximum of float32 is bound by memory. */
LW_INLINE void slide_both_ways(const lw_windows *w, group g, int type, vi *carried)
{
    const ptrdiff_t step = w->src_row / 2;
    const char *src = g.src + w->taps[0];
    vf sums[2][6];
    vf x[2][4];
    LW_UNROLL for (size_t c = 0; c < 6; c++, src += g.src_step)
    {
        __asm__("" : "+r"(src));
        if (type == LW_F32 && c >= 2)
            prefetch_line(src + ((ptrdiff_t)g.along * 4), 4 * step);
        const vf middle =
            add_loaded(v_load(type, src + step, 0, LANES), v_load(type, src + (2 * step), 0, LANES), type);
        sums[0][c] = add_loaded(middle, v_load(type, src, 0, LANES), type);
        sums[1][c] = add_loaded(middle, v_load(type, src + (3 * step), 0, LANES), type);
        if (c != 3 && c != 5)
            continue;
        LW_UNROLL for (size_t r = 0; r < 2; r++)
        {
            const vf shared = MM(add_ps)(sums[r][c - 2], sums[r][c - 1]);
            x[r][c - 3] = add_by_multiplier(shared, sums[r][c - 3]);
            x[r][c - 2] = type == LW_F32 ? add_by_multiplier(shared, sums[r][c]) : MM(add_ps)(shared, sums[r][c]);
        }
    }
    LW_UNROLL for (size_t r = 0; r < 2; r++, g.at += w->dst_row / 2)
        finish_averages(&(lw_windows){.dst = w->dst, .dst_type = type}, g, type, (vf)*carried, x[r]);
}

#define SLIDE(name, type, how, lanes, is_wide)                                                                         \
    LW_INLINE void name##_step(const lw_windows *w, group g, int source_type, vi *carried)                             \
    {                                                                                                                  \
        slide(w, g, source_type, carried, how, is_wide);                                                               \
    }                                                                                                                  \
    SWEEP(name, ACROSS, name##_step, type, lanes)

/* Defines `sweeper *name(const lw_windows *)`, which gives NULL unless the windows slide at stride 1. */
#define SLIDES(name, type, how, lanes)                                                                                 \
    SLIDE(name##_3, type, how, lanes, false)                                                                           \
    SLIDE(name##_wide, type, how, lanes, true)                                                                         \
    static sweeper *name(const lw_windows *w)                                                                          \
    {                                                                                                                  \
        if (w->shape != LW_SLIDING_WINDOWS || w->pixels < 4 || w->run < (lanes) ||                                     \
            w->src_pixel != w->taps[1] - w->taps[0])                                                                   \
            return NULL;                                                                                               \
        return w->columns == 3 ? name##_3_ACROSS : name##_wide_ACROSS;                                                 \
    }
