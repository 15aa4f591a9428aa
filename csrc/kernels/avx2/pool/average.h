/* Averages of windows. */
#pragma once
#include "kernels/avx2/pool/shapes.h"
#include "kernels/avx2/pool/slides.h"

LW_INLINE void average(const lw_windows *w, group g, int type, __m256i *carried)
{
    vf sums[4];
    EACH_VECTOR sums[j] = v_load(type, SOURCE(0), 0, g.vl);
    for (size_t t = 1; t < w->tap_count; t++)
        EACH_VECTOR sums[j] = add_loaded(sums[j], v_load(type, SOURCE(t), 0, g.vl), type);
    finish_averages(w, g, type, (vf)*carried, sums);
}

/* Bytes add up in 16-bit lanes, which hold 256 of them. */
LW_INLINE void average_bytes(const lw_windows *w, group g, int type, __m256i *carried)
{
    __m256i sums[4];
    EACH_VECTOR sums[j] = _mm256_setzero_si256();
    for (size_t t = 0; t < w->tap_count; t++) {
        EACH_VECTOR
        {
            const __m128i x = load_16(SOURCE(t));
            sums[j] = _mm256_add_epi16(sums[j], type == LW_I8 ? _mm256_cvtepi8_epi16(x) : _mm256_cvtepu8_epi16(x));
        }
    }
    const bool adjacent = __builtin_constant_p(g.at_step) && g.at_step == 16;
    LW_UNROLL for (size_t half = 0; half < 2; half++)
    {
        vf x[4];
        EACH_VECTOR
        {
            const __m256i pair = sums[adjacent ? (2 * half) + (j / 2) : j];
            const __m128i part =
                (adjacent ? j % 2 : half) ? _mm256_extracti128_si256(pair, 1) : _mm256_castsi256_si128(pair);
            x[j] = _mm256_cvtepi32_ps(type == LW_I8 ? _mm256_cvtepi16_epi32(part) : _mm256_cvtepu16_epi32(part));
        }
        const size_t skip = half * (adjacent ? 4 * LANES : LANES);
        finish_averages(w,
                        (group){.at = g.at + skip,
                                .at_step = adjacent ? LANES : g.at_step,
                                .along = g.along + skip,
                                .along_step = adjacent ? LANES : 0,
                                .vectors = g.vectors,
                                .vl = LANES},
                        type, (vf)*carried, x);
    }
}

/* The usual averages, without a test in their loops. */
LW_INLINE void plain_average(const lw_windows *w, group g, int type, __m256i *carried, int dst_type)
{
    lw_windows plain = {.dst = w->dst, .taps = w->taps, .tap_count = w->tap_count, .dst_type = dst_type};
    average(&plain, g, type, carried);
}

LW_INLINE void average_to_f32(const lw_windows *w, group g, int type, __m256i *carried)
{
    plain_average(w, g, type, carried, LW_F32);
}
LW_INLINE void average_to_f16(const lw_windows *w, group g, int type, __m256i *carried)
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
SWEEP(average_i8_bytes, ALONG, average_bytes, LW_I8, 16)
SWEEP(average_u8_bytes, ALONG, average_bytes, LW_U8, 16)
SWEEP(average_i8_bytes, ACROSS, average_bytes, LW_I8, 16)
SWEEP(average_u8_bytes, ACROSS, average_bytes, LW_U8, 16)

/* Takes 3x3 windows whose run is whole pixels, one tap apart, as rows of one pixel each. Returns false for others. */
static bool slid_both_ways(lw_windows w, int type, sweeper *sliding, __m256i reciprocal)
{
    if (w.columns != 3 || w.tap_count != 9 || w.rows != 1)
        return false;
    const ptrdiff_t step = w.taps[3] - w.taps[0];
    const size_t pixel = (size_t)step >> lw_type_shift(type);
    if (step <= 0 || w.taps[6] - w.taps[3] != step || pixel < 2 * (size_t)LANES || w.run % pixel)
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
    const __m256i reciprocal = (__m256i)_mm256_set1_ps(1 / w->divisor);
    if (sliding && is_plain && w->dst_type == type && slid_both_ways(*w, type, sliding, reciprocal))
        return true;
    if (sliding)
        chosen = sliding;
    else if (is_plain && (type == LW_F32 || type == LW_F16) && w->dst_type == LW_F32)
        chosen = type == LW_F32 ? average_f32_to_f32 : average_f16_to_f32;
    else if (is_plain && (type == LW_F32 || type == LW_F16) && w->dst_type == LW_F16)
        chosen = type == LW_F32 ? average_f32_to_f16 : average_f16_to_f16;
    else if (lw_type_shift(type) == 0 && w->run >= 64 && (w->run % 64 == 0 || w->run > 256 || w->pixels < 4))
        chosen = type == LW_I8 ? average_i8_bytes_ALONG : average_u8_bytes_ALONG;
    else if (lw_type_shift(type) == 0 && w->run >= 16 && w->pixels >= 4)
        chosen = type == LW_I8 ? average_i8_bytes_ACROSS : average_u8_bytes_ACROSS;
    chosen(w, reciprocal);
    return true;
}
