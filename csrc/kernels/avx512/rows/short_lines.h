/* The loops of softmax and the norms along short lines. */
#pragma once
#include "kernels/kernels.h"

/* Returns false, having done nothing, for other kernels and for long lines. */
bool lw_took_short_lines_avx512(int kernel, const lw_row_block *block);
