/* Runs the stages of a program. */
#include "drivers/driver.h"
#include "runtime/float_mode.h"
#include "runtime/threads.h"

static lw_driver *const drivers[LW_DRIVER_COUNT] = {
    [LW_DRIVER_CHAIN] = lw_drive_chain,
    [LW_DRIVER_REORDER] = lw_drive_reorder,
    [LW_DRIVER_RESIZE] = lw_drive_resize,
    [LW_DRIVER_POOL] = lw_drive_pool,
    [LW_DRIVER_POOL_LARGE] = lw_drive_pool_large,
    [LW_DRIVER_POOL_SCANS] = lw_drive_pool_scans,
    [LW_DRIVER_CHECK_INDICES] = lw_drive_check_indices,
    [LW_DRIVER_POOL_PLANES] = lw_drive_pool_planes,
    [LW_DRIVER_SCALING] = lw_drive_scaling,
    [LW_DRIVER_UNPOOL] = lw_drive_unpool,
    [LW_DRIVER_GEMM] = lw_drive_gemm,
    [LW_DRIVER_TAP_LISTS] = lw_drive_tap_lists,
    [LW_DRIVER_WINOGRAD_SOURCE] = lw_drive_winograd_source,
    [LW_DRIVER_WINOGRAD] = lw_drive_winograd,
    [LW_DRIVER_ROWS] = lw_drive_rows,
    [LW_DRIVER_WIDE_ROWS] = lw_drive_wide_rows,
    [LW_DRIVER_CROPS] = lw_drive_crops,
    [LW_DRIVER_WARP] = lw_drive_warp,
    [LW_DRIVER_CHECK_GEOMETRY] = lw_drive_check_geometry,
    [LW_DRIVER_DECODE] = lw_drive_decode,
    [LW_DRIVER_LABELS] = lw_drive_labels,
    [LW_DRIVER_CHECK_LOOKUP] = lw_drive_check_lookup,
    [LW_DRIVER_LOOKUP] = lw_drive_lookup,
};

int lw_may_overlap(const lw_program *program, char *const *arrays)
{
    const uintptr_t low = (uintptr_t)arrays[0] + program->arrays[0].low;
    const uintptr_t high = (uintptr_t)arrays[0] + program->arrays[0].high;
    for (size_t slot = 1; slot < program->array_count; slot++) {
        const lw_array *array = &program->arrays[slot];
        const uintptr_t data = (uintptr_t)arrays[slot];
        if (!(array->may_be_result && arrays[slot] == arrays[0]) && data + array->low < high &&
            low < data + array->high)
            return true;
    }
    return false;
}

typedef struct {
    lw_work work;
    lw_driver *driver;
} stage_call;

static void run_units(const void *context, size_t begin, size_t end, void *scratch)
{
    const stage_call *call = context;
    lw_work work = call->work;
    lw_begin_work(&work, scratch);
    call->driver(&work, begin, end);
}

int lw_run_stages(const lw_program *program, size_t begin, size_t end, char *const *arrays, const lw_number *scalars)
{
    if (!lw_reserve_scratch(program->scratch_bytes))
        return LW_NO_MEMORY;

    atomic_bool rejected = false;
    const lw_float_mode callers_mode = lw_float_mode_enter();
    for (size_t s = begin; s < end && !rejected; s++) {
        const lw_stage *stage = &program->stages[s];
        stage_call call = {lw_work_of(program, stage, arrays, scalars), drivers[stage->driver]};
        call.work.rejected = &rejected;
        const size_t scratch_bytes = stage->chain.scratch_bytes + stage->scratch_bytes;
        const size_t items = stage->is_per_item ? program->arrays[0].dims[0].size : 1;
        const double threads = stage->threads * (double)items;
        lw_parallel(run_units, &call, stage->units * items, scratch_bytes,
                    threads < 0x1p30 ? (size_t)threads : 1U << 30);
    }
    lw_float_mode_leave(callers_mode);
    return rejected ? LW_REJECTED : LW_DONE;
}

int lw_run(const lw_program *program, char *const *arrays, const lw_number *scalars)
{
    return lw_run_stages(program, 0, program->stage_count, arrays, scalars);
}
