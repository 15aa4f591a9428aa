/* lw_color, two blocks of the tables at a time. */
#include "kernels/avx512/resize/windows.h"

/* The tables give a block's quarters in the order 0, 2, 1, 3. */
LW_INLINE vi for_unpacking(vi x)
{
    return _mm512_permutexvar_epi64(_mm512_setr_epi64(0, 4, 2, 6, 1, 5, 3, 7), x);
}

LW_INLINE vi load_windows(const char *row, const int32_t *first, const int32_t *second, bool is_far)
{
    if (!is_far)
        return load_sixteens(row, (ptrdiff_t[]){first[0], first[4], second[0], second[4]});
    const int32_t offsets[] = {first[0], first[1], first[8], first[9], second[0], second[1], second[8], second[9]};
    vi x = _mm512_castsi128_si512(_mm_loadu_si64(row + offsets[0]));
    LW_EACH(i, 7) x = _mm512_mask_broadcastq_epi64(x, 2U << i, _mm_loadu_si64(row + offsets[i + 1]));
    return x;
}

LW_INLINE void store_three(char *dst, vi pixels)
{
    const vi squeeze = _mm512_broadcast_i32x4(_mm_setr_epi8(0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14, 0, 0, 0, 0));
    const vi order = _mm512_setr_epi32(0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14, 0, 0, 0, 0);
    _mm512_mask_storeu_epi32(dst, 0x0FFF, _mm512_permutexvar_epi32(order, _mm512_shuffle_epi8(pixels, squeeze)));
}

#include "kernels/shared/x86/resize/one_pass_color.h"

COLOR(lw_color_u8_avx512, LW_U8)
COLOR(lw_color_f32_avx512, LW_F32)
COLOR(lw_color_f16_avx512, LW_F16)

void lw_install_resize_color_avx512(lw_kernels *kernels)
{
    kernels->resize.color[LW_U8] = lw_color_u8_avx512;
    kernels->resize.color[LW_F32] = lw_color_f32_avx512;
    kernels->resize.color[LW_F16] = lw_color_f16_avx512;
}
