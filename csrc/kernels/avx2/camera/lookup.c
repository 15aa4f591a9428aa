/* Entries of a table. */
#include "kernels/avx2/camera/lanes.h"

/* One that does not fit becomes INT32_MIN, which is out of any table's range. */
LW_INLINE __m256i load_narrowed(const int64_t *indices, size_t vl)
{
    const vf first = _mm256_castsi256_ps(load_bytes((const char *)indices, lw_min(vl, 4) * sizeof *indices));
    const vf second = vl > 4 ? _mm256_castsi256_ps(load_bytes((const char *)(indices + 4), (vl - 4) * sizeof *indices))
                             : _mm256_setzero_ps();
    const __m256i lower = _mm256_castps_si256(_mm256_shuffle_ps(first, second, 0x88));
    const __m256i upper = _mm256_castps_si256(_mm256_shuffle_ps(first, second, 0xDD));
    const __m256i fits = _mm256_cmpeq_epi32(upper, _mm256_srai_epi32(lower, 31));
    return in_order_16(_mm256_blendv_epi8(_mm256_set1_epi32(INT32_MIN), lower, fits));
}

LW_INLINE bool entry_offsets(int32_t *offsets, const void *indices, size_t n, const lw_lookup *table, bool is_wide)
{
    const __m256i entries = _mm256_set1_epi32((int32_t)table->entries);
    const __m256i last = _mm256_set1_epi32((int32_t)table->entries - 1);
    const __m256i bytes = _mm256_set1_epi32((int32_t)table->entry_bytes);
    __m256i highest = last;
    EACH_VECTOR(i, vl, n, {
        const __m256i given = is_wide ? load_narrowed((const int64_t *)indices + i, vl)
                                      : load_bytes((const char *)indices + (4 * i), 4 * vl);
        const __m256i index = _mm256_add_epi32(given, _mm256_and_si256(_mm256_srai_epi32(given, 31), entries));
        highest = _mm256_max_epu32(highest, index);
        store_bytes(offsets, i, 2, _mm256_mullo_epi32(_mm256_min_epu32(index, last), bytes), vl);
    })
    return _mm256_movemask_epi8(_mm256_cmpeq_epi32(highest, last)) == -1;
}

static bool lw_entry_offsets_32_avx2(int32_t *offsets, const void *indices, size_t n, const lw_lookup *table)
{
    return entry_offsets(offsets, indices, n, table, false);
}

static bool lw_entry_offsets_64_avx2(int32_t *offsets, const void *indices, size_t n, const lw_lookup *table)
{
    return entry_offsets(offsets, indices, n, table, true);
}

/* Four bytes at each of eight offsets. Loads that broadcast, and blends, beat a gather on Zen. */
LW_INLINE __m256i load_entries(const char *table, const int32_t *offsets)
{
#define ENTRY(j) _mm256_castps_si256(_mm256_broadcast_ss((const float *)(table + offsets[j])))
#define TWO(j) _mm256_blend_epi32(ENTRY(j), ENTRY((j) + 1), 0xAA)
    return _mm256_blend_epi32(_mm256_blend_epi32(TWO(0), TWO(2), 0xCC), _mm256_blend_epi32(TWO(4), TWO(6), 0xCC), 0xF0);
}

/* Each half is squeezed and stored whole, so the loop stops short of the end by what that spills. */
LW_INLINE void copy_entries(char *dst, const char *table, const int32_t *offsets, size_t n, size_t bytes)
{
    uint8_t picks[16];
    LW_EACH(j, sizeof picks) picks[j] = (uint8_t)((j / bytes * 4) + (j % bytes));
    const __m256i squeeze = _mm256_broadcastsi128_si256(load_16(picks));
    size_t i = 0;
    for (; ((i + 4) * bytes) + 16 <= n * bytes; i += LANES) {
        const __m256i entries = load_entries(table, offsets + i);
        prefetch(dst + (i * bytes), 1);
        if (bytes == 4)
            store_32(dst + (i * bytes), entries);
        else
            store_halves(dst + (i * bytes), dst + ((i + 4) * bytes), _mm256_shuffle_epi8(entries, squeeze));
    }
    for (; i < n; i++)
        memcpy(dst + (i * bytes), table + offsets[i], bytes);
}

static void lw_small_entries_avx2(char *dst, const char *table, const int32_t *offsets, size_t n, size_t bytes)
{
    switch (bytes) {
    case 1: copy_entries(dst, table, offsets, n, 1); break;
    case 2: copy_entries(dst, table, offsets, n, 2); break;
    case 3: copy_entries(dst, table, offsets, n, 3); break;
    default: copy_entries(dst, table, offsets, n, 4);
    }
}

void lw_install_camera_lookup_avx2(lw_kernels *kernels)
{
    kernels->camera.entry_offsets[0] = lw_entry_offsets_32_avx2;
    kernels->camera.entry_offsets[1] = lw_entry_offsets_64_avx2;
    kernels->camera.small_entries = lw_small_entries_avx2;
}
