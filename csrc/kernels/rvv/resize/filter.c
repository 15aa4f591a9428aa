/* Horizontal passes over small pixels. Their tables hold nothing that depends on VLEN. */
#include "kernels/kernels.h"

#include <riscv_vector.h>

LW_INLINE vuint32m4_t load_offsets(const int32_t *offsets, int shift, size_t vl)
{
    const vuint32m4_t elements = __riscv_vle32_v_u32m4((const uint32_t *)offsets, vl);
    return shift ? __riscv_vsll(elements, shift, vl) : elements;
}

static void lw_filter_gather_f32_rvv(const lw_filter *arguments)
{
    const lw_filter f = *arguments;
    const lw_filter_tables w = f.windows;
    for (size_t i = 0, vl; i < f.n; i += vl) {
        vl = __riscv_vsetvl_e32m4(f.n - i);
        const vuint32m4_t offsets = load_offsets(w.offsets + i, 2, vl);
        for (size_t r = 0; r < f.rows; r++) {
            const float *src = (const float *)f.src[r];
            const float *weights = (const float *)w.weights + i;
            vfloat32m4_t sum = __riscv_vfmv_v_f_f32m4(0, vl);
            for (size_t k = 0; k < w.taps; k++, src += w.tap_step, weights += w.group) {
                const vfloat32m4_t weight = __riscv_vle32_v_f32m4(weights, vl);
                const vbool8_t counts = __riscv_vmfne(weight, 0.0F, vl);
                sum = __riscv_vfmacc_mu(counts, sum, weight, __riscv_vluxei32(src, offsets, vl), vl);
            }
            __riscv_vse32((float *)f.dst[r] + i, sum, vl);
        }
    }
}

/* Enlarging, a vector of outputs needs no more than a vector of the source: that is loaded whole and spread by
 * vrgather, at LMUL 1, where it is cheap. A weight of 0 takes its element from past the vector's end, which gives 0. */
static void lw_filter_stretch_rvv(const lw_filter *arguments)
{
    const lw_filter f = *arguments;
    const lw_filter_tables w = f.windows;
    for (size_t i = 0, vl; i < f.n; i += vl) {
        vl = __riscv_vsetvl_e32m1(f.n - i);
        const int32_t first = w.offsets[i];
        const size_t count = (size_t)(w.offsets[i + vl - 1] - first) + 1;
        const vuint32m1_t places = __riscv_vsub(__riscv_vle32_v_u32m1((const uint32_t *)w.offsets + i, vl), first, vl);
        const vfloat32m1_t left = __riscv_vle32_v_f32m1((const float *)w.weights + i, vl);
        const vfloat32m1_t right = __riscv_vle32_v_f32m1((const float *)w.weights + w.group + i, vl);
        const vuint32m1_t lefts = __riscv_vmerge(places, UINT32_MAX, __riscv_vmfeq(left, 0.0F, vl), vl);
        const vuint32m1_t rights = __riscv_vmerge(places, UINT32_MAX, __riscv_vmfeq(right, 0.0F, vl), vl);
        for (size_t r = 0; r < f.rows; r++) {
            const float *src = (const float *)f.src[r] + first;
            const vfloat32m1_t a = __riscv_vle32_v_f32m1(src, count);
            const vfloat32m1_t b = __riscv_vle32_v_f32m1(src + 1, count);
            const vfloat32m1_t x = __riscv_vfmul(__riscv_vrgather(a, lefts, vl), left, vl);
            __riscv_vse32((float *)f.dst[r] + i, __riscv_vfmacc(x, right, __riscv_vrgather(b, rights, vl), vl), vl);
        }
    }
}

LW_INLINE vint32m4_t add_bytes(vint32m4_t sum, int type, vint16m2_t weights, vuint8m1_t bytes, size_t vl)
{
    return type == LW_U8 ? __riscv_vwmaccsu(sum, weights, __riscv_vzext_vf2(bytes, vl), vl)
                         : __riscv_vwmacc(sum, weights, __riscv_vsext_vf2(__riscv_vreinterpret_i8m1(bytes), vl), vl);
}

LW_INLINE vint16m2_t narrowed(vint32m4_t sum, size_t vl)
{
    return __riscv_vnsra(sum, LW_WEIGHT_BITS - LW_ROW_BITS, vl);
}

/* One indexed segment load fetches a tap of every channel, which also share its offsets and weights. With one
 * channel it is a plain gather. */
LW_INLINE void gather_bytes(const lw_filter *arguments, int type, size_t channels)
{
    const lw_filter f = *arguments;
    const lw_filter_tables w = f.windows;
    for (size_t i = 0, pixels = f.n / channels, vl; i < pixels; i += vl) {
        vl = __riscv_vsetvl_e32m4(pixels - i);
        const vuint32m4_t offsets = load_offsets(w.offsets + i, 0, vl);
        for (size_t r = 0; r < f.rows; r++) {
            const uint8_t *src = (const uint8_t *)f.src[r];
            const int16_t *weights = (const int16_t *)w.weights + i;
            vint32m4_t a = __riscv_vmv_v_x_i32m4(0, vl);
            vint32m4_t b = a;
            vint32m4_t c = a;
            vint32m4_t d = a;
            for (size_t k = 0; k < w.taps; k++, src += w.tap_step, weights += w.group) {
                const vint16m2_t weight = __riscv_vle16_v_i16m2(weights, vl);
#define ADD(sum, field) sum = add_bytes(sum, type, weight, __riscv_vget_u8m1(pixel, field), vl)
                if (channels == 1) {
                    a = add_bytes(a, type, weight, __riscv_vluxei32(src, offsets, vl), vl);
                } else if (channels == 3) {
                    const vuint8m1x3_t pixel = __riscv_vluxseg3ei32_v_u8m1x3(src, offsets, vl);
                    ADD(a, 0), ADD(b, 1), ADD(c, 2);
                } else {
                    const vuint8m1x4_t pixel = __riscv_vluxseg4ei32_v_u8m1x4(src, offsets, vl);
                    ADD(a, 0), ADD(b, 1), ADD(c, 2), ADD(d, 3);
                }
            }
            int16_t *dst = (int16_t *)f.dst[r] + (i * channels);
            if (channels == 1)
                __riscv_vse16(dst, narrowed(a, vl), vl);
            else if (channels == 3)
                __riscv_vsseg3e16(dst, __riscv_vcreate_v_i16m2x3(narrowed(a, vl), narrowed(b, vl), narrowed(c, vl)),
                                  vl);
            else
                __riscv_vsseg4e16(
                    dst, __riscv_vcreate_v_i16m2x4(narrowed(a, vl), narrowed(b, vl), narrowed(c, vl), narrowed(d, vl)),
                    vl);
        }
    }
}

LW_INLINE void gather_segments(const lw_filter *f, int type)
{
    f->windows.tap_step == 3 ? gather_bytes(f, type, 3) : gather_bytes(f, type, 4);
}

LW_KERNEL(lw_filter_gather_i8_rvv, lw_filter, gather_bytes(arguments, LW_I8, 1))
LW_KERNEL(lw_filter_gather_u8_rvv, lw_filter, gather_bytes(arguments, LW_U8, 1))
LW_KERNEL(lw_filter_segments_i8_rvv, lw_filter, gather_segments(arguments, LW_I8))
LW_KERNEL(lw_filter_segments_u8_rvv, lw_filter, gather_segments(arguments, LW_U8))

static void lw_filter_dots_rvv(const lw_filter *f)
{
    const lw_filter_tables w = f->windows;
    const size_t lanes = __riscv_vsetvlmax_e32m4();
    for (size_t r = 0; r < f->rows; r++) {
        for (size_t i = 0; i < f->n; i++) {
            const float *src = (const float *)f->src[r] + w.offsets[i];
            const float *weights = (const float *)w.weights + (i * w.taps);
            vfloat32m1_t total = __riscv_vfmv_s_f_f32m1(0, 1);
            for (size_t k = 0; k < w.taps;) {
                vfloat32m4_t sum = __riscv_vfmv_v_f_f32m4(0, lanes);
                for (size_t step = 0, vl; step < LW_SUM_BLOCK && k < w.taps; step++, k += vl) {
                    vl = __riscv_vsetvl_e32m4(w.taps - k);
                    const vfloat32m4_t weight = __riscv_vle32_v_f32m4(weights + k, vl);
                    const vbool8_t counts = __riscv_vmfne(weight, 0.0F, vl);
                    sum = __riscv_vfmacc_tumu(counts, sum, weight, __riscv_vle32_v_f32m4(src + k, vl), vl);
                }
                total = __riscv_vfredusum(sum, total, lanes);
            }
            ((float *)f->dst[r])[i] = __riscv_vfmv_f(total);
        }
    }
}

/* Rows that repeat the one before are stored from the same gather. */
#define PICK(name, bits, shift, vector)                                                                                \
    static void name(const lw_filter *arguments)                                                                       \
    {                                                                                                                  \
        const lw_filter f = *arguments;                                                                                \
        for (size_t i = 0, vl; i < f.n; i += vl) {                                                                     \
            vl = __riscv_vsetvl_e32m4(f.n - i);                                                                        \
            const vuint32m4_t offsets = load_offsets(f.windows.offsets + i, shift, vl);                                \
            for (size_t r = 0; r < f.rows;) {                                                                          \
                const char *src = f.src[r];                                                                            \
                const vector x = __riscv_vluxei32((const uint##bits##_t *)src, offsets, vl);                           \
                for (; r < f.rows && f.src[r] == src; r++)                                                             \
                    __riscv_vse##bits((uint##bits##_t *)f.dst[r] + i, x, vl);                                          \
            }                                                                                                          \
        }                                                                                                              \
    }
PICK(lw_pick_8_rvv, 8, 0, vuint8m1_t)
PICK(lw_pick_16_rvv, 16, 1, vuint16m2_t)
PICK(lw_pick_32_rvv, 32, 2, vuint32m4_t)

#define COPY_BYTES(lmul, dst, src, bytes)                                                                              \
    for (size_t at = 0, vl; at < (bytes); at += vl) {                                                                  \
        vl = __riscv_vsetvl_e8##lmul((bytes) - at);                                                                    \
        __riscv_vse8((uint8_t *)(dst) + at, __riscv_vle8_v_u8##lmul((const uint8_t *)(src) + at, vl), vl);             \
    }

static void lw_pick_pixels_rvv(const lw_filter *arguments)
{
    const lw_filter f = *arguments;
    const size_t size = f.windows.group;
    for (size_t r = 0; r < f.rows; r++) {
        char *dst = f.dst[r];
        const char *src = f.src[r];
        if (r && src == f.src[r - 1]) {
            src = f.dst[r - 1];
            COPY_BYTES(m8, dst, src, f.n * size)
        } else if (size > __riscv_vsetvlmax_e8m4()) {
            for (size_t i = 0; i < f.n; i++, dst += size) {
                const char *pixel = src + f.windows.offsets[i];
                COPY_BYTES(m8, dst, pixel, size)
            }
        } else {
            for (size_t i = 0; i < f.n; i++, dst += size) {
                const char *pixel = src + f.windows.offsets[i];
                COPY_BYTES(m2, dst, pixel, size)
            }
        }
    }
}

void lw_install_resize_filter_rvv(lw_kernels *kernels)
{
    kernels->resize.filter[LW_FILTER_GATHER_F32] = lw_filter_gather_f32_rvv;
    kernels->resize.filter[LW_FILTER_GATHER_I8] = lw_filter_gather_i8_rvv;
    kernels->resize.filter[LW_FILTER_GATHER_U8] = lw_filter_gather_u8_rvv;
    kernels->resize.filter[LW_FILTER_SEGMENTS_I8] = lw_filter_segments_i8_rvv;
    kernels->resize.filter[LW_FILTER_SEGMENTS_U8] = lw_filter_segments_u8_rvv;
    kernels->resize.filter[LW_FILTER_STRETCH] = lw_filter_stretch_rvv;
    kernels->resize.filter[LW_FILTER_DOTS] = lw_filter_dots_rvv;
    kernels->resize.filter[LW_PICK_8] = lw_pick_8_rvv;
    kernels->resize.filter[LW_PICK_16] = lw_pick_16_rvv;
    kernels->resize.filter[LW_PICK_32] = lw_pick_32_rvv;
    kernels->resize.filter[LW_PICK_PIXELS] = lw_pick_pixels_rvv;
}
