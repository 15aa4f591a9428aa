/* The element-by-element copy, which vector tiers also use for blocks too small for their vectors. */
#pragma once
#include "kernels/kernels.h"

LW_INLINE void copy_elements(const lw_block *block, size_t size)
{
    const lw_block b = *block;
    for (ptrdiff_t r = 0; r < (ptrdiff_t)b.rows; r++) {
        char *dst = b.dst + (r * b.dst_row);
        const char *src = b.src + (r * b.src_row);
        _Pragma("GCC unroll 4") for (ptrdiff_t c = 0; c < (ptrdiff_t)b.columns; c++)
            memcpy(dst + (c * b.dst_column), src + (c * b.src_column), size);
    }
}
