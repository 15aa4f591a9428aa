/* Four lines go side by side, a vector of each. They hide each other's latency, and share the shuffles that join lanes.
 * Where fewer are left the last is repeated, so a line's results do not depend on its place. */
#include "kernels/avx512/rows/short_lines.h"

#include "kernels/avx512/parts.h"
#include "kernels/shared/rows/terms.h"
#include "kernels/shared/x86/prefetch.h"

enum {
    LONGEST = 16 * LANES,        /* from here on, one line at a time is as fast */
    LONGEST_POWERS = 64 * LANES, /* longer sums are taken in pieces */
};

typedef struct {
    const float *src[PARTS];
    float *dst[PARTS];
    vf centre, factor, total;
    ptrdiff_t next_block;
} four_lines;

/* Lanes outside the mask keep `total`. A maximum keeps NaN from either side. */
LW_INLINE __m512 joined(int kernel, __m512 total, __m512 x, __mmask16 lanes)
{
    if (kernel != LW_ROW_MAX)
        return _mm512_mask_add_ps(total, lanes, total, x);
    return _mm512_mask_max_ps(total, _mm512_mask_cmp_ps_mask(lanes, total, total, _CMP_ORD_Q), total, x);
}

LW_INLINE void take_vectors(int kernel, four_lines *lines, size_t at, __mmask16 lanes)
{
    vf x;
    LW_EACH(j, PARTS) x.part[j] = _mm512_maskz_loadu_ps(lanes, lines->src[j] + at);
    if (kernel == LW_ROW_EXP || kernel == LW_ROW_SQUARES) /* these find the block in the cache */
        LW_EACH(j, PARTS) prefetch_line(lines->src[j] + at, lines->next_block);
    x = term_of(kernel, x, lines->centre, lines->factor, PARTS);
    if (has_dst(kernel))
        LW_EACH(j, PARTS) _mm512_mask_storeu_ps(lines->dst[j] + at, lanes, x.part[j]);
    LW_EACH(j, PARTS) lines->total.part[j] = joined(kernel, lines->total.part[j], x.part[j], lanes);
}

/* Lane j joins all those of part j. */
LW_INLINE __m512 over_lanes(int kernel, vf x)
{
#define JOIN(a, b) joined(kernel, a, b, 0xFFFF)
    __m512 two[2];
    LW_EACH(j, 2)
    two[j] = JOIN(_mm512_shuffle_ps(x.part[2 * j], x.part[(2 * j) + 1], 0x88),
                  _mm512_shuffle_ps(x.part[2 * j], x.part[(2 * j) + 1], 0xDD));
    __m512 four = JOIN(_mm512_shuffle_ps(two[0], two[1], 0x88), _mm512_shuffle_ps(two[0], two[1], 0xDD));
    four = JOIN(four, _mm512_shuffle_f32x4(four, four, 0x4E));
    return JOIN(four, _mm512_shuffle_f32x4(four, four, 0xB1));
}

LW_INLINE void along(int kernel, lw_row_block block)
{
    const size_t last = (block.n - 1) / LANES * LANES;
    const __mmask16 last_lanes = (__mmask16)((1U << (block.n - last)) - 1);
    four_lines lines = {.next_block = (ptrdiff_t)block.lines * block.src_pitch};
    for (size_t first = 0; first < block.lines; first += PARTS) {
        const size_t count = lw_min(block.lines - first, PARTS);
        LW_EACH(j, PARTS)
        {
            const ptrdiff_t line = (ptrdiff_t)(first + lw_min(j, count - 1));
            lines.src[j] = (const float *)(block.src + (line * block.src_pitch));
            lines.dst[j] = has_dst(kernel) ? (float *)(block.dst + (line * block.dst_pitch)) : NULL;
            lines.centre.part[j] = _mm512_set1_ps(has_centre(kernel) ? block.centres[line] : 0);
            lines.factor.part[j] = _mm512_set1_ps(has_factor(kernel) ? block.factors[line] : 0);
        }
        lines.total = splat(kernel == LW_ROW_MAX ? -INFINITY : 0);
        for (size_t at = 0; at < last; at += LANES)
            take_vectors(kernel, &lines, at, 0xFFFF);
        take_vectors(kernel, &lines, last, last_lanes);
        if (has_statistic(kernel))
            _mm512_mask_storeu_ps(block.statistics + first, (__mmask16)((1U << count) - 1),
                                  over_lanes(kernel, lines.total));
    }
}

bool lw_took_short_lines_avx512(int kernel, const lw_row_block *block)
{
    switch (block->n <= (kernel == LW_ROW_EXP ? LONGEST_POWERS : LONGEST) ? kernel : LW_ROW_COUNT) {
    case LW_ROW_SUM: along(LW_ROW_SUM, *block); return true;
    case LW_ROW_SQUARES: along(LW_ROW_SQUARES, *block); return true;
    case LW_ROW_MAX: along(LW_ROW_MAX, *block); return true;
    case LW_ROW_EXP: along(LW_ROW_EXP, *block); return true;
    case LW_ROW_SCALE: along(LW_ROW_SCALE, *block); return true;
    default: return false;
    }
}
