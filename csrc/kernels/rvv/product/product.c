/* Products in float32. */
#define ELEMENT_BITS 32
#define OF_TYPE(name) name##_f32_rvv
#include "kernels/rvv/product/slots.h"

void lw_install_product_rvv(lw_kernels *kernels)
{
    kernels->product[LW_F32] = PRODUCT_KERNELS;
}

void lw_tune_product_rvv(lw_tuning *tuning)
{
    tuning->tile_rows = TILE_ROWS;
    tuning->product_vector_bytes = register_lanes() * sizeof(element);
    tuning->panel_bytes = WIDEST_LMUL * tuning->product_vector_bytes;
    tuning->wants_full_panels = true;
    tuning->wants_adjacent_taps = true;
    tuning->fetched_bytes = 0;
    tuning->transform_cost = 7;
    tuning->memory_cost = 0.17;
}
