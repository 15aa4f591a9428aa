/* Instantiates a tier's generic pooling bodies for every type, or with ONLY_FLOAT16 for the slots that read or write
 * it. The tier first defines SLOT(operation, type), which names a kernel, and the bodies reduce_max, reduce_argmax,
 * reduce_average and add_to_totals. */
#pragma once

#ifdef ONLY_FLOAT16 /* the second pass of a float16 average reads float32 sums */
#define AVERAGED_TYPES(each) each(f16, LW_F16) each(f32, LW_F32)
#define ALL_TYPES(each) each(f16, LW_F16)
#else
#define AVERAGED_TYPES LW_AVERAGED_TYPES
#define ALL_TYPES LW_POOLED_TYPES
#endif

#define WINDOW_KERNEL(name, body, type)                                                                                \
    static bool name(const lw_windows *windows)                                                                        \
    {                                                                                                                  \
        return body(windows, type);                                                                                    \
    }
#define AVERAGED(suffix, type) WINDOW_KERNEL(SLOT(average, suffix), reduce_average, type)
#define SLOTS_OF(suffix, type)                                                                                         \
    WINDOW_KERNEL(SLOT(max, suffix), reduce_max, type)                                                                 \
    WINDOW_KERNEL(SLOT(argmax, suffix), reduce_argmax, type)                                                           \
    static void SLOT(total, suffix)(void *totals, const char *src, size_t pixels, ptrdiff_t step, size_t run)          \
    {                                                                                                                  \
        add_to_totals(totals, src, pixels, step, run, type);                                                           \
    }
ALL_TYPES(SLOTS_OF)
AVERAGED_TYPES(AVERAGED)

#define INSTALL_AVERAGED(suffix, type) kernels->average[type] = SLOT(average, suffix);
#define INSTALL_SLOTS_OF(suffix, type)                                                                                 \
    kernels->max[type] = SLOT(max, suffix);                                                                            \
    kernels->argmax[type] = SLOT(argmax, suffix);                                                                      \
    kernels->total[type] = SLOT(total, suffix);

static void install_pool_slots(lw_pool_kernels *kernels)
{
    ALL_TYPES(INSTALL_SLOTS_OF)
    AVERAGED_TYPES(INSTALL_AVERAGED)
}
