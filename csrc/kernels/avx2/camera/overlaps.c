/* The test of non-maximum suppression. A quotient for every box costs less than a branch that often goes wrong. */
#include "kernels/avx2/bytes.h"

LW_INLINE __m256d shared_length(double low, double high, const double *lows, const double *highs)
{
    const __m256d length = _mm256_sub_pd(_mm256_min_pd(_mm256_set1_pd(high), _mm256_loadu_pd(highs)),
                                         _mm256_max_pd(_mm256_set1_pd(low), _mm256_loadu_pd(lows)));
    return _mm256_max_pd(length, _mm256_setzero_pd());
}

static bool lw_overlaps_avx2(const lw_kept_boxes *kept, const double *box, double threshold)
{
    for (size_t i = 0; i < kept->count; i += 4) {
        const __m256d shared = _mm256_mul_pd(shared_length(box[0], box[2], kept->x1 + i, kept->x2 + i),
                                             shared_length(box[1], box[3], kept->y1 + i, kept->y2 + i));
        const __m256d both = _mm256_add_pd(_mm256_loadu_pd(kept->areas + i), _mm256_set1_pd(box[5]));
        const __m256d ratio = _mm256_div_pd(shared, _mm256_sub_pd(both, shared));
        const __m256d is_alike = _mm256_cmp_pd(_mm256_loadu_pd(kept->classes + i), _mm256_set1_pd(box[4]), _CMP_EQ_OQ);
        if (!_mm256_testz_pd(_mm256_cmp_pd(ratio, _mm256_set1_pd(threshold), _CMP_GT_OQ), is_alike))
            return true;
    }
    return false;
}

void lw_install_camera_overlaps_avx2(lw_kernels *kernels)
{
    kernels->camera.overlaps = lw_overlaps_avx2;
}
