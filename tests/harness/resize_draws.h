/* What the checks of resizing draw their cases from. */
#pragma once
#include "harness.h"

static inline int between(int low, int high)
{
    return low + (int)draw((size_t)high - low + 1);
}

/* Quarters, so that every sum is exact in any order. */
static inline float draw_weight(void)
{
    return (float)between(1, 4) / (draw(4) ? 4.0F : -4.0F);
}

/* Plain values, and for floats an occasional NaN or infinity. */
static inline void *draw_source(int type, size_t n)
{
    void *source = buffer(type, n, PLAIN);
    for (size_t i = draw(200); i < n; i += 1 + draw(200)) {
        if (type == LW_F32)
            ((float *)source)[i] = draw(2) ? __builtin_nanf("") : __builtin_inff();
        else if (type == LW_F16)
            ((uint16_t *)source)[i] = draw(2) ? 0x7E00 : 0xFC00;
    }
    return source;
}

/* The tiers may give a zero either sign. */
static inline void *result_buffer(int type, size_t n)
{
    void *result = buffer(type, n, PLAIN);
    tolerate(0, 1e-30);
    return result;
}
