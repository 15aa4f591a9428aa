/* Copies, fills and transposes. */
#include "kernels/shared/move/pixel_shuffle.h"

#include <riscv_vector.h>

LW_INLINE void shuffle_groups(char *dst, size_t dst_step, const char *src, ptrdiff_t src_step, const uint8_t *order,
                              size_t count)
{
    const size_t vl = SHUFFLE_BYTES;
    const vuint8m1_t indices = __riscv_vle8_v_u8m1(order, vl);
    for (; count; count--, dst += dst_step, src += src_step)
        __riscv_vse8((uint8_t *)dst, __riscv_vrgather(__riscv_vle8_v_u8m1((const uint8_t *)src, vl), indices, vl), vl);
}

#define BITS 8
#include "kernels/rvv/move/move_body.h"
#define BITS 16
#include "kernels/rvv/move/move_body.h"
#define BITS 32
#include "kernels/rvv/move/move_body.h"

#define COPY_ROWS(group)                                                                                               \
    for (ptrdiff_t r = 0; r < (ptrdiff_t)b.rows; r++) {                                                                \
        const uint8_t *src = (const uint8_t *)b.src + (r * b.src_row);                                                 \
        uint8_t *dst = (uint8_t *)b.dst + (r * b.dst_row);                                                             \
        for (size_t n = b.columns, vl; n; n -= vl, src += vl, dst += vl) {                                             \
            vl = __riscv_vsetvl_e8##group(n);                                                                          \
            __riscv_vse8(dst, __riscv_vle8_v_u8##group(src, vl), vl);                                                  \
        }                                                                                                              \
    }

/* Time goes with the grouping, not with the bytes moved, so short rows take a small one. */
static void lw_copy_rows_rvv(const lw_block *block)
{
    const lw_block b = *block;
    if (shuffle_short_rows(b))
        return;
    if (b.columns <= __riscv_vsetvlmax_e8m4()) {
        COPY_ROWS(m2)
    } else {
        COPY_ROWS(m8)
    }
}

void lw_install_move_rvv(lw_kernels *kernels)
{
    kernels->copy_rows = lw_copy_rows_rvv;
    kernels->fill_rows[0] = lw_fill_rows_8_rvv;
    kernels->fill_rows[1] = lw_fill_rows_16_rvv;
    kernels->fill_rows[2] = lw_fill_rows_32_rvv;
    kernels->transpose[0] = lw_transpose_8_rvv;
    kernels->transpose[1] = lw_transpose_16_rvv;
    kernels->transpose[2] = lw_transpose_32_rvv;
    kernels->copy_strided[0] = lw_copy_strided_8_rvv;
    kernels->copy_strided[1] = lw_copy_strided_16_rvv;
    kernels->copy_strided[2] = lw_copy_strided_32_rvv;
}
