/* The product kernels for strips of LMUL 2. */
#define ELEMENT_BITS 32
#define LW_LMUL 2
#define STRIPS lw_strips_m2_f32_rvv
#include "kernels/rvv/product/strip_table.h"
