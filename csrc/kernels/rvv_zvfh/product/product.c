/* Products in float16, which has twice the lanes. */
#define ELEMENT_BITS 16
#define OF_TYPE(name) name##_f16_rvv_zvfh
#include "kernels/rvv/product/slots.h"

void lw_install_product_rvv_zvfh(lw_kernels *kernels)
{
    kernels->product[LW_F16] = PRODUCT_KERNELS;
}
