/* The points of a warp, and the pixels around them. Offsets have 64 bits, since an image's strides may need them. */
#define LW_LMUL 2
#include "kernels/rvv/camera/lanes.h"
#include "kernels/shared/camera/between.h"

typedef vfloat64m4_t vd;

/* Returns the covers. vfmax drops NaN. Conversions that round towards zero need no change of mode. */
LW_INLINE vf place(vd x, size_t length, const lw_line *line, int32_t *pixels, float *fractions, size_t vl)
{
    const double last = (double)length - 1;
    x = __riscv_vfmin(__riscv_vfmax(x, -1.0, vl), last + 1, vl);
    if (line->is_nearest && line->is_projective) {
        x = __riscv_vfwcvt_f(__riscv_vfncvt_x(x, vl), vl);
    } else if (line->is_nearest) {
        const vd raised = __riscv_vfadd(x, 0.5, vl);
        const vd truncated = __riscv_vfwcvt_f(__riscv_vfncvt_rtz_x(raised, vl), vl);
        x = __riscv_vfmerge(truncated, -1.0, __riscv_vmflt(raised, 0.0, vl), vl);
    }
    const vd inside = __riscv_vfmin(__riscv_vfmax(x, 0.0, vl), last, vl);
    const vi32 pixel = __riscv_vmin(__riscv_vfncvt_rtz_x(inside, vl), (int32_t)(lw_max(length, 2) - 2), vl);
    __riscv_vse32(pixels, pixel, vl);
    __riscv_vse32(fractions, __riscv_vfncvt_f(__riscv_vfsub(inside, __riscv_vfwcvt_f(pixel, vl), vl), vl), vl);
    return v_rsub(v_abs(__riscv_vfncvt_f(__riscv_vfsub(x, inside, vl), vl), vl), 1.0F, vl);
}

LW_INLINE vd along(const lw_line *line, size_t axis, vd indices, size_t vl)
{
    return __riscv_vfadd(__riscv_vfmul(indices, line->slopes[axis], vl), line->starts[axis], vl);
}

static bool lw_locate_rvv(lw_points *points, const lw_line *arguments)
{
    const lw_line line = *arguments;
    bool is_covered = true;
    for (size_t i = 0, vl; i < line.n; i += vl) {
        vl = v_length(line.n - i);
        const vd indices = __riscv_vfwcvt_f(__riscv_vadd(RV32(vid_v_u32)(vl), line.first + i, vl), vl);
        vd x = along(&line, 0, indices, vl);
        vd y = along(&line, 1, indices, vl);
        if (line.is_projective) {
            const vd w = along(&line, 2, indices, vl);
            x = __riscv_vfdiv(x, w, vl);
            y = __riscv_vfdiv(y, w, vl);
        }
        const vf across = place(x, line.width, &line, points->xs + i, points->x_fractions + i, vl);
        const vf covers = v_mul(across, place(y, line.height, &line, points->ys + i, points->y_fractions + i, vl), vl);
        __riscv_vse32(points->covers + i, covers, vl);
        is_covered &= __riscv_vfirst(v_lt(covers, 1.0F, vl), vl) < 0;
    }
    return is_covered;
}

static void lw_halve_rvv(int32_t *pixels, float *fractions, size_t length, size_t n)
{
    for (size_t i = 0, vl; i < n; i += vl) {
        vl = v_length(n - i);
        const vi32 whole = RV32(vle32_v_i32)(pixels + i, vl);
        const vi32 half = __riscv_vsra(whole, 1, vl);
        const vi32 pixel = __riscv_vmin(half, (int32_t)(lw_max(length, 2) - 2), vl);
        const vf beyond = __riscv_vfcvt_f(__riscv_vsub(half, pixel, vl), vl);
        const vm is_odd = __riscv_vmsne(__riscv_vand(whole, 1, vl), 0, vl);
        __riscv_vse32(pixels + i, pixel, vl);
        __riscv_vse32(fractions + i, __riscv_vfadd_mu(is_odd, beyond, beyond, v_load(LW_F32, fractions, i, vl), vl),
                      vl);
    }
}

/* A negative one wraps round, as the address then does. */
LW_INLINE vuint64m4_t offsets_of(const lw_grid *grid, const int32_t *xs, const int32_t *ys, size_t vl)
{
    const vuint64m4_t x = __riscv_vzext_vf2(RV32(vle32_v_u32)((const uint32_t *)xs, vl), vl);
    const vuint64m4_t y = __riscv_vzext_vf2(RV32(vle32_v_u32)((const uint32_t *)ys, vl), vl);
    return __riscv_vmacc(__riscv_vmul(x, (uint64_t)grid->step, vl), (uint64_t)grid->pitch, y, vl);
}

LW_INLINE vf along_row(const uint8_t *row, ptrdiff_t step, vuint64m4_t offsets, vf fraction, size_t vl)
{
    const vuint8mf2_t left = __riscv_vluxei64(row, offsets, vl);
    const vi16 rise = RV16(vreinterpret_i16)(__riscv_vwsubu_vv(__riscv_vluxei64(row + step, offsets, vl), left, vl));
    return __riscv_vfmacc(__riscv_vfwcvt_f(__riscv_vzext_vf2(left, vl), vl), __riscv_vfwcvt_f(rise, vl), fraction, vl);
}

static void lw_sample_bytes_rvv(const lw_samples *arguments)
{
    const lw_samples k = *arguments;
    for (size_t i = 0, vl; i < k.n; i += vl) {
        vl = v_length(k.n - i);
        const vuint64m4_t offsets = offsets_of(&k.grid, k.points->xs + i, k.points->ys + i, vl);
        const vf across = v_load(LW_F32, k.points->x_fractions, i, vl);
        const vf downwards = v_load(LW_F32, k.points->y_fractions, i, vl);
        LW_EACH(lane, LW_READING_LANES)
        {
            if (k.lanes.dst[lane]) {
                const uint8_t *origin = (const uint8_t *)k.grid.origin + lane;
                const vf top = along_row(origin, k.grid.step, offsets, across, vl);
                const vf bottom = along_row(origin + k.grid.pitch, k.grid.step, offsets, across, vl);
                const vf value = __riscv_vfmacc(top, v_sub(bottom, top, vl), downwards, vl);
                v_store(LW_F32, k.lanes.dst[lane], i, scaled(&k.lanes, lane, value, vl), vl);
            }
        }
    }
}

static void lw_sample_floats_rvv(const lw_samples *arguments)
{
    const lw_samples k = *arguments;
    for (size_t i = 0, vl; i < k.n; i += vl) {
        vl = v_length(k.n - i);
        const vuint64m4_t offsets = offsets_of(&k.grid, k.points->xs + i, k.points->ys + i, vl);
        const vf across = v_load(LW_F32, k.points->x_fractions, i, vl);
        const vf downwards = v_load(LW_F32, k.points->y_fractions, i, vl);
        for (size_t lane = 0; lane < k.used; lane++) {
#define CORNER(bytes) __riscv_vluxei64((const float *)(k.grid.origin + (bytes)) + lane, offsets, vl)
            const vf top = between_any(CORNER(0), CORNER(k.grid.step), across, vl);
            const vf bottom = between_any(CORNER(k.grid.pitch), CORNER(k.grid.pitch + k.grid.step), across, vl);
            v_store(LW_F32, k.lanes.dst[lane], i, between_any(top, bottom, downwards, vl), vl);
        }
    }
}

#define FETCH(name, bits)                                                                                              \
    static void name(void *dst, const lw_grid *grid, const int32_t *xs, const int32_t *ys, size_t n)                   \
    {                                                                                                                  \
        const lw_grid g = *grid;                                                                                       \
        for (size_t i = 0, vl; i < n; i += vl) {                                                                       \
            vl = v_length(n - i);                                                                                      \
            const vuint64m4_t offsets = offsets_of(&g, xs + i, ys + i, vl);                                            \
            __riscv_vse##bits((uint##bits##_t *)dst + i,                                                               \
                              __riscv_vluxei64((const uint##bits##_t *)g.origin, offsets, vl), vl);                    \
        }                                                                                                              \
    }
FETCH(lw_fetch_8_rvv, 8)
FETCH(lw_fetch_16_rvv, 16)
FETCH(lw_fetch_32_rvv, 32)
FETCH(lw_fetch_64_rvv, 64)

void lw_install_camera_warp_rvv(lw_kernels *kernels)
{
    kernels->camera.locate = lw_locate_rvv;
    kernels->camera.halve = lw_halve_rvv;
    kernels->camera.sample_bytes = lw_sample_bytes_rvv;
    kernels->camera.sample_floats = lw_sample_floats_rvv;
    kernels->camera.fetch[0] = lw_fetch_8_rvv;
    kernels->camera.fetch[1] = lw_fetch_16_rvv;
    kernels->camera.fetch[2] = lw_fetch_32_rvv;
    kernels->camera.fetch[3] = lw_fetch_64_rvv;
}
