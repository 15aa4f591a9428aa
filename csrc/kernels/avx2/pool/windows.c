/* The pooling slots: the reductions, and the moves that follow them. */
#include "kernels/avx2/handovers.h"
#include "kernels/avx2/pool/argmax.h"
#include "kernels/avx2/pool/byte_averages.h"
#include "kernels/avx2/pool/runs.h"
#include "kernels/shared/x86/pool/average.h"

#define SLOT(operation, suffix) lw_##operation##_##suffix##_avx2
#include "kernels/shared/pool/slots.h"

#define MAX_ENTRY(suffix, type) [type] = SLOT(max, suffix),
#define AVERAGE_KERNEL_ENTRY(suffix, type) [type] = SLOT(average, suffix),

bool lw_max_avx2(const lw_windows *windows, enum lw_type type)
{
    static const lw_window_kernel kernels[] = {LW_POOLED_TYPES(MAX_ENTRY)};
    return kernels[type](windows);
}

bool lw_average_avx2(const lw_windows *windows, enum lw_type type)
{
    static const lw_window_kernel kernels[] = {LW_AVERAGED_TYPES(AVERAGE_KERNEL_ENTRY)};
    return kernels[type](windows);
}

#define RUN_KERNEL(name, body, type)                                                                                   \
    static double name(const char *src, size_t n)                                                                      \
    {                                                                                                                  \
        return body(src, n, type);                                                                                     \
    }
#define RUNS_OF(suffix, type)                                                                                          \
    RUN_KERNEL(SLOT(run_max, suffix), max_of_run, type)                                                                \
    RUN_KERNEL(SLOT(run_sum, suffix), sum_of_run, type)
#define INSTALL_RUNS_OF(suffix, type)                                                                                  \
    kernels->pool.run_max[type] = SLOT(run_max, suffix);                                                               \
    kernels->pool.run_sum[type] = SLOT(run_sum, suffix);
LW_AVERAGED_TYPES(RUNS_OF)

/* Every other pixel of 64 bytes. */
LW_INLINE __m256i even_pixels(const char *src, size_t size)
{
    const __m256i a = load_32(src);
    const __m256i b = load_32(src + 32);
    const __m256i low_bytes = _mm256_set1_epi16(0xFF);
    const __m256i low_halves = _mm256_set1_epi32(0xFFFF);
    const __m256i even = size == 1   ? _mm256_packus_epi16(a & low_bytes, b & low_bytes)
                         : size == 2 ? _mm256_packus_epi32(a & low_halves, b & low_halves)
                         : size == 4 ? (__m256i)_mm256_shuffle_ps((vf)a, (vf)b, 0x88)
                                     : _mm256_unpacklo_epi64(a, b);
    return _mm256_permute4x64_epi64(even, 0xD8);
}

LW_INLINE void pick_even(lw_block b, size_t size)
{
    const size_t bytes = b.columns * size;
    for (size_t r = 0; r < b.rows; r++, b.dst += b.dst_row, b.src += b.src_row) {
        if (bytes < 32) {
            lw_store_partial_avx2(b.dst, even_pixels(b.src, size), bytes);
            continue;
        }
        for (size_t i = 0; i + 32 < bytes; i += 32)
            store_32(b.dst + i, even_pixels(b.src + (2 * i), size));
        store_32(b.dst + bytes - 32, even_pixels(b.src + (2 * (bytes - 32)), size));
    }
}

/* As many pixels as 16 bytes of the source hold, with one shuffle; what spills past them is overwritten. */
static void pick_by_shuffle(lw_block b)
{
    const size_t size = b.dst_column;
    const size_t at_once = size > 16 ? 1 : ((16 - size) / b.src_column) + 1;
    char order[16] = {0};
    for (size_t p = 0; p < at_once && size <= 16; p++)
        for (size_t i = 0; i < size; i++)
            order[(p * size) + i] = (char)((p * b.src_column) + i);
    const __m128i shuffle = load_16(order);
    for (size_t r = 0; r < b.rows; r++, b.dst += b.dst_row, b.src += b.src_row) {
        const char *src = b.src;
        char *dst = b.dst;
        char *const end = dst + (b.columns * size);
        for (; size <= 16 && end - dst >= 16; dst += at_once * size, src += at_once * b.src_column)
            store_16(dst, _mm_shuffle_epi8(load_16(src), shuffle));
        for (; at_once > 1 && dst < end; dst += at_once * size, src += at_once * b.src_column) {
            const __m128i pixels = _mm_shuffle_epi8(load_16(src), shuffle);
            copy_short(dst, &pixels, lw_min(at_once * size, end - dst));
        }
        for (; dst < end; dst += size, src += b.src_column) {
            copy_short(dst, src, lw_min(size, 32));
            if (size > 32)
                store_32(dst + size - 32, load_32(src + size - 32));
        }
    }
}

static void lw_pick_avx2(const lw_block *block)
{
    switch (block->src_column == 2 * block->dst_column ? block->dst_column : 0) {
    case 1: pick_even(*block, 1); break;
    case 2: pick_even(*block, 2); break;
    case 4: pick_even(*block, 4); break;
    case 8: pick_even(*block, 8); break;
    default: pick_by_shuffle(*block);
    }
}

static void lw_indices_avx2(int64_t *dst, const int64_t *origins, const int32_t *winners, int64_t base, size_t n)
{
    size_t i = 0;
    for (; i + 4 <= n; i += 4)
        store_32(dst + i,
                 load_32(origins + i) + _mm256_cvtepi32_epi64(load_16(winners + i)) + _mm256_set1_epi64x(base));
    for (; i < n; i++)
        dst[i] = base + origins[i] + winners[i];
}

/* There is no 64-bit maximum, but that of the low halves is right as long as the high halves are all zero. */
static uint64_t lw_highest_index_avx2(const int64_t *indices, size_t n)
{
    __m256i halves = NONE;
    size_t i = 0;
    for (; i + 8 <= n; i += 8)
        halves = _mm256_max_epu32(halves, _mm256_max_epu32(load_32(indices + i), load_32(indices + i + 4)));
    uint64_t lanes[4];
    store_32(lanes, halves);
    uint64_t highest = lw_max(lw_max(lanes[0], lanes[1]), lw_max(lanes[2], lanes[3]));
    if (highest >> 32)
        highest = i = 0;
    for (; i < n; i++)
        highest = lw_max(highest, indices[i]);
    return highest;
}

void lw_install_pool_avx2(lw_kernels *kernels)
{
    install_pool_slots(&kernels->pool);
    LW_AVERAGED_TYPES(INSTALL_RUNS_OF)
    kernels->pool.pick[0] = kernels->pool.pick[1] = kernels->pool.pick[2] = lw_pick_avx2;
    kernels->pool.indices = lw_indices_avx2;
    kernels->pool.highest_index = lw_highest_index_avx2;
}
