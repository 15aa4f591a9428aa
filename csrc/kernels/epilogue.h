/* The post-ops that a producer applies to its float32 values while they are still in registers:
 *     x = min(max(x * scale + bias + addend, low), high)
 * NaN propagates. A zeroed struct does nothing. Each slot says which parts it takes, and what indexes them. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

typedef struct {
    const float *scales, *biases; /* either may be NULL */
    const char *addend;           /* NULL, or rows that have the result's type and may be exactly the result's */
    ptrdiff_t addend_pitch;
    bool clamps;
    float low, high; /* never NaN; an open side is infinite */
} lw_epilogue;

/* Kernels have loops of their own for such a clamp, so that a ReLU does not pay for its open side. */
#define LW_HAS_UPPER_BOUND(epilogue) ((epilogue).clamps && (epilogue).high < __builtin_inff())
