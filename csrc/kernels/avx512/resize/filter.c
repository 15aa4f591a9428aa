/* The horizontal pass of linear and cubic resizes of uint8. */
#include "kernels/avx2/handovers.h"
#include "kernels/avx512/resize/windows.h"
#include "kernels/shared/x86/resize/byte_weights.h"

/* Takes the outputs that fill vectors, and leaves the rest of the rows to AVX2. */
LW_INLINE void split(lw_filter_tables w, row_pair io, size_t rows, size_t n, size_t taps, bool is_full)
{
    const size_t windows = n / (WINDOWS * w.group) * WINDOWS, done = windows * w.group;
    byte_weights(w, io, rows, done, taps, is_full, LW_U8, true);
    if (done == n)
        return;
    w.offsets += windows;
    w.picks += 16 * windows;
    w.weights = (const char *)w.weights + (16 * taps * windows);
    char *const dst[] = {io.dst[0] + (done * sizeof(int16_t)), io.dst[1] + (done * sizeof(int16_t))};
    const char *const src[] = {io.src[0], io.src[1]};
    lw_filter_split_u8_avx2(&(lw_filter){dst, src, rows, n - done, w, io.ahead});
}

static void lw_filter_split_u8_avx512(const lw_filter *f)
{
    const bool is_full = f->windows.group == 8;
    if (is_full && f->windows.taps == 2)
        BY_PAIRS(split, 2, true);
    else if (is_full && f->windows.taps == 4)
        BY_PAIRS(split, 4, true);
    else if (f->windows.taps == 4)
        BY_PAIRS(split, 4, false);
    else
        lw_filter_split_u8_avx2(f);
}

void lw_install_resize_filter_avx512(lw_kernels *kernels)
{
    kernels->resize.filter[LW_FILTER_SPLIT_U8] = lw_filter_split_u8_avx512;
}
