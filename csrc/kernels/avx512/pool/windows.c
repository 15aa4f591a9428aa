/* Maxima and averages of runs that fill vectors. Narrower ones are left to AVX2, which has loops for their shapes. */
#include "kernels/avx2/handovers.h"
#include "kernels/avx512/elements.h"

#define TAKES_SHORT_RUNS false
#define STORED_TYPES(each) each(f32, LW_F32) each(f16, LW_F16)
#define reduce_narrow_shape(w, type, how) ((void)(how), false)
#define byte_averages(w, type) NULL
#include "kernels/shared/x86/pool/average.h"
#include "kernels/shared/x86/pool/max.h"

/* Whether the taps are wide pixels whose vectors straddle cache lines. AVX2 then streams floats faster, and gives the
 * same bits. Taps that are close together find both lines at hand. */
LW_INLINE bool straddles_lines(const lw_windows *w)
{
    const ptrdiff_t step = w->taps[w->tap_count > 1] - w->taps[0];
    const ptrdiff_t pixel = w->pixels > 1 ? w->src_pixel : 0;
    return step >= VECTOR_BYTES && ((uintptr_t)w->src | (size_t)(w->taps[0] | step | pixel)) % VECTOR_BYTES;
}

LW_INLINE bool maximum(const lw_windows *w, enum lw_type type)
{
    const int shift = lw_type_shift(type);
    const bool pays = w->run << shift >= VECTOR_BYTES && !(shift && straddles_lines(w));
    return pays ? reduce_max(w, type) : lw_max_avx2(w, type);
}

LW_INLINE bool mean(const lw_windows *w, enum lw_type type)
{
    const bool pays = w->run >= LANES && w->dst_type <= LW_F16 && !(type == LW_F32 && straddles_lines(w));
    return pays ? reduce_average(w, type) : lw_average_avx2(w, type);
}

#define KERNELS(X)                                                                                                     \
    X(lw_max_f32_avx512, max, maximum, LW_F32)                                                                         \
    X(lw_max_f16_avx512, max, maximum, LW_F16)                                                                         \
    X(lw_max_i8_avx512, max, maximum, LW_I8)                                                                           \
    X(lw_max_u8_avx512, max, maximum, LW_U8)                                                                           \
    X(lw_average_f32_avx512, average, mean, LW_F32)                                                                    \
    X(lw_average_f16_avx512, average, mean, LW_F16)
#define DEFINE(name, slot, body, type)                                                                                 \
    static bool name(const lw_windows *windows)                                                                        \
    {                                                                                                                  \
        return body(windows, type);                                                                                    \
    }
#define INSTALL(name, slot, body, type) kernels->pool.slot[type] = name;
KERNELS(DEFINE)

void lw_install_pool_avx512(lw_kernels *kernels)
{
    KERNELS(INSTALL)
}
