/* Instantiates a tier's generic pooling bodies for every type. The tier defines SLOT(operation, type), which names a
 * kernel, the bodies reduce_max, reduce_argmax, reduce_average and add_to_totals, and then includes this.
 * WITH_RUNS adds the slots of max_of_run and sum_of_run. */
#pragma once

#define SLOTS_OF(suffix, type)                                                                                         \
    LW_WINDOW_KERNEL(SLOT(max, suffix), reduce_max, type)                                                              \
    LW_WINDOW_KERNEL(SLOT(argmax, suffix), reduce_argmax, type)                                                        \
    LW_TOTAL_KERNEL(SLOT(total, suffix), type)
#define AVERAGED(suffix, type) LW_WINDOW_KERNEL(SLOT(average, suffix), reduce_average, type)

#define INSTALL_SLOTS_OF(suffix, type)                                                                                 \
    kernels->max[type] = SLOT(max, suffix);                                                                            \
    kernels->argmax[type] = SLOT(argmax, suffix);                                                                      \
    kernels->total[type] = SLOT(total, suffix);
#define INSTALL_AVERAGED(suffix, type) kernels->average[type] = SLOT(average, suffix);

#ifdef ONLY_FLOAT16
#define AVERAGED_TYPES(each) each(f16, LW_F16)
#define ALL_TYPES(each) each(f16, LW_F16)
#else
#define AVERAGED_TYPES LW_AVERAGED_TYPES
#define ALL_TYPES LW_POOLED_TYPES
#endif

ALL_TYPES(SLOTS_OF)
AVERAGED_TYPES(AVERAGED)

#ifdef WITH_RUNS
#define RUN_KERNEL(name, body, type)                                                                                   \
    static double name(const char *src, size_t n)                                                                      \
    {                                                                                                                  \
        return body(src, n, type);                                                                                     \
    }
#define RUNS_OF(suffix, type)                                                                                          \
    RUN_KERNEL(SLOT(run_max, suffix), max_of_run, type)                                                                \
    RUN_KERNEL(SLOT(run_sum, suffix), sum_of_run, type)
#define INSTALL_RUNS_OF(suffix, type)                                                                                  \
    kernels->run_max[type] = SLOT(run_max, suffix);                                                                    \
    kernels->run_sum[type] = SLOT(run_sum, suffix);
AVERAGED_TYPES(RUNS_OF)
#else
#define INSTALL_RUNS_OF(suffix, type)
#endif

static void install_pool_slots(lw_pool_kernels *kernels)
{
    AVERAGED_TYPES(INSTALL_RUNS_OF)
    ALL_TYPES(INSTALL_SLOTS_OF)
    AVERAGED_TYPES(INSTALL_AVERAGED)
}
