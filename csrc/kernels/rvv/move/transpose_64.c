/* The transpose of 64-bit elements, which wide sums need. Vectors go along the longer side. */
#include "kernels/kernels.h"

#include <riscv_vector.h>

static void lw_transpose_64_rvv(const lw_block *block)
{
    const lw_block b = *block;
    assert((((uintptr_t)b.dst | (uintptr_t)b.src | b.dst_row | b.src_column) & 7) == 0);
    if (b.rows >= b.columns) {
        for (size_t r = 0, vl; r < b.rows; r += vl) {
            vl = __riscv_vsetvl_e64m4(b.rows - r);
            uint64_t *dst = (uint64_t *)(b.dst + ((ptrdiff_t)r * b.dst_row));
            const char *src = b.src + (8 * r);
            for (size_t c = 0; c < b.columns; c++, src += b.src_column)
                __riscv_vsse64(dst + c, b.dst_row, __riscv_vle64_v_u64m4((const uint64_t *)src, vl), vl);
        }
        return;
    }
    for (size_t c = 0, vl; c < b.columns; c += vl) {
        vl = __riscv_vsetvl_e64m4(b.columns - c);
        const uint64_t *src = (const uint64_t *)(b.src + ((ptrdiff_t)c * b.src_column));
        char *dst = b.dst + (8 * c);
        for (size_t r = 0; r < b.rows; r++, dst += b.dst_row)
            __riscv_vse64((uint64_t *)dst, __riscv_vlse64_v_u64m4(src + r, b.src_column, vl), vl);
    }
}

void lw_install_transpose_64_rvv(lw_kernels *kernels)
{
    kernels->transpose[3] = lw_transpose_64_rvv;
}
