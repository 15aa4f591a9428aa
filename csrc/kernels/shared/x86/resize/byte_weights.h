/* COARSE and SPLIT. Weights of one byte give twice the outputs for each shuffle. If they are split, a second
 * multiplication takes their low bits. Bytes are the unsigned factor, unless they are int8, whose weights are never
 * split or negative. */
#pragma once
#include "kernels/shared/x86/resize/row_pairs.h"

enum { WINDOWS = VECTOR_BYTES / 16 };

/* Takes whole vectors of windows, so the tables must go on to the end of one. */
LW_INLINE void byte_weights(lw_filter_tables w, row_pair io, size_t rows, size_t n, size_t fixed_taps, bool is_full,
                            int type, bool is_split)
{
    const size_t taps = fixed_taps == ANY_TAPS ? w.taps : fixed_taps;
    const size_t group = is_full ? 8 : w.group;
    const size_t pair_bytes = is_split ? 64 : 32, block_bytes = taps / 2 * pair_bytes;
    const char *block = w.weights;
    for (size_t i = 0; i < n;
         i += WINDOWS * group, w.offsets += WINDOWS, w.picks += VECTOR_BYTES, block += WINDOWS / 2 * block_bytes) {
        vi picks = load_whole(w.picks);
        HOLD(picks);
        ptrdiff_t offsets[WINDOWS];
        LW_EACH(j, WINDOWS) offsets[j] = w.offsets[j];
        const char *weights = block;
        vi sum[2] = {0};
        vi rest[2] = {0};
        EACH_ROW prefetch_line(io.src[r] + offsets[0], io.ahead);
        for (size_t k = 0; k < taps; k += 2, weights += pair_bytes) {
            vi upper = load_table(weights, weights + block_bytes);
            vi lower = is_split ? load_table(weights + 32, weights + 32 + block_bytes) : upper;
            HOLD(upper);
            if (is_split)
                HOLD(lower);
            EACH_ROW
            {
                const char *p = io.src[r] + (k * w.tap_step);
                const vi bytes = MM(shuffle_epi8)(load_sixteens(p, offsets), picks);
                sum[r] = MM(add_epi16)(sum[r], type == LW_U8 ? MM(maddubs_epi16)(bytes, upper)
                                                             : MM(maddubs_epi16)(upper, bytes));
                rest[r] = MM(add_epi16)(rest[r], MM(maddubs_epi16)(bytes, lower));
            }
        }
        EACH_ROW
        {
            const vi x = is_split ? MM(add_epi16)(sum[r], MM(srai_epi16)(rest[r], LW_ROW_BITS)) : sum[r];
            int16_t *out = (int16_t *)io.dst[r] + i;
            if (is_full)
                store_whole(out, x);
            else
                store_sixteens(out, 2 * group, x);
        }
    }
}
