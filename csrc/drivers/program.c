/* The one entry point: checks a call's arrays against its program, then runs the stages. */
#include "drivers/driver.h"
#include "runtime/float_mode.h"
#include "runtime/threads.h"

static lw_driver *const drivers[LW_DRIVER_COUNT] = {
    [LW_DRIVER_CHAIN] = lw_drive_chain,
    [LW_DRIVER_REORDER] = lw_drive_reorder,
    [LW_DRIVER_RESIZE] = lw_drive_resize,
    [LW_DRIVER_POOL] = lw_drive_pool,
    [LW_DRIVER_POOL_LARGE] = lw_drive_pool_large,
    [LW_DRIVER_CHECK_INDICES] = lw_drive_check_indices,
    [LW_DRIVER_POOL_PLANES] = lw_drive_pool_planes,
    [LW_DRIVER_UNPOOL] = lw_drive_unpool,
};

/* The start of NumPy's array object. NumPy 1 and 2 share it, since their C API reads these fields inline. Reading
 * them here is several times cheaper than asking for them in Python. */
typedef struct {
    ptrdiff_t references;
    uintptr_t type;
    char *data;
    int rank;
    const size_t *shape;
    const ptrdiff_t *strides;
    const void *base;
    uintptr_t dtype;
    int flags;
} numpy_array;

enum { NUMPY_ALIGNED = 0x100, NUMPY_WRITEABLE = 0x400 };

static bool has_signature(const lw_program *program, const numpy_array *array, const lw_array *expected)
{
    if (array->type != program->array_type || array->dtype != expected->dtype || array->rank != expected->rank)
        return false;
    for (int d = 0; d < array->rank; d++) {
        const lw_dim *dim = &expected->dims[d];
        if (array->shape[d] != dim->size || (dim->size > 1 && array->strides[d] != dim->stride))
            return false;
    }
    return true;
}

/* Replaces each array object with its data pointer. */
static int open_arrays(const lw_program *program, uintptr_t *arrays, int trust)
{
    bool overlap = false;
    for (size_t slot = 0; slot < program->array_count; slot++) {
        const numpy_array *array = (const numpy_array *)arrays[slot];
        const lw_array *expected = &program->arrays[slot];
        if (trust == LW_TRUST_NOTHING && !has_signature(program, array, expected))
            return LW_MISMATCH;
        const int needed = (expected->unaligned ? 0 : NUMPY_ALIGNED) | (slot ? 0 : NUMPY_WRITEABLE);
        if ((array->flags & needed) != needed)
            return LW_MISMATCH;
        arrays[slot] = (uintptr_t)array->data;
        if (slot && !(expected->may_be_result && arrays[slot] == arrays[0]))
            overlap |= arrays[slot] + expected->low < arrays[0] + program->arrays[0].high &&
                       arrays[0] + program->arrays[0].low < arrays[slot] + expected->high;
    }
    return overlap && trust != LW_TRUST_DISJOINT ? LW_OVERLAP : LW_DONE;
}

typedef struct {
    lw_work work;
    lw_driver *driver;
} stage_call;

static void run_units(const void *context, size_t begin, size_t end, void *scratch)
{
    const stage_call *call = context;
    lw_work work = call->work;
    work.chain_scratch = scratch;
    work.scratch = work.chain_scratch + work.chain->scratch_bytes;
    lw_chain_begin(&work);
    call->driver(&work, begin, end);
}

int lw_run(const lw_program *program, uintptr_t *arrays, size_t count, const double *scalars, int trust)
{
    const int status = count == program->array_count ? open_arrays(program, arrays, trust) : LW_MISMATCH;
    if (status != LW_DONE)
        return status;
    if (!lw_reserve_scratch(program->scratch_bytes))
        return LW_NO_MEMORY;

    atomic_bool rejected = false;
    const lw_float_mode callers_mode = lw_float_mode_enter();
    for (size_t s = 0; s < program->stage_count && !rejected; s++) {
        const lw_stage *stage = &program->stages[s];
        const stage_call call = {
            .work = {.kernels = program->kernels,
                     .chain = &stage->chain,
                     .parameters = stage->parameters,
                     .arrays = (char *const *)arrays,
                     .scalars = scalars,
                     .rejected = &rejected},
            .driver = drivers[stage->driver],
        };
        const size_t scratch_bytes = stage->chain.scratch_bytes + stage->scratch_bytes;
        lw_parallel(run_units, &call, stage->units, scratch_bytes, stage->max_threads);
    }
    lw_float_mode_leave(callers_mode);
    return rejected ? LW_REJECTED : LW_DONE;
}

int lw_run_plain(const lw_program *program, uintptr_t result, uintptr_t first, uintptr_t last)
{
    uintptr_t arrays[] = {result, first, last};
    return lw_run(program, arrays, lw_min(program->array_count, 3), NULL, LW_TRUST_NOTHING);
}
