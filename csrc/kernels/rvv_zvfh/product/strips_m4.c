/* The product kernels for strips of LMUL 4. */
#define ELEMENT_BITS 16
#define LW_LMUL 4
#define STRIPS lw_strips_m4_f16_rvv_zvfh
#include "kernels/rvv/product/strip_table.h"
