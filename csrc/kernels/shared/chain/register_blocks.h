/* What register_steps.h needs, for a tier whose `block` is an array of `vectors` vectors from element `at` on.
 * The tier adds DATA, CONDITION and STORE. */
#pragma once
#include "kernels/kernels.h"

#define EACH(expression)                                                                                               \
    LW_UNROLL for (size_t j = 0; j < vectors; j++)                                                                     \
    {                                                                                                                  \
        __attribute__((unused)) const vf x = block[j];                                                                 \
        block[j] = (expression);                                                                                       \
    }
#define AT(type, data) opaque((char *)(data) + (at << lw_type_shift(type)))
#define LOAD(type) EACH(DATA(type))
#define QUANTIZE EACH(QUOTIENT(SCALAR))
#define VALUE (step->value)

/* Hides how an address was made. GCC would otherwise keep every vector's offset, for every type, on the stack. */
LW_INLINE char *opaque(char *address)
{
    __asm__("" : "+r"(address));
    return address;
}
