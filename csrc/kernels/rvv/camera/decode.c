/* A row of a YUV frame as bytes of colour. A lane is a pair of pixels, which share their chroma. */
#include "kernels/kernels.h"

#include <riscv_vector.h>

LW_INLINE vint16m2_t scaled_luma(const lw_yuv_row *k, vuint8m1_t luma, size_t vl)
{
    const vuint16m2_t raised = __riscv_vsll(__riscv_vzext_vf2(__riscv_vssubu(luma, k->floor, vl), vl), 8, vl);
    return __riscv_vreinterpret_i16m2(__riscv_vadd(__riscv_vmulhu(raised, (uint16_t)k->scale, vl), 32, vl));
}

LW_INLINE vint16m2_t centred(vuint8m1_t chroma, size_t vl)
{
    return __riscv_vsll(__riscv_vreinterpret_i16m2(__riscv_vwsubu_vx(chroma, 128, vl)), 8, vl);
}

LW_INLINE vint16m2_t term(vint16m2_t chroma, int16_t factor, size_t vl)
{
    return __riscv_vsmul(chroma, factor, __RISCV_VXRM_RNU, vl);
}

LW_INLINE vuint16m2_t level(vint16m2_t luma, vint16m2_t terms, size_t vl)
{
    const vint16m2_t sum = __riscv_vsra(__riscv_vsadd(luma, terms, vl), 6, vl);
    return __riscv_vreinterpret_u16m2(__riscv_vmin(__riscv_vmax(sum, 0, vl), 255, vl));
}

/* One channel of both pixels, in their order. */
LW_INLINE vuint8m2_t levels(vint16m2_t even, vint16m2_t odd, vint16m2_t terms, size_t vl)
{
    return __riscv_vreinterpret_u8m2(__riscv_vmacc(level(even, terms, vl), 256, level(odd, terms, vl), vl));
}

/* The two lumas and the two chromas. */
LW_INLINE vuint8m1x4_t load_pairs(const lw_yuv_row *k, size_t pair, enum lw_yuv_packing packing, size_t vl)
{
#define FIELD __riscv_vget_u8m1
    if (packing == LW_YUV_LUMA_FIRST || packing == LW_YUV_CHROMA_FIRST) {
        const vuint8m1x4_t p = __riscv_vlseg4e8_v_u8m1x4(k->rows[0] + (4 * pair), vl);
        return packing == LW_YUV_LUMA_FIRST
                   ? __riscv_vcreate_v_u8m1x4(FIELD(p, 0), FIELD(p, 2), FIELD(p, 1), FIELD(p, 3))
                   : __riscv_vcreate_v_u8m1x4(FIELD(p, 1), FIELD(p, 3), FIELD(p, 0), FIELD(p, 2));
    }
    const vuint8m1x2_t luma = __riscv_vlseg2e8_v_u8m1x2(k->rows[0] + (2 * pair), vl);
    if (packing == LW_YUV_PLANAR)
        return __riscv_vcreate_v_u8m1x4(FIELD(luma, 0), FIELD(luma, 1), __riscv_vle8_v_u8m1(k->rows[1] + pair, vl),
                                        __riscv_vle8_v_u8m1(k->rows[2] + pair, vl));
    const vuint8m1x2_t chroma = __riscv_vlseg2e8_v_u8m1x2(k->rows[1] + (2 * pair), vl);
    return __riscv_vcreate_v_u8m1x4(FIELD(luma, 0), FIELD(luma, 1), FIELD(chroma, 0), FIELD(chroma, 1));
}

LW_INLINE void decode(const lw_yuv_row *arguments, enum lw_yuv_packing packing)
{
    const lw_yuv_row k = *arguments;
    for (size_t pair = 0, vl; pair < k.n / 2; pair += vl) {
        vl = __riscv_vsetvl_e8m1((k.n / 2) - pair);
        const vuint8m1x4_t fields = load_pairs(&k, pair, packing, vl);
        const vint16m2_t even = scaled_luma(&k, FIELD(fields, 0), vl);
        const vint16m2_t odd = scaled_luma(&k, FIELD(fields, 1), vl);
        const vint16m2_t a = centred(FIELD(fields, 2), vl);
        const vint16m2_t b = centred(FIELD(fields, 3), vl);
        const vuint8m2_t of_a = levels(even, odd, term(a, k.own[0], vl), vl);
        const vuint8m2_t green =
            levels(even, odd, __riscv_vadd(term(a, k.green[0], vl), term(b, k.green[1], vl), vl), vl);
        const vuint8m2_t of_b = levels(even, odd, term(b, k.own[1], vl), vl);
        const vuint8m2_t first = k.is_swapped ? of_b : of_a;
        const vuint8m2_t last = k.is_swapped ? of_a : of_b;
        if (k.plane_pitch) {
            __riscv_vse8(k.dst + (2 * pair), first, 2 * vl);
            __riscv_vse8(k.dst + k.plane_pitch + (2 * pair), green, 2 * vl);
            __riscv_vse8(k.dst + (2 * k.plane_pitch) + (2 * pair), last, 2 * vl);
        } else {
            __riscv_vsseg3e8(k.dst + (6 * pair), __riscv_vcreate_v_u8m2x3(first, green, last), 2 * vl);
        }
    }
}

static void lw_decode_rvv(const lw_yuv_row *k)
{
    switch (k->packing) {
    case LW_YUV_PLANAR: decode(k, LW_YUV_PLANAR); break;
    case LW_YUV_SEMI_PLANAR: decode(k, LW_YUV_SEMI_PLANAR); break;
    case LW_YUV_LUMA_FIRST: decode(k, LW_YUV_LUMA_FIRST); break;
    default: decode(k, LW_YUV_CHROMA_FIRST);
    }
}

void lw_install_camera_decode_rvv(lw_kernels *kernels)
{
    kernels->camera.decode = lw_decode_rvv;
}
