#include "kernels/rvv/pool/windows.h"

#define SLOT(operation, suffix) lw_##operation##_##suffix##_rvv
#include "kernels/shared/pool/slots.h"

#define FOR_PIXELS(bits, group)                                                                                        \
    for (size_t r = 0; r < b.rows; r++, b.dst += b.dst_row, b.src += b.src_row)                                        \
        for (size_t p = 0, vl; p < b.columns && (vl = __riscv_vsetvl_e##bits##group(b.columns - p), true); p += vl)
#define FROM(bits) ((const uint##bits##_t *)(b.src + (p * b.src_column)))
#define TO(bits) ((uint##bits##_t *)(b.dst + (p * b.dst_column)))
#define FIELD(bits, group, k) __riscv_vget_u##bits##group(both, k)

/* At stride 2, a segment is two pixels and the first is kept. */
#define PICK_EVEN(bits, group, channels, twice, ...)                                                                   \
    FOR_PIXELS (bits, group) {                                                                                         \
        const __auto_type both = __riscv_vlseg##twice##e##bits##_v_u##bits##group##x##twice(FROM(bits), vl);           \
        __riscv_vsseg##channels##e##bits(TO(bits), __riscv_vcreate_v_u##bits##group##x##channels(__VA_ARGS__), vl);    \
    }                                                                                                                  \
    return;

#define PICK(name, bits)                                                                                               \
    static void name(const lw_block *block)                                                                            \
    {                                                                                                                  \
        lw_block b = *block;                                                                                           \
        const size_t channels = b.dst_column / ((bits) / 8);                                                           \
        switch (b.src_column == 2 * b.dst_column ? channels : 0) {                                                     \
        case 1:                                                                                                        \
            FOR_PIXELS (bits, m2) { /* narrowing keeps the low half of each pair */                                    \
                const __auto_type pairs = __riscv_vle##bits##_v_u##bits##m4(FROM(bits), 2 * vl);                       \
                __riscv_vse##bits(TO(bits), __riscv_vncvt_x(AS_PAIRS_##bits(pairs), vl), vl);                          \
            }                                                                                                          \
            return;                                                                                                    \
        case 2: PICK_EVEN(bits, m2, 2, 4, FIELD(bits, m2, 0), FIELD(bits, m2, 1))                                      \
        case 3: PICK_EVEN(bits, m1, 3, 6, FIELD(bits, m1, 0), FIELD(bits, m1, 1), FIELD(bits, m1, 2))                  \
        case 4:                                                                                                        \
            PICK_EVEN(bits, m1, 4, 8, FIELD(bits, m1, 0), FIELD(bits, m1, 1), FIELD(bits, m1, 2), FIELD(bits, m1, 3))  \
        default: break;                                                                                                \
        }                                                                                                              \
        if (channels > 4) {                                                                                            \
            pick_whole_pixels(b);                                                                                      \
            return;                                                                                                    \
        }                                                                                                              \
        FOR_PIXELS (bits, m2) {                                                                                        \
            for (size_t c = 0; c < channels; c++) {                                                                    \
                const __auto_type x = __riscv_vlse##bits##_v_u##bits##m2(FROM(bits) + c, b.src_column, vl);            \
                if (channels == 1)                                                                                     \
                    __riscv_vse##bits(TO(bits), x, vl);                                                                \
                else                                                                                                   \
                    __riscv_vsse##bits(TO(bits) + c, b.dst_column, x, vl);                                             \
            }                                                                                                          \
        }                                                                                                              \
    }

#define AS_PAIRS_8 __riscv_vreinterpret_u16m4
#define AS_PAIRS_16 __riscv_vreinterpret_u32m4
#define AS_PAIRS_32 __riscv_vreinterpret_u64m4

/* 64 bytes fit a grouping of 4 at the least VLEN. */
static void pick_whole_pixels(lw_block b)
{
    const size_t size = b.dst_column;
    for (size_t r = 0; r < b.rows; r++, b.dst += b.dst_row, b.src += b.src_row) {
        if (size <= __riscv_vsetvlmax_e8m1())
            for (size_t p = 0; p < b.columns; p++)
                __riscv_vse8(TO(8), __riscv_vle8_v_u8m1(FROM(8), size), size);
        else
            for (size_t p = 0; p < b.columns; p++)
                __riscv_vse8(TO(8), __riscv_vle8_v_u8m4(FROM(8), size), size);
    }
}

PICK(lw_pick_8_rvv, 8)
PICK(lw_pick_16_rvv, 16)
PICK(lw_pick_32_rvv, 32)

static void lw_indices_rvv(int64_t *dst, const int64_t *origins, const int32_t *winners, int64_t base, size_t n)
{
    for (size_t i = 0, vl; i < n; i += vl) {
        vl = __riscv_vsetvl_e64m4(n - i);
        const vint64m4_t origin = __riscv_vadd(__riscv_vle64_v_i64m4(origins + i, vl), base, vl);
        __riscv_vse64(dst + i, __riscv_vwadd_wv(origin, __riscv_vle32_v_i32m2(winners + i, vl), vl), vl);
    }
}

static uint64_t lw_highest_index_rvv(const int64_t *indices, size_t n)
{
    const size_t all = __riscv_vsetvlmax_e64m8();
    vuint64m8_t highest = __riscv_vmv_v_x_u64m8(0, all);
    for (size_t i = 0, vl; i < n; i += vl) {
        vl = __riscv_vsetvl_e64m8(n - i);
        highest = __riscv_vmaxu_tu(highest, highest, __riscv_vle64_v_u64m8((const uint64_t *)indices + i, vl), vl);
    }
    return __riscv_vmv_x(__riscv_vredmaxu(highest, __riscv_vmv_s_x_u64m1(0, 1), all));
}

/* A pixel's channels never share a sum, so they go together. Neighbouring pixels may, so few channels go in turn. */
static void lw_scatter_rvv(const lw_scatter *scatter)
{
    lw_scatter s = *scatter;
    if (s.channels < 8) {
        lw_scatter_in_turn(s);
        return;
    }
    const size_t all = __riscv_vsetvlmax_e64m4();
    const vuint64m4_t lane_bytes = __riscv_vsll(__riscv_vid_v_u64m4(all), 2, all);
    for (size_t p = 0; p < s.pixels; p++, s.indices += s.channels, s.grad += s.channels) {
        for (size_t c = 0, vl; c < s.channels; c += vl) {
            vl = __riscv_vsetvl_e64m4(s.channels - c);
            const vuint64m4_t positions =
                __riscv_vsub(__riscv_vle64_v_u64m4((const uint64_t *)s.indices + c, vl), s.first, vl);
            const vbool16_t inside = __riscv_vmsltu(positions, s.length, vl);
            const vuint64m4_t offsets = __riscv_vmadd(positions, s.channels * sizeof(float), lane_bytes, vl);
            const vfloat32m2_t sums = __riscv_vluxei64(inside, s.sums + c, offsets, vl);
            __riscv_vsuxei64(inside, s.sums + c, offsets,
                             __riscv_vfadd(sums, __riscv_vle32_v_f32m2(s.grad + c, vl), vl), vl);
        }
    }
}

void lw_install_pool_rvv(lw_kernels *kernels)
{
    install_pool_slots(&kernels->pool);
    kernels->pool.pick[0] = lw_pick_8_rvv;
    kernels->pool.pick[1] = lw_pick_16_rvv;
    kernels->pool.pick[2] = lw_pick_32_rvv;
    kernels->pool.indices = lw_indices_rvv;
    kernels->pool.highest_index = lw_highest_index_rvv;
    kernels->pool.scatter = lw_scatter_rvv;
}
