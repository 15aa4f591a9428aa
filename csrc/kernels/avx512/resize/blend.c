/* Weighted sums of whole runs of bytes. */
#include "kernels/avx2/handovers.h"
#include "kernels/avx512/elements.h"
#include "kernels/shared/x86/resize/fixed_blend.h"

LW_INLINE void store_even_odd(int16_t *dst, vi even, vi odd, size_t n)
{
    store_whole(dst, _mm512_shuffle_i64x2(even, odd, 0x44));
    if (n > LW_EVEN_ODD_BLOCK)
        store_whole(dst + LW_EVEN_ODD_BLOCK, _mm512_shuffle_i64x2(even, odd, 0xEE));
}

#include "kernels/shared/x86/resize/even_odd.h"

LW_KERNEL(lw_blend_even_odd_u8_avx512, lw_blend, blend_even_odd(arguments))
LW_KERNEL(lw_blend_fixed_i16_i8_avx512, lw_blend,
          arguments->n < VECTOR_BYTES ? lw_blend_fixed_i16_i8_avx2(arguments) : blend_fixed(arguments, LW_I8))
LW_KERNEL(lw_blend_fixed_i16_u8_avx512, lw_blend,
          arguments->n < VECTOR_BYTES ? lw_blend_fixed_i16_u8_avx2(arguments) : blend_fixed(arguments, LW_U8))

void lw_install_resize_blend_avx512(lw_kernels *kernels)
{
    kernels->resize.blend[LW_BLEND_EVEN_ODD_U8] = lw_blend_even_odd_u8_avx512;
    kernels->resize.blend[LW_BLEND_FIXED_I16_I8] = lw_blend_fixed_i16_i8_avx512;
    kernels->resize.blend[LW_BLEND_FIXED_I16_U8] = lw_blend_fixed_i16_u8_avx512;
}
