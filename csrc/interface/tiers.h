/* The tiers of this build, and what each tells lowering about itself. */
#pragma once
#include "interface/view.h"

/* Each tier starts from its parent's values. None may change a result's bits between machines that run one tier. */
typedef struct {
    size_t vector_bytes;
    /* What one core can count on: at most the sizes of the smallest caches that the tier's CPUs have. */
    size_t l1_bytes, l2_bytes, last_cache_bytes;
    bool gains_by_streaming; /* one core writes memory faster past its caches */
    bool only_adds_float16;  /* a call that computes nothing in float16 is left to the parent */

    /* lw_kernels.scale */
    size_t longest_scaled_row; /* beyond it, stopping at each row's end costs a chain nothing */
    bool scales_by_columns;    /* faster than a chain does */

    /* lw_kernels.resize */
    double blend_cost; /* of one element, as a multiple of what it is with 32-byte vectors on x86 */
} lw_tuning;

struct lw_kernels;

/* Defined in csrc/kernels/<name>/tier.c. The functions have the tier's instructions, so they run only where those do.
 */
typedef struct lw_tier {
    const char *name;
    const struct lw_tier *parent;
    void (*install)(struct lw_kernels *kernels); /* overwrites the slots that it does better than its parent */
    void (*tune)(lw_tuning *tuning);             /* likewise; may be NULL */
} lw_tier;

/* NULL if this build has no such tier. It says nothing of the CPU. */
const lw_tier *lw_find_tier(const char *name);

/* These need a CPU that can run the tier. The table is new, or NULL without memory. */
struct lw_kernels *lw_new_kernels(const lw_tier *tier);
lw_tuning lw_tuning_of(const lw_tier *tier);
