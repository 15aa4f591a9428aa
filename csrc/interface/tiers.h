/* The tiers of this build, and what each tells lowering about itself. */
#pragma once
#include "interface/view.h"

/* Each tier starts from its parent's values. Those that depend on the machine must not change a result's bits. */
typedef struct {
    size_t vector_bytes;
    /* What one core can count on: at most the sizes of the smallest caches that the tier's CPUs have. */
    size_t l1_bytes, l2_bytes, last_cache_bytes;
    bool gains_by_streaming; /* one core writes memory faster past its caches */
    bool only_adds_float16;  /* a call that computes nothing in float16 is left to the parent */

    /* lw_kernels.scale */
    size_t longest_scaled_row; /* beyond it, stopping at each row's end costs a chain nothing */
    bool scales_by_columns;    /* faster than a chain does */

    /* lw_kernels.pool: the loops that it has for special windows, and what its general ones are bad at */
    size_t narrow_pixel_bytes;  /* a pixel below this wastes so many lanes that whole rows are pooled as one run */
    size_t sliding_pixel_bytes; /* a pixel below this is too narrow for a sliding loop to pay */
    bool slides_in_fours;       /* four windows of 3 or more taps at stride 1 share loads, across or down */
    bool slides_along_rows;     /* windows of 3 or 5 taps at stride 1, or 3 at stride 2, share loads along a row */
    bool slides_byte_maxima;    /* as well as float32 and averages of float16, which any sliding loop takes */
    bool slides_float16_maxima; /* likewise */
    bool stacks_maxima;         /* two windows, one above the other, read their shared taps once */
    bool has_2x2_loop;          /* for LW_SQUARE_WINDOWS, from float32 to float32 */
    bool converts_in_2x2_loop;  /* which also clamps, stores any type, and averages any type */
    bool pairs_any_average;     /* the loop for LW_PAIRED_WINDOWS averages more than float32 and float16 */
    bool planes_only_halve;     /* `planes` has loops only for stride 2, whose lanes short rows leave idle */
    bool distant_taps_are_slow; /* many that are far apart outrun the prefetchers and meet in the same cache sets */
    size_t total_lanes;         /* of a vector of `total`, if a partial one costs as much as several; else 0 */

    /* lw_kernels.resize */
    double blend_cost; /* of one element, as a multiple of what it is with 32-byte vectors on x86 */

    /* lw_kernels.product */
    size_t tile_rows, panel_bytes; /* the sums that a tile keeps in registers */
    size_t product_vector_bytes;   /* of their vectors, which may be wider than those of the kernels above */
    bool wants_full_panels;        /* one of three vectors takes as long as one of four */
    bool wants_adjacent_taps;      /* a first layer pays for the address of each value that does not follow the last */
    size_t block_bytes;            /* of the rows of a source that stay in the cache while all the weights go by */
    size_t fetched_bytes;          /* an array this large is worth fetching ahead; 0 if the kernels do not */
    double transform_cost;         /* of a vector at one point of a Winograd tile, in multiply-adds of a vector */
    double memory_cost;            /* of a byte of weights that is not in the caches, likewise */
} lw_tuning;

struct lw_kernels;

/* Defined in csrc/kernels/<name>/tier.c. Its functions have the tier's instructions, and run only where those do. */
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
