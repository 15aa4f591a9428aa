/* The product kernels for strips of LMUL 4. */
#define ELEMENT_BITS 32
#define LW_LMUL 4
#define STRIPS lw_strips_m4_f32_rvv
#include "kernels/rvv/product/strip_table.h"
