/* Averages of windows. The tier first defines reduce_narrow_shape and byte_averages, as avx2/pool/ does. */
#pragma once
#include "kernels/shared/x86/pool/slides.h"

LW_INLINE void average(const lw_windows *w, group g, int type, vi *carried)
{
    vf sums[4];
    EACH_VECTOR sums[j] = v_load(type, SOURCE(0), 0, g.vl);
    for (size_t t = 1; t < w->tap_count; t++)
        EACH_VECTOR sums[j] = add_loaded(sums[j], v_load(type, SOURCE(t), 0, g.vl), type);
    finish_averages(w, g, type, (vf)*carried, sums);
}

/* The usual averages, without a test in their loops. */
LW_INLINE void plain_average(const lw_windows *w, group g, int type, vi *carried, int dst_type)
{
    lw_windows plain = {.dst = w->dst, .taps = w->taps, .tap_count = w->tap_count, .dst_type = dst_type};
    average(&plain, g, type, carried);
}

LW_INLINE void average_to_f32(const lw_windows *w, group g, int type, vi *carried)
{
    plain_average(w, g, type, carried, LW_F32);
}
LW_INLINE void average_to_f16(const lw_windows *w, group g, int type, vi *carried)
{
    plain_average(w, g, type, carried, LW_F16);
}

#define AVERAGE_SWEEPS(suffix, type) SWEEPS(average_##suffix, average, type, LANES)
#define AVERAGE_ENTRY(suffix, type) [type] = average_##suffix,
LW_AVERAGED_TYPES(AVERAGE_SWEEPS)
HOT_SWEEPS(average_f32_to_f32, average_to_f32, LW_F32, LANES)
HOT_SWEEPS(average_f32_to_f16, average_to_f16, LW_F32, LANES)
HOT_SWEEPS(average_f16_to_f32, average_to_f32, LW_F16, LANES)
HOT_SWEEPS(average_f16_to_f16, average_to_f16, LW_F16, LANES)
SLIDES(sliding_average_f32, LW_F32, SUM, LANES)
SLIDES(sliding_average_f16, LW_F16, SUM, LANES)
SWEEP(average_f32_both_ways, ACROSS, slide_both_ways, LW_F32, LANES)
SWEEP(average_f16_both_ways, ACROSS, slide_both_ways, LW_F16, LANES)

/* Takes 3x3 windows whose run is whole pixels, one tap apart, as rows of one pixel each. Returns false for others. */
static bool slid_both_ways(lw_windows w, int type, sweeper *sliding, vi reciprocal)
{
    if (w.columns != 3 || w.tap_count != 9 || w.rows != 1)
        return false;
    const ptrdiff_t step = w.taps[3] - w.taps[0];
    const size_t pixel = (size_t)step >> lw_type_shift(type);
    if (step <= 0 || w.taps[6] - w.taps[3] != step || pixel < 16 || w.run % pixel)
        return false;
    w.rows = w.run / pixel;
    w.run = w.dst_row = pixel;
    w.src_row = step;
    sweep_in_pairs(&w, type == LW_F32 ? average_f32_both_ways_ACROSS : average_f16_both_ways_ACROSS, sliding,
                   reciprocal);
    return true;
}

LW_INLINE bool reduce_average(const lw_windows *w, enum lw_type type)
{
    static sweeper *const sweeps[] = {LW_AVERAGED_TYPES(AVERAGE_ENTRY)};
    sweeper *chosen = sweeps[type];
    const bool is_plain = !w->divisors && !w->exact && !w->epilogue.clamps;
    sweeper *sliding = type == LW_F32 ? sliding_average_f32(w) : type == LW_F16 ? sliding_average_f16(w) : NULL;
    if (reduce_narrow_shape(w, type, SUM))
        return true;
    const vi reciprocal = (vi)MM(set1_ps)(1 / w->divisor);
    if (sliding && is_plain && w->dst_type == type && slid_both_ways(*w, type, sliding, reciprocal))
        return true;
    if (sliding)
        chosen = sliding;
    else if (is_plain && (type == LW_F32 || type == LW_F16) && w->dst_type == LW_F32)
        chosen = type == LW_F32 ? average_f32_to_f32 : average_f16_to_f32;
    else if (is_plain && (type == LW_F32 || type == LW_F16) && w->dst_type == LW_F16)
        chosen = type == LW_F32 ? average_f32_to_f16 : average_f16_to_f16;
    else if (lw_type_shift(type) == 0 && byte_averages(w, type))
        chosen = byte_averages(w, type);
    chosen(w, reciprocal);
    return true;
}
