/* The horizontal pass of crops and label maps. Indexed loads are the cost, so only the lanes that are wanted take one.
 */
#define LW_LMUL 4
#include "kernels/rvv/camera/lanes.h"

LW_INLINE vu32 offsets_of(const lw_columns *k, size_t i, size_t vl)
{
    return __riscv_vmul(RV32(vle32_v_u32)((const uint32_t *)k->firsts + i, vl), k->step * sizeof(float), vl);
}

LW_INLINE vf weigh_lane(const lw_columns *k, const float *src, vu32 offsets, size_t i, bool is_finite, size_t vl)
{
    vf sum = v_splat(-0.0F, vl);
    for (size_t tap = 0; tap < k->taps; tap++, src += k->step, i += k->weight_pitch) {
        const vf weight = v_load(LW_F32, k->weights, i, vl);
        const vf x = __riscv_vluxei32(src, offsets, vl);
        sum = is_finite ? __riscv_vfmacc(sum, weight, x, vl)
                        : __riscv_vfmacc_mu(v_ne(weight, 0.0F, vl), sum, weight, x, vl);
    }
    return sum;
}

LW_INLINE void weigh_columns(const lw_columns *arguments, bool is_finite)
{
    const lw_columns k = *arguments;
    for (size_t i = 0, vl; i < k.n; i += vl) {
        vl = v_length(k.n - i);
        const vu32 offsets = offsets_of(&k, i, vl);
        LW_EACH(lane, LW_READING_LANES)
        {
            if (k.lanes.dst[lane]) {
                const vf sum = weigh_lane(&k, k.src + lane, offsets, i, is_finite, vl);
                v_store(LW_F32, k.lanes.dst[lane], i, is_finite ? scaled(&k.lanes, lane, sum, vl) : sum, vl);
            }
        }
    }
}

/* Up to two taps of numbers, whose weights all the lanes share. Scalar instructions cost as much as vectors do here. */
LW_INLINE void weigh_few(const lw_columns *arguments, size_t taps, size_t lanes, size_t gap)
{
    const lw_columns k = *arguments;
    for (size_t i = 0, vl; i < k.n; i += vl) {
        vl = v_length(k.n - i);
        const vu32 offsets = offsets_of(&k, i, vl);
        const vf first = v_load(LW_F32, k.weights, i, vl);
        const vf second = taps == 2 ? v_load(LW_F32, k.weights + k.weight_pitch, i, vl) : first;
        LW_EACH(index, lanes)
        {
            const size_t lane = index * gap;
            vf sum = v_mul(__riscv_vluxei32(k.src + lane, offsets, vl), first, vl);
            if (taps == 2)
                sum = __riscv_vfmacc(sum, second, __riscv_vluxei32(k.src + k.step + lane, offsets, vl), vl);
            v_store(LW_F32, k.lanes.dst[lane], i, scaled(&k.lanes, lane, sum, vl), vl);
        }
    }
}

LW_INLINE void by_lanes(const lw_columns *k, size_t taps)
{
    float *const *dst = k->lanes.dst;
    if (dst[1] && dst[2])
        dst[3] ? weigh_few(k, taps, 4, 1) : weigh_few(k, taps, 3, 1);
    else if (dst[1] || dst[2])
        dst[1] ? weigh_few(k, taps, 2, 1) : weigh_few(k, taps, 2, 2);
    else
        weigh_few(k, taps, 1, 1);
}

static void lw_columns_rvv(const lw_columns *k)
{
    if (k->is_finite && k->taps <= 2)
        k->taps == 2 ? by_lanes(k, 2) : by_lanes(k, 1);
    else
        k->is_finite ? weigh_columns(k, true) : weigh_columns(k, false);
}

void lw_install_camera_columns_rvv(lw_kernels *kernels)
{
    kernels->camera.columns = lw_columns_rvv;
}
