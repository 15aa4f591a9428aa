/* Fills, transposes and strided copies of elements of BITS bits; move.c includes this once for each size. */
#include "kernels/rvv/long_runs.h"

#define NAME(prefix, suffix) PASTE(prefix, BITS, suffix)
#define Element NAME(uint, _t)
#define LANES(prefix, group) PASTE(__riscv_##prefix, BITS, group)
#define ACCESS(operation, group) PASTE(NAME(__riscv_##operation, _v_u), BITS, group)
#define AT(base, index, stride) ((Element *)((base) + ((ptrdiff_t)(index) * (stride))))
#define CHECK_ALIGNMENT(b)                                                                                             \
    assert((((uintptr_t)(b).dst | (uintptr_t)(b).src | (b).dst_row | (b).dst_column | (b).src_row | (b).src_column) &  \
            (sizeof(Element) - 1)) == 0)

static void NAME(lw_fill_rows_, _rvv)(const lw_block *block)
{
    const lw_block b = *block;
    CHECK_ALIGNMENT(b);
    for (size_t r = 0; r < b.rows; r++) {
        Element *dst = AT(b.dst, r, b.dst_row);
        const NAME(vuint, m4_t) value = LANES(vmv_v_x_u, m4)(*AT(b.src, r, b.src_row), LANES(vsetvlmax_e, m4)());
        for (size_t i = 0, vl; i < b.columns; i += vl) {
            vl = LANES(vsetvl_e, m4)(b.columns - i);
            ACCESS(vse, m4)(dst + i, value, vl);
        }
    }
}

static void NAME(lw_copy_strided_, _rvv)(const lw_block *block)
{
    const lw_block b = *block;
    CHECK_ALIGNMENT(b);
    if (BITS == 8 && shuffle_pixels(block, 1)) /* wider elements are too few to a shuffle to beat strided access */
        return;
    for (size_t r = 0; r < b.rows; r++) {
        for (size_t i = 0, vl; i < b.columns; i += vl) {
            vl = LANES(vsetvl_e, m2)(b.columns - i);
            const Element *src = AT(b.src + ((ptrdiff_t)r * b.src_row), i, b.src_column);
            Element *dst = AT(b.dst + ((ptrdiff_t)r * b.dst_row), i, b.dst_column);
            const NAME(vuint, m2_t) values =
                b.src_column == sizeof(Element) ? ACCESS(vle, m2)(src, vl) : ACCESS(vlse, m2)(src, b.src_column, vl);
            if (b.dst_column == sizeof(Element))
                ACCESS(vse, m2)(dst, values, vl);
            else
                ACCESS(vsse, m2)(dst, b.dst_column, values, vl);
        }
    }
}

#define PLANE(c) ACCESS(vle, m2)(AT(b.src, c, b.src_column) + i, vl)
#define PUT(c) ACCESS(vse, m2)(AT(b.dst, c, b.dst_row) + i, LANES(vget_u, m2)(pixels, c), vl)

/* Planes each have a pointer, which moves. */
#define ALONG_PIXELS(n, channels, first_plane, pitch, ...)                                                             \
    Element *planes[channels];                                                                                         \
    LW_EACH(c, channels) planes[c] = AT(first_plane, c, pitch);                                                        \
    ALONG_RUN(n, PASTE(e, BITS, m2), side_by_side, channels, {                                                         \
        __VA_ARGS__;                                                                                                   \
        LW_EACH(c, channels) planes[c] += vl;                                                                          \
        side_by_side += vl * (channels);                                                                               \
    })
#define TAKE(c) ACCESS(vle, m2)(planes[c], vl)
#define INTERLEAVE(channels, ...)                                                                                      \
    Element *side_by_side = (Element *)b.dst;                                                                          \
    ALONG_PIXELS(                                                                                                      \
        b.rows, channels, b.src, b.src_column,                                                                         \
        ACCESS(vsseg##channels##e, m2x##channels)(side_by_side, LANES(vcreate_v_u, m2x##channels)(__VA_ARGS__), vl))
#define GIVE(c) ACCESS(vse, m2)(planes[c], LANES(vget_u, m2)(pixels, c), vl)
#define DEINTERLEAVE(channels, ...)                                                                                    \
    const Element *side_by_side = (const Element *)b.src;                                                              \
    ALONG_PIXELS(b.columns, channels, b.dst, b.dst_row,                                                                \
                 const __auto_type pixels = ACCESS(vlseg##channels##e, m2x##channels)(side_by_side, vl);               \
                 __VA_ARGS__)

/* Strided segments move four elements for each address, where a plain strided access moves one. */
static void NAME(transpose_by_fours_, )(lw_block b)
{
    if (b.rows >= b.columns) {
        for (; b.columns >= 4; b.columns -= 4, b.src += 4 * b.src_column, b.dst += 4 * b.dst_column) {
            for (size_t i = 0, vl; i < b.rows; i += vl) {
                vl = LANES(vsetvl_e, m2)(b.rows - i);
                const __auto_type planes = LANES(vcreate_v_u, m2x4)(PLANE(0), PLANE(1), PLANE(2), PLANE(3));
                ACCESS(vssseg4e, m2x4)(AT(b.dst, i, b.dst_row), b.dst_row, planes, vl);
            }
        }
        b = lw_block_turned(b);
    } else {
        for (; b.rows >= 4; b.rows -= 4, b.src += 4 * b.src_row, b.dst += 4 * b.dst_row) {
            for (size_t i = 0, vl; i < b.columns; i += vl) {
                vl = LANES(vsetvl_e, m2)(b.columns - i);
                const __auto_type pixels = ACCESS(vlsseg4e, m2x4)(AT(b.src, i, b.src_column), b.src_column, vl);
                PUT(0), PUT(1), PUT(2), PUT(3);
            }
        }
    }
    NAME(lw_copy_strided_, _rvv)(&b);
}

static void NAME(lw_transpose_, _rvv)(const lw_block *block)
{
    const lw_block b = *block;
    CHECK_ALIGNMENT(b);
    const size_t planes_in = b.dst_row == (ptrdiff_t)(b.columns * sizeof(Element)) ? b.columns : 0;
    const size_t planes_out = b.src_column == (ptrdiff_t)(b.rows * sizeof(Element)) ? b.rows : 0;
    if (planes_in == 2) {
        INTERLEAVE(2, TAKE(0), TAKE(1))
    } else if (planes_in == 3) {
        INTERLEAVE(3, TAKE(0), TAKE(1), TAKE(2))
    } else if (planes_in == 4) {
        INTERLEAVE(4, TAKE(0), TAKE(1), TAKE(2), TAKE(3))
    } else if (planes_out == 2) {
        DEINTERLEAVE(2, GIVE(0), GIVE(1))
    } else if (planes_out == 3) {
        DEINTERLEAVE(3, GIVE(0), GIVE(1), GIVE(2))
    } else if (planes_out == 4) {
        DEINTERLEAVE(4, GIVE(0), GIVE(1), GIVE(2), GIVE(3))
    } else {
        NAME(transpose_by_fours_, )(b);
    }
}

#undef BITS
