/* Copies, fills and transposes in plain C: all but the first are one strided loop. */
#include "kernels/portable/strided.h"

static void lw_copy_rows_portable(const lw_block *block)
{
    for (ptrdiff_t r = 0; r < (ptrdiff_t)block->rows; r++)
        memcpy(block->dst + (r * block->dst_row), block->src + (r * block->src_row), block->columns);
}

LW_KERNEL(lw_copy_strided_8_portable, lw_block, copy_elements(arguments, 1))
LW_KERNEL(lw_copy_strided_16_portable, lw_block, copy_elements(arguments, 2))
LW_KERNEL(lw_copy_strided_32_portable, lw_block, copy_elements(arguments, 4))
LW_KERNEL(lw_copy_strided_64_portable, lw_block, copy_elements(arguments, 8))

void lw_install_move_portable(lw_kernels *kernels)
{
    const lw_move_kernel strided[] = {lw_copy_strided_8_portable, lw_copy_strided_16_portable,
                                      lw_copy_strided_32_portable, lw_copy_strided_64_portable};
    kernels->copy_rows = lw_copy_rows_portable;
    for (int shift = 0; shift < 4; shift++)
        kernels->fill_rows[shift] = kernels->transpose[shift] = kernels->transpose_across[shift] =
            kernels->copy_strided[shift] = strided[shift];
}
