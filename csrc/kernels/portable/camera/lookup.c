/* Entries of a table. */
#include "kernels/kernels.h"

#define ENTRY_OFFSETS(name, Index)                                                                                     \
    static bool name(int32_t *offsets, const void *indices, size_t n, const lw_lookup *table)                          \
    {                                                                                                                  \
        const uint64_t entries = table->entries;                                                                       \
        const uint64_t bytes = table->entry_bytes;                                                                     \
        bool is_in_range = true;                                                                                       \
        for (size_t i = 0; i < n; i++) {                                                                               \
            const int64_t given = ((const Index *)indices)[i];                                                         \
            const uint64_t index = (uint64_t)given + (given < 0 ? entries : 0);                                        \
            is_in_range &= index < entries;                                                                            \
            offsets[i] = (int32_t)(lw_min(index, entries - 1) * bytes);                                                \
        }                                                                                                              \
        return is_in_range;                                                                                            \
    }
ENTRY_OFFSETS(lw_entry_offsets_32_portable, int32_t)
ENTRY_OFFSETS(lw_entry_offsets_64_portable, int64_t)

LW_INLINE void copy_entries(char *dst, const char *table, const int32_t *offsets, size_t n, size_t bytes)
{
    for (size_t i = 0; i < n; i++)
        memcpy(dst + (i * bytes), table + offsets[i], bytes);
}

static void lw_small_entries_portable(char *dst, const char *table, const int32_t *offsets, size_t n, size_t bytes)
{
    switch (bytes) {
    case 1: copy_entries(dst, table, offsets, n, 1); break;
    case 2: copy_entries(dst, table, offsets, n, 2); break;
    case 3: copy_entries(dst, table, offsets, n, 3); break;
    default: copy_entries(dst, table, offsets, n, 4);
    }
}

void lw_install_camera_lookup_portable(lw_kernels *kernels)
{
    kernels->camera.entry_offsets[0] = lw_entry_offsets_32_portable;
    kernels->camera.entry_offsets[1] = lw_entry_offsets_64_portable;
    kernels->camera.small_entries = lw_small_entries_portable;
}
