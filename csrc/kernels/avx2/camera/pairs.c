/* Both passes of a linear crop of bytes at once. A shuffle puts each output's two taps side by side, for one product.
 */
#include "kernels/avx2/camera/lanes.h"

/* For `count` lanes that are `gap` apart. */
LW_INLINE void make_row(const lw_pairs *arguments, size_t count, size_t gap, size_t rows, size_t parts)
{
    const lw_pairs k = *arguments;
    float *dst[LW_READING_LANES];
    vf scales[LW_READING_LANES];
    vf biases[LW_READING_LANES];
    LW_EACH(lane, count)
    {
        dst[lane] = arguments->lanes.dst[lane * gap];
        scales[lane] = _mm256_set1_ps(arguments->lanes.scales[lane * gap] / (1 << LW_WEIGHT_BITS));
        biases[lane] = _mm256_set1_ps(arguments->lanes.biases[lane * gap]);
    }
    const int32_t *begins = k.begins;
    const uint8_t *picks = k.picks;
    for (size_t i = 0; i < k.n; i += LANES, begins += 2 * parts, picks += 32 * parts) {
        __m256i taps[2][LW_READING_LANES];
        LW_EACH(row, rows) prefetch_line(k.rows[row] + begins[0], k.ahead);
        LW_EACH(part, parts)
        {
            __m256i windows[2];
            LW_EACH(row, rows)
            windows[row] = load_halves(k.rows[row] + begins[2 * part], k.rows[row] + begins[(2 * part) + 1]);
            __m256i own = load_32(picks + (32 * part));
            LW_EACH(lane, count)
            {
                LW_EACH(row, rows)
                {
                    const __m256i picked = _mm256_shuffle_epi8(windows[row], own);
                    taps[row][lane] = part ? _mm256_or_si256(taps[row][lane], picked) : picked;
                }
                own = _mm256_add_epi8(own, _mm256_set1_epi8((char)gap));
            }
        }
        __m256i weights[2] = {load_32(k.weights + (2 * i))};
        if (rows == 2) {
            weights[1] = _mm256_mulhrs_epi16(weights[0], _mm256_set1_epi16(k.lower_weight));
            weights[0] = _mm256_sub_epi16(weights[0], weights[1]);
        }
        LW_EACH(lane, count)
        {
            __m256i sum = _mm256_madd_epi16(taps[0][lane], weights[0]);
            if (rows == 2)
                sum = _mm256_add_epi32(sum, _mm256_madd_epi16(taps[1][lane], weights[1]));
            store_lane(dst[lane], i, _mm256_fmadd_ps(_mm256_cvtepi32_ps(sum), scales[lane], biases[lane]), k.n);
        }
    }
}

LW_INLINE void by_parts(const lw_pairs *k, size_t count, size_t gap, size_t rows)
{
    switch (k->parts) {
    case 1: make_row(k, count, gap, rows, 1); break;
    case 2: make_row(k, count, gap, rows, 2); break;
    default: make_row(k, count, gap, rows, 4);
    }
}

LW_INLINE void by_rows(const lw_pairs *k, size_t count, size_t gap)
{
    k->lower_weight ? by_parts(k, count, gap, 2) : by_parts(k, count, gap, 1);
}

static void lw_pairs_avx2(const lw_pairs *k)
{
    float *const *dst = k->lanes.dst;
    if (dst[1] && dst[2])
        dst[3] ? by_rows(k, 4, 1) : by_rows(k, 3, 1);
    else if (dst[1] || dst[2])
        by_rows(k, 2, dst[1] ? 1 : 2);
    else
        by_rows(k, 1, 1);
}

void lw_install_camera_pairs_avx2(lw_kernels *kernels)
{
    kernels->camera.pairs = lw_pairs_avx2;
}
