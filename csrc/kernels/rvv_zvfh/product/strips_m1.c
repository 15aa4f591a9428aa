/* The product kernels for strips of LMUL 1. */
#define ELEMENT_BITS 16
#define LW_LMUL 1
#define STRIPS lw_strips_m1_f16_rvv_zvfh
#include "kernels/rvv/product/strip_table.h"
