/* A compiled call: stages run one after another over the same arrays. Python builds it once per signature. */
#pragma once
#include "interface/epilogue.h"
#include "interface/tiers.h"

enum lw_driver_id {
    LW_DRIVER_CHAIN,
    LW_DRIVER_SCALING,
    LW_DRIVER_REORDER,
    LW_DRIVER_POOL,
    LW_DRIVER_POOL_PLANES,
    LW_DRIVER_POOL_LARGE,
    LW_DRIVER_POOL_SCANS,
    LW_DRIVER_CHECK_INDICES,
    LW_DRIVER_UNPOOL,
    LW_DRIVER_RESIZE,
    LW_DRIVER_GEMM,
    LW_DRIVER_TAP_LISTS,
    LW_DRIVER_WINOGRAD_SOURCE,
    LW_DRIVER_WINOGRAD,
    LW_DRIVER_ROWS,
    LW_DRIVER_WIDE_ROWS,
    LW_DRIVER_CROPS,
    LW_DRIVER_WARP,
    LW_DRIVER_CHECK_GEOMETRY,
    LW_DRIVER_DECODE,
    LW_DRIVER_LABELS,
    LW_DRIVER_CHECK_LOOKUP,
    LW_DRIVER_LOOKUP,
    LW_DRIVER_COUNT,
};

typedef struct {
    enum lw_driver_id driver;
    const void *parameters;        /* the driver's own struct */
    size_t units;                  /* independent pieces of work */
    double threads;                /* the most that its work is worth */
    bool is_per_item;              /* those two are for each index of the result's first axis */
    size_t scratch_bytes;          /* the driver's, for each thread */
    lw_epilogue_operands epilogue; /* the first post-ops, which the driver's kernels apply */
    lw_chain chain;                /* the rest */
} lw_stage;

/* What the NumPy array in one slot must be. */
typedef struct {
    uintptr_t dtype; /* the address of the dtype object */
    int32_t rank, itemsize;
    bool unaligned;
    bool may_be_result;  /* each element is read before the result's element at the same place is written */
    ptrdiff_t low, high; /* the bytes that it spans, from its data pointer */
    const lw_dim *dims;
} lw_array;

typedef struct {
    const struct lw_kernels *kernels;
    size_t array_count; /* slot 0 is the result */
    size_t scalar_count;
    size_t stage_count;
    size_t scratch_bytes;   /* the most that a stage and its chain need */
    size_t temporary_bytes; /* in which a stage leaves values for a later one; its slot follows those of the arrays */
    bool reads_dims;        /* its drivers look in `arrays` for some lengths and strides, so others will do as well */
    const lw_array *arrays;
    const lw_stage *stages;
} lw_program;

/* An array of a graph: so many bytes into the array in one slot of a run's list. */
typedef struct {
    size_t slot;
    ptrdiff_t offset;
} lw_place;

/* One layer of a block: where its stage's scratch is, and the buffer for some lines of its result, unless it is last.
 */
typedef struct {
    size_t scratch_offset, buffer_offset, line_bytes;
} lw_block_layer;

enum { LW_MOST_BLOCK_LAYERS = 3, LW_MOST_BLOCK_ARRAYS = 16 };

/* Programs that run together. The last stage of each is a two-dimensional convolution of one matrix, by LW_DRIVER_GEMM
 * or LW_DRIVER_TAP_LISTS. It writes slot 0, and the next reads that in place, in its slot 1 and in no other way. Those
 * arrays are dense with channels last, and need no memory. A unit is a part of the lines of an image of the result. */
typedef struct {
    size_t layer_count;
    const lw_block_layer *layers;
    size_t units, units_in_an_image, threads;
    size_t band_lines, band_steps; /* the lines of the result that are made at a time, and the tiles that those take */
    size_t scratch_bytes;
} lw_depthwise_block;

/* A program with the places of its arguments. */
typedef struct {
    uintptr_t program;               /* the address of an lw_program */
    const lw_place *arrays;          /* those of the program, then its temporary if it has one */
    const size_t *scalars;           /* the slots of its numbers */
    bool writes_out;                 /* its result is the caller's array, which alone may overlap what it reads */
    const lw_depthwise_block *block; /* NULL, or that of which this is the first layer and the next ones the others */
} lw_launch;

/* Programs that run one after another, without a return to Python. */
typedef struct {
    size_t launch_count;
    size_t array_count;  /* of all the programs, with one more each for a temporary */
    size_t scalar_count; /* of all the programs */
    const lw_launch *launches;
} lw_launch_list;

/* LW_DRIVER_CHAIN: the chain alone; a unit is `unit` elements. */
typedef struct {
    size_t count, unit;
} lw_span;

enum { LW_SCALED_ROWS = 512 }; /* the most in one call of the kernel */

/* LW_DRIVER_SCALING: the epilogue alone, whose affine steps are a product, a sum or difference, or both in that order.
 * Their operands repeat with `period`, or if that is 0 have one element for each row. The chain is bare. */
typedef struct {
    lw_view source;
    size_t count, period, row, unit_rows;
} lw_scaling;

/* LW_DRIVER_REORDER: moves blocks of the source's last two dims, transposing them if that is what the strides mean.
 * A bare chain's blocks go straight to `target`, whose dims are as long as the source's. A unit is one block. */
typedef struct {
    lw_view source, target;
    size_t block_rows, block_columns;
    bool goes_across; /* every block goes, as it is, to the slot transpose_across */
} lw_reorder;

enum lw_status {
    LW_DONE,
    LW_MISMATCH, /* an array is not what the program was built for, or the result is read-only */
    LW_OVERLAP,  /* the result may share memory with an input */
    LW_NO_MEMORY,
    LW_REJECTED /* a stage that checks values, such as indices, found a bad one */
};

/* What the caller has already made sure of. */
enum lw_trust { LW_TRUST_NOTHING, LW_TRUST_SIGNATURES, LW_TRUST_DISJOINT };

/* `arrays` holds the data pointers of arrays that have the program's signatures. */
int lw_may_overlap(const lw_program *program, char *const *arrays);

/* Writes nothing unless it returns LW_DONE. The caller provides the temporary, aligned to 64 bytes. */
int lw_run(const lw_program *program, char *const *arrays, const lw_number *scalars);

/* A program with its arguments. */
typedef struct {
    const lw_program *program;
    char *const *arrays;
    const lw_number *scalars;
} lw_call;

/* The same for a block, with a call for each of its layers. */
int lw_run_block(const lw_depthwise_block *block, const lw_call *calls);

/* The same for the stages from `begin` up to `end`, for a caller that has something to do between them. */
int lw_run_stages(const lw_program *program, size_t begin, size_t end, char *const *arrays, const lw_number *scalars);
