/* The loops of every pooling kernel. Four vectors share each tap's bookkeeping and hide each other's latency: four
 * along the run where it is long, else the same place in four pixels. An edge is whole vectors moved back, since
 * results overlap nothing. Each loop is a function of its own, or the compiler spills in all of them. The tier first
 * defines TAKES_SHORT_RUNS: whether it is given runs that are shorter than a vector. */
#pragma once
#include "kernels/shared/x86/pool/combine.h"

/* One or four vectors of windows. */
typedef struct {
    const char *src;
    ptrdiff_t src_step;
    size_t at, at_step;       /* into the result */
    size_t along, along_step; /* into the run */
    size_t vectors;
    size_t vl; /* elements in each; fewer than a whole vector only if there is one */
} group;

#define EACH_VECTOR LW_UNROLL for (size_t j = 0; j < g.vectors; j++)
#define SOURCE(t) (g.src + ((ptrdiff_t)j * g.src_step) + w->taps[t])
#define AT (g.at + (j * g.at_step))

/* `carried` is the reduction's own, from group to group. */
typedef void reduction(const lw_windows *w, group g, int type, vi *carried);

enum sweep_kind { ALONG, ACROSS, SINGLY, PARTLY };

/* The elements at the end of a run that ALONG leaves to a single vector, as of 40 or 72 channels. */
LW_INLINE size_t short_tail(size_t run, size_t lanes)
{
    return lanes == LANES && run % (4 * lanes) <= lanes ? run % (4 * lanes) : 0;
}

LW_INLINE vi sweep(lw_windows w, enum sweep_kind kind, reduction *reduce, int type, size_t lanes, vi carried)
{
    const size_t size = (size_t)1 << lw_type_shift(type);
    const size_t width = kind == ALONG ? 4 * lanes : lanes;
    const size_t tail = kind == ALONG ? short_tail(w.run, lanes) : 0;
    const size_t last = w.run > width ? w.run - tail - width : 0;
    const size_t together = kind == ACROSS ? 4 : 1;
    for (size_t r = 0; r < w.rows; r++) {
        const char *src = w.src + ((ptrdiff_t)r * w.src_row);
        size_t at = r * w.dst_row;
        for (size_t left = w.pixels - together;;) {
            for (size_t i = 0;; i = lw_min(i + width, last)) {
                const group along = {src + (i * size), lanes * size, at + i, lanes, i, lanes, 4, lanes};
                const group across = {along.src, w.src_pixel, along.at, w.dst_pixel,
                                      i,         0,           together, kind == PARTLY ? w.run : lanes};
                reduce(&w, kind == ALONG ? along : across, type, &carried);
                if (i == last)
                    break;
            }
            if (tail) {
                const size_t i = w.run - lanes;
                reduce(&w, (group){src + (i * size), 0, at + i, 0, i, 0, 1, lanes}, type, &carried);
            }
            if (!left)
                break;
            const size_t advance = lw_min(left, together);
            left -= advance;
            src += (ptrdiff_t)advance * w.src_pixel;
            at += advance * w.dst_pixel;
        }
    }
    return carried;
}

typedef vi sweeper(const lw_windows *w, vi carried);

/* Runs shorter than a vector spill into the pixels after them, which are then overwritten. Returns how many pixels of a
 * row can do that; the others need partial vectors. */
LW_INLINE size_t spilling_pixels(const lw_windows *w, size_t lanes, size_t size)
{
    if (w->dst_pixel != w->run || w->src_pixel < (ptrdiff_t)(w->run * size) || w->divisors || w->pixels < lanes + 4)
        return 0;
    return (w->pixels - ((lanes - 1) / w->run)) & ~(size_t)3;
}

static __attribute__((unused)) vi sweep_best(const lw_windows *w, sweeper *const *sweeps, size_t lanes, size_t size,
                                             vi carried)
{
    if (!TAKES_SHORT_RUNS || w->run >= lanes) {
        /* The vectors that each loop would compute. Prefetchers follow one long run better than four far apart. */
        const size_t in_fours =
            ((w->run + (4 * lanes) - 1) & -(4 * lanes)) - (short_tail(w->run, lanes) ? 2 * lanes : 0);
        const size_t along = w->run < 4 * lanes ? SIZE_MAX : in_fours * w->pixels;
        const size_t singly = ((w->run + lanes - 1) & -lanes) * w->pixels;
        const size_t across =
            w->pixels < 4 ? 2 * singly : ((w->run + lanes - 1) & -lanes) * ((w->pixels + 3) & ~(size_t)3);
        return sweeps[along <= across + (across / (w->src_pixel > 256 ? 3 : 8)) ? ALONG
                      : w->pixels < 4                                           ? SINGLY
                                                                                : ACROSS](w, carried);
    }
    lw_windows part = *w;
    const size_t spilling = part.pixels = spilling_pixels(w, lanes, size);
    if (spilling)
        carried = sweeps[ACROSS](&part, carried);
    part.pixels = w->pixels - spilling;
    part.src += spilling * w->src_pixel;
    part.dst = (char *)w->dst + (spilling * w->run << lw_type_shift(w->dst_type));
    part.winners = w->winners ? w->winners + (spilling * w->run) : NULL;
    if (!part.pixels)
        return carried;
    return sweeps[PARTLY](&part, carried);
}

/* With few taps, the loop over them costs as much as they do. This unrolls it, with the taps in registers. */
LW_INLINE vi unrolled_sweep(lw_windows w, enum sweep_kind kind, reduction *reduce, int type, size_t lanes, vi carried)
{
    ptrdiff_t taps[4];
#define WITH_TAPS(count)                                                                                               \
    case count:                                                                                                        \
        LW_UNROLL for (size_t t = 0; t < (count); t++) taps[t] = w.taps[t];                                            \
        w.taps = taps, w.tap_count = (count);                                                                          \
        return sweep(w, kind, reduce, type, lanes, carried);
    switch (w.tap_count) {
        WITH_TAPS(2)
        WITH_TAPS(3)
        WITH_TAPS(4)
    default: return sweep(w, kind, reduce, type, lanes, carried);
    }
}

#define SWEEP_BY(loop, name, kind, reduce, type, lanes)                                                                \
    static __attribute__((noinline)) vi name##_##kind(const lw_windows *w, vi carried)                                 \
    {                                                                                                                  \
        return loop(*w, kind, reduce, type, lanes, carried);                                                           \
    }
#define SWEEP(name, kind, reduce, type, lanes) SWEEP_BY(sweep, name, kind, reduce, type, lanes)

#define SWEEPS_BY(loop, name, reduce, type, lanes)                                                                     \
    SWEEP_BY(loop, name, ALONG, reduce, type, lanes)                                                                   \
    SWEEP_BY(loop, name, ACROSS, reduce, type, lanes)                                                                  \
    SWEEP(name, SINGLY, reduce, type, lanes)                                                                           \
    SWEEP(name, PARTLY, reduce, type, lanes)                                                                           \
    static vi name(const lw_windows *w, vi carried)                                                                    \
    {                                                                                                                  \
        static sweeper *const sweeps[] = {name##_ALONG, name##_ACROSS, name##_SINGLY,                                  \
                                          TAKES_SHORT_RUNS ? name##_PARTLY : NULL};                                    \
        return sweep_best(w, sweeps, lanes, (size_t)1 << lw_type_shift(type), carried);                                \
    }

/* Each defines `vi name(const lw_windows *, vi carried)`. */
#define SWEEPS(name, reduce, type, lanes) SWEEPS_BY(sweep, name, reduce, type, lanes)
#define HOT_SWEEPS(name, reduce, type, lanes) SWEEPS_BY(unrolled_sweep, name, reduce, type, lanes)

/* Pairs of rows go to `pairs`, and an odd one to `single`. */
static __attribute__((unused)) vi sweep_in_pairs(const lw_windows *w, sweeper *pairs, sweeper *single, vi carried)
{
    lw_windows part = *w;
    part.rows /= 2, part.src_row *= 2, part.dst_row *= 2;
    if (part.rows)
        carried = pairs(&part, carried);
    if (w->rows % 2 == 0)
        return carried;
    part.src += (ptrdiff_t)part.rows * part.src_row;
    part.dst = (char *)part.dst + (part.rows * part.dst_row << lw_type_shift(w->dst_type));
    part.rows = 1;
    return single(&part, carried);
}

/* Defines a sweeper that gives `reduce` pairs of rows where they share taps and fill vectors. */
#define STACKS(name, single, reduce, type, lanes)                                                                      \
    SWEEP(name, ALONG, reduce, type, lanes)                                                                            \
    SWEEP(name, ACROSS, reduce, type, lanes)                                                                           \
    static vi name##_pairs(const lw_windows *w, vi carried)                                                            \
    {                                                                                                                  \
        static sweeper *const sweeps[] = {name##_ALONG, name##_ACROSS};                                                \
        return sweep_best(w, sweeps, lanes, (size_t)1 << lw_type_shift(type), carried);                                \
    }                                                                                                                  \
    static vi name(const lw_windows *w, vi carried)                                                                    \
    {                                                                                                                  \
        const bool stacks = w->shared_taps && w->run >= (lanes) && w->pixels >= 4;                                     \
        return stacks ? sweep_in_pairs(w, name##_pairs, single, carried) : single(w, carried);                         \
    }
