/* Entries of a table. */
#define LW_LMUL 4
#include "kernels/rvv/vector.h"

LW_INLINE bool entry_offsets(int32_t *offsets, const void *indices, size_t n, const lw_lookup *table, bool is_wide)
{
    const uint32_t entries = (uint32_t)table->entries;
    const uint32_t bytes = (uint32_t)table->entry_bytes;
    bool is_in_range = true;
    for (size_t i = 0, vl; i < n; i += vl) {
        vl = v_length(n - i);
        const vu32 given = RV32(vreinterpret_u32)(
            is_wide ? __riscv_vnclip(__riscv_vle64_v_i64m8((const int64_t *)indices + i, vl), 0, __RISCV_VXRM_RNU, vl)
                    : RV32(vle32_v_i32)((const int32_t *)indices + i, vl));
        const vu32 index = __riscv_vadd_mu(__riscv_vmsgtu(given, INT32_MAX, vl), given, given, entries, vl);
        is_in_range &= __riscv_vfirst(__riscv_vmsgtu(index, entries - 1, vl), vl) < 0;
        __riscv_vse32((uint32_t *)offsets + i, __riscv_vmul(__riscv_vminu(index, entries - 1, vl), bytes, vl), vl);
    }
    return is_in_range;
}

static bool lw_entry_offsets_32_rvv(int32_t *offsets, const void *indices, size_t n, const lw_lookup *table)
{
    return entry_offsets(offsets, indices, n, table, false);
}

static bool lw_entry_offsets_64_rvv(int32_t *offsets, const void *indices, size_t n, const lw_lookup *table)
{
    return entry_offsets(offsets, indices, n, table, true);
}

/* dst may have any alignment, so it is written as bytes. */
static void lw_small_entries_rvv(char *dst, const char *table, const int32_t *offsets, size_t n, size_t bytes)
{
    for (size_t i = 0, vl; i < n; i += vl) {
        vl = v_length(n - i);
        const vu32 at = RV32(vle32_v_u32)((const uint32_t *)offsets + i, vl);
        uint8_t *to = (uint8_t *)dst + (i * bytes);
        if (bytes == 1)
            __riscv_vse8(to, __riscv_vluxei32((const uint8_t *)table, at, vl), vl);
        else if (bytes == 2)
            __riscv_vse8(to, __riscv_vreinterpret_u8m2(__riscv_vluxei32((const uint16_t *)table, at, vl)), 2 * vl);
        else if (bytes == 3)
            __riscv_vsseg3e8(to, __riscv_vluxseg3ei32_v_u8m1x3((const uint8_t *)table, at, vl), vl);
        else
            __riscv_vse8(to, __riscv_vreinterpret_u8m4(__riscv_vluxei32((const uint32_t *)table, at, vl)), 4 * vl);
    }
}

void lw_install_camera_lookup_rvv(lw_kernels *kernels)
{
    kernels->camera.entry_offsets[0] = lw_entry_offsets_32_rvv;
    kernels->camera.entry_offsets[1] = lw_entry_offsets_64_rvv;
    kernels->camera.small_entries = lw_small_entries_rvv;
}
