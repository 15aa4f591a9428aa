/* Maxima of windows with their indices. */
#pragma once
#include "kernels/avx2/pool/shapes.h"

/* Every type but int32 is exact in float32; int32 is carried as bits. */
LW_INLINE void argmax(const lw_windows *w, group g, int type, __m256i *carried)
{
    const int held = type == LW_I32 ? LW_F32 : type;
    vf best[4];
    vf winner[4];
    (void)carried;
    EACH_VECTOR best[j] = v_load(held, SOURCE(0), 0, g.vl);
    EACH_VECTOR winner[j] = (vf)_mm256_set1_epi32(w->positions[0]);
    for (size_t t = 1; t < w->tap_count; t++) {
        const vf position = (vf)_mm256_set1_epi32(w->positions[t]);
        EACH_VECTOR
        {
            const vf x = v_load(held, SOURCE(t), 0, g.vl);
            vm wins = type == LW_I32 ? (vf)_mm256_cmpgt_epi32((__m256i)x, (__m256i)best[j]) : v_lt(best[j], x, g.vl);
            if (type == LW_F32 || type == LW_F16 || type == LW_BF16)
                wins = _mm256_or_ps(wins, v_ne(x, x, g.vl));
            best[j] = v_select(wins, x, best[j], g.vl);
            winner[j] = v_select(wins, position, winner[j], g.vl);
        }
    }
    EACH_VECTOR v_store(held, w->dst, AT, best[j], g.vl);
    EACH_VECTOR v_store(LW_F32, w->winners, AT, winner[j], g.vl);
}

#define ARGMAX_SWEEPS(suffix, type) SWEEPS(argmax_##suffix, argmax, type, LANES)
#define ARGMAX_ENTRY(suffix, type) [type] = argmax_##suffix,
LW_POOLED_TYPES(ARGMAX_SWEEPS)

LW_INLINE bool reduce_argmax(const lw_windows *w, int type)
{
    static sweeper *const sweeps[] = {LW_POOLED_TYPES(ARGMAX_ENTRY)};
    sweeps[type](w, NONE);
    return true;
}
