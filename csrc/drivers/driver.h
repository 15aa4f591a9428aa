/* What a driver is given, and the services that all drivers share. Drivers know no instruction set. */
#pragma once
#include "kernels/kernels.h"

#include <stdatomic.h>

/* One thread's part in one stage. */
typedef struct {
    const lw_kernels *kernels;
    const lw_epilogue_operands *epilogue;
    const lw_chain *chain;
    const void *parameters;
    char *const *arrays;        /* data pointers, by slot */
    const lw_array *signatures; /* of those arrays */
    const lw_number *scalars;
    char *scratch; /* the driver's own; 64-byte aligned */
    char *chain_scratch;
    atomic_bool *rejected; /* set to end the call with LW_REJECTED after this stage */
} lw_work;

/* Does units [begin, end). The result may not depend on how the units are split into calls. */
typedef void lw_driver(const lw_work *work, size_t begin, size_t end);

lw_driver lw_drive_chain;
lw_driver lw_drive_scaling;
lw_driver lw_drive_reorder;
lw_driver lw_drive_resize;
lw_driver lw_drive_pool;
lw_driver lw_drive_pool_planes;
lw_driver lw_drive_pool_large;
lw_driver lw_drive_pool_scans;
lw_driver lw_drive_check_indices;
lw_driver lw_drive_unpool;
lw_driver lw_drive_gemm;
lw_driver lw_drive_tap_lists;
lw_driver lw_drive_winograd_source;
lw_driver lw_drive_winograd;
lw_driver lw_drive_rows;
lw_driver lw_drive_wide_rows;
lw_driver lw_drive_crops;
lw_driver lw_drive_warp;
lw_driver lw_drive_check_geometry;
lw_driver lw_drive_decode;
lw_driver lw_drive_labels;
lw_driver lw_drive_check_lookup;
lw_driver lw_drive_lookup;

/* The address of the view's element 0. */
LW_INLINE char *lw_view_base(const lw_work *work, const lw_view *view)
{
    return (view->slot == LW_SCALARS_SLOT ? (char *)work->scalars : work->arrays[view->slot]) + view->offset;
}

/* The address of element `index`. */
LW_INLINE char *lw_view_locate(const lw_work *work, const lw_view *view, size_t index)
{
    char *address = lw_view_base(work, view);
    for (int d = view->rank - 1; d > 0; d--) {
        address += (ptrdiff_t)(index % view->dims[d].size) * view->dims[d].stride;
        index /= view->dims[d].size;
    }
    return address + ((ptrdiff_t)index * view->dims[0].stride);
}

/* The address of elements [start, start + n) if they lie side by side as a kernel needs them, else NULL. */
LW_INLINE char *lw_view_run(const lw_work *work, const lw_view *view, size_t start, size_t n)
{
    const lw_dim *inner = &view->dims[view->rank - 1];
    if (view->swapped || view->unaligned || inner->stride != (ptrdiff_t)1 << lw_type_shift(view->type))
        return NULL;
    if (view->rank > 1 && (start % inner->size) + n > inner->size)
        return NULL;
    return lw_view_locate(work, view, start);
}

/* Elements [start, start + n) as `type`: in place if they can be, else in `buffer`. Takes any view. */
const void *lw_view_read(const lw_work *work, const lw_view *view, enum lw_type type, size_t start, size_t n,
                         void *buffer);

/* The same, always into `buffer`. */
void lw_view_gather(const lw_work *work, const lw_view *view, enum lw_type type, size_t start, size_t n, void *buffer);

/* Stores n values of `type` as elements [start, start + n). */
void lw_view_write(const lw_work *work, const lw_view *view, enum lw_type type, size_t start, size_t n,
                   const void *values);

/* Converts with one rounding, to a type that a result may have or to float64, which takes integers rounded to odd. */
void lw_convert(const lw_kernels *kernels, void *dst, int dst_type, const void *src, int src_type, size_t n);

/* Copies a block of elements of `1 << shift` bytes with the kernel that suits its strides. */
void lw_move_block(const lw_kernels *kernels, lw_block block, int shift, bool unaligned, bool swap_bytes);

/* Repeats the first `period` bytes of dst until it holds `bytes`. */
void lw_repeat(const lw_kernels *kernels, char *dst, size_t period, size_t bytes);

LW_INLINE float lw_bound_value(const lw_work *work, const lw_bound *bound)
{
    return bound->number.rank ? (float)*(const double *)lw_view_base(work, &bound->number) : bound->constant;
}

/* The stage's epilogue with its clamp. The driver points it to any scales, biases and addend as it goes. */
LW_INLINE lw_epilogue lw_epilogue_begin(const lw_work *work)
{
    const lw_epilogue_operands *operands = work->epilogue;
    return (lw_epilogue){.clamps = operands->clamps,
                         .low = lw_bound_value(work, &operands->low),
                         .high = lw_bound_value(work, &operands->high)};
}

/* Makes the thread's fixed bindings; done before the driver starts. */
void lw_chain_begin(const lw_work *work);

/* It has no scratch yet, and cannot reject the call. */
LW_INLINE lw_work lw_work_of(const lw_program *program, const lw_stage *stage, char *const *arrays,
                             const lw_number *scalars)
{
    return (lw_work){.kernels = program->kernels,
                     .epilogue = &stage->epilogue,
                     .chain = &stage->chain,
                     .parameters = stage->parameters,
                     .arrays = arrays,
                     .signatures = program->arrays,
                     .scalars = scalars};
}

/* Gives it a thread's scratch, for its chain and then its driver. */
LW_INLINE void lw_begin_work(lw_work *work, char *scratch)
{
    work->chain_scratch = scratch;
    work->scratch = scratch + work->chain->scratch_bytes;
    lw_chain_begin(work);
}

/* Values that a producer has made, of the chain's produced_type: row r is elements [start + r * step, ... + n). */
typedef struct {
    const char *data;
    ptrdiff_t pitch; /* bytes between the rows of `data` */
    size_t start, step, rows, n;
} lw_produced;

/* Takes them through the post-ops into the result. Rows that are adjacent on both sides run as one. A block may be any
 * size, but is best between a few hundred elements and what stays in L1. */
void lw_chain_run_rows(const lw_work *work, lw_produced block);

/* The same for one row. */
void lw_chain_run(const lw_work *work, const void *produced, size_t start, size_t n);

/* Where a producer may write elements [start, start + n) itself, in place of lw_chain_run; else NULL. */
LW_INLINE void *lw_chain_direct(const lw_work *work, size_t start, size_t n)
{
    return work->chain->is_bare ? lw_view_run(work, &work->chain->result, start, n) : NULL;
}

LW_INLINE size_t divide_up(size_t a, size_t b)
{
    return b == 1 ? a : (a + b - 1) / b;
}
