/* A loop over a run that is usually many vectors long. Whole vectors need no vsetvli and no count, which leaves one
 * scalar instruction for each pointer and one branch. */
#pragma once
#include "kernels/kernels.h"

#include <riscv_vector.h>

/* Runs the statements with each `vl` of n elements. They must move `cursor` on by `step` times vl. `lanes` is as in
 * e32m8. */
#define ALONG_RUN(n, lanes, cursor, step, ...)                                                                         \
    {                                                                                                                  \
        size_t vl = PASTE(__riscv_vsetvlmax_, lanes, )();                                                              \
        const size_t rest = (n) & (vl - 1);                                                                            \
        for (const void *end = (cursor) + (((n) - rest) * (step)); (cursor) != end;) {                                 \
            __VA_ARGS__;                                                                                               \
        }                                                                                                              \
        vl = rest;                                                                                                     \
        if (rest) {                                                                                                    \
            __VA_ARGS__;                                                                                               \
        }                                                                                                              \
    }
