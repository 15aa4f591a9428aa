/* The product kernels for strips of LMUL 1. */
#define ELEMENT_BITS 32
#define LW_LMUL 1
#define STRIPS lw_strips_m1_f32_rvv
#include "kernels/rvv/product/strip_table.h"
