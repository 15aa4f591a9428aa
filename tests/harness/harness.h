/* Holds each slot of a tier's table against portable. A family's file is made of loops like this one:
 *
 *     if (CHECKS(passes[LW_PASS_EXP]))
 *         for (const size_t *n = LENGTHS; *n; n++)
 *             CASE(kernels, "exp, n = %zu", *n) {
 *                 float *x = buffer(LW_F32, *n, ANY);
 *                 ...
 *                 kernels->passes[LW_PASS_EXP](program, *n);
 *             }
 *
 * The body runs three times on the same data: with portable, then with the tier, once with every buffer ending at a
 * guard page and once starting at one. All buffers must end up alike, sources and the bytes around them included. */
#pragma once
#include "kernels/kernels.h"

/* One for each family; main.c lists them. */
void check_passes(void);
void check_moves(void);
void check_pooling(void);
void check_pooling_scans(void);
void check_resize(void);
void check_resize_one_pass(void);
void check_resize_shrink(void);
void check_product(void);
void check_rows(void);
void check_crops(void);
void check_warps(void);
void check_camera(void);

/* Plain C for the slots that a table leaves NULL. */
void install_chain_references(lw_kernels *kernels);
void install_pooling_references(lw_kernels *kernels);
void install_resize_references(lw_kernels *kernels);
void install_crop_references(lw_kernels *kernels);

/* Plain C in place of portable kernels that need checking themselves. */
void install_product_references(lw_kernels *kernels);

/* Counts a slot as covered, and tells whether to run it: not if an earlier tier on the command line has the same. */
#define CHECKS(slot) claim_slot(&tested->slot)
extern const lw_kernels *tested;
extern lw_tuning tested_tuning;
bool claim_slot(const void *slot);

#define CASE(kernels, ...)                                                                                             \
    for (const lw_kernels *kernels = begin_case(__VA_ARGS__); kernels; /* NOLINT(bugprone-macro-parentheses) */        \
         (kernels) = next_run())
__attribute__((format(printf, 1, 2))) const lw_kernels *begin_case(const char *format, ...);
const lw_kernels *next_run(void);

/* Both sides of every vector boundary up to VLEN 1024, ascending. A zero ends the list. */
extern const size_t LENGTHS[];

typedef enum {
    ANY,   /* the type's whole range, with NaN, infinities, zeros, subnormals, limits and ties; any byte for bool */
    PLAIN, /* for floats, multiples of 1/8 within 16, whose sums are exact and often tie; for integers, as ANY */
    TINY,  /* for floats, -1, 0 and 1, whose sums are exact even in float16 */
    RARE   /* PLAIN, with one element in about 60 from ANY */
} values;

/* n elements, aligned to no more than their size. Within a CASE; at most MAX_BUFFERS of MAX_BYTES each. */
enum { MAX_BUFFERS = 48, MAX_BYTES = 1 << 20 };
void *buffer(int type, size_t n, values kind);

/* Lets the last buffer's elements differ by relative * |portable's| + absolute. Otherwise only NaNs' bits may. */
void tolerate(double relative, double absolute);

/* A number below `limit`. Within a CASE, each run draws the same. */
size_t draw(size_t limit);

/* An epilogue that does nothing, or has a ReLU, a ReLU6 or some other clamp. */
lw_epilogue draw_clamp(void);

/* Lanes of n results each, within a tolerance: any that a reading of so many may want, or else all. */
lw_lanes draw_lanes(size_t most, bool wants_all, size_t n, double tolerance);

/* The frame's own. */
void choose_cases(const char *pattern, bool are_timed); /* those whose label holds it */
void begin_tier(const char *name, const lw_kernels *portable, const lw_kernels *tier);
size_t cases_run(void);
size_t cases_failed(void);
double element_at(int type, const void *data, size_t i);
void fill(void *data, int type, size_t n, values kind);
extern uint64_t random_state;
void start_clock(void);
void stop_clock(void);
void begin_timed_case(void);
void end_timed_run(bool is_tier);
void print_time_header(void);
void print_case_time(const char *label);
void print_total_time(void);
