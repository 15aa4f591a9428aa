/* lw_color, a block of the tables at a time. */
#include "kernels/avx2/resize/windows.h"
#include "kernels/avx2/vector.h"

#define for_unpacking(x) (x)

LW_INLINE __m256i load_eights(const char *row, ptrdiff_t a, ptrdiff_t b, ptrdiff_t c, ptrdiff_t d)
{
#define EIGHT(at) _mm256_castpd_si256(_mm256_broadcast_sd((const double *)(row + (at))))
    return _mm256_blend_epi32(_mm256_blend_epi32(EIGHT(a), EIGHT(b), 0x0C),
                              _mm256_blend_epi32(EIGHT(c), EIGHT(d), 0xC0), 0xF0);
}

LW_INLINE vi load_windows(const char *row, const int32_t *first, const int32_t *second, bool is_far)
{
    (void)second;
    return is_far ? load_eights(row, first[0], first[1], first[8], first[9])
                  : load_halves(row + first[0], row + first[4]);
}

LW_INLINE void store_three(char *dst, vi pixels)
{
    const vi squeeze = _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14, 0, 0, 0, 0));
    store_halves(dst, dst + 12, _mm256_shuffle_epi8(pixels, squeeze));
}

#include "kernels/shared/x86/resize/one_pass_color.h"

COLOR(lw_color_u8_avx2, LW_U8)
COLOR(lw_color_f32_avx2, LW_F32)
COLOR(lw_color_f16_avx2, LW_F16)

void lw_install_resize_color_avx2(lw_kernels *kernels)
{
    kernels->resize.color[LW_U8] = lw_color_u8_avx2;
    kernels->resize.color[LW_F32] = lw_color_f32_avx2;
    kernels->resize.color[LW_F16] = lw_color_f16_avx2;
}
