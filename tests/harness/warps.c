/* The slots that draw a row of a warp. */
#include "harness.h"

#include <math.h>

/* The points are copied to buffers, since a tier may write more than n of them. Places are eighths, or quotients. */
static void check_locate(size_t n)
{
    CASE(kernels, "locate, n = %zu", n)
    {
        lw_line line = {.first = draw(9), .n = n, .width = 1 + draw(40), .height = 1 + draw(3) * draw(300)};
        line.is_projective = draw(2);
        line.is_nearest = draw(2);
        for (size_t axis = 0; axis < 3; axis++) {
            line.slopes[axis] = ((double)draw(9) - 4) / 8;
            line.starts[axis] =
                draw(8) ? ((double)draw(200) - 20) / 8 : (double[]){NAN, INFINITY, -1e300, 0x1p32}[draw(4)];
        }
        lw_points points;
        const bool is_covered = kernels->camera.locate(&points, &line);
        *(uint8_t *)buffer(LW_U8, 1, ANY) = is_covered;
        const void *const parts[] = {points.xs, points.ys, points.x_fractions, points.y_fractions, points.covers};
        for (size_t part = 0; part < 5; part++) {
            memcpy(buffer(part < 2 ? LW_I32 : LW_F32, n, PLAIN), parts[part], n * sizeof(float));
            tolerate(0, part < 2 ? 0 : 2e-7);
        }
    }
}

/* The last pixel but one comes often, for the guard pages. */
static void draw_points(lw_points *points, size_t width, size_t height)
{
    for (size_t i = 0; i < LW_WARP_STRIP; i++) {
        points->xs[i] = (int32_t)(draw(3) ? draw(width - 1) : width - 2);
        points->ys[i] = (int32_t)draw(height - 1);
        points->x_fractions[i] = (float)draw(9) / 8;
        points->y_fractions[i] = (float)draw(9) / 8;
    }
}

static lw_grid draw_grid(int type, size_t step, size_t row, size_t height)
{
    const size_t pitch = row + draw(3);
    const int shift = lw_type_shift(type);
    const char *image = buffer(type, ((height - 1) * pitch) + row, type == LW_F32 ? PLAIN : ANY);
    const bool is_upside_down = draw(2);
    return (lw_grid){.origin = image + (is_upside_down ? ((height - 1) * pitch) << shift : 0),
                     .step = (ptrdiff_t)(step << shift),
                     .pitch = (ptrdiff_t)(pitch << shift) * (is_upside_down ? -1 : 1)};
}

static void check_samples(int type, size_t step, size_t n)
{
    CASE(kernels, "samples of type %d, step %zu, n = %zu", type, step, n)
    {
        const size_t used = type == LW_F32 && step == 2 ? 2 : 1 + draw(step), width = 8 + draw(5), height = 2 + draw(2);
        lw_points points;
        draw_points(&points, width, height);
        lw_samples k = {.used = used, .row_bytes = ((width - 1) * step) + used, .n = n, .points = &points};
        k.lanes = draw_lanes(used, type == LW_F32, n, 1e-30);
        k.grid = draw_grid(type, step, k.row_bytes, height);
        if (type == LW_F32)
            ((float *)k.grid.origin)[draw(k.row_bytes)] = NAN;
        (type == LW_F32 ? kernels->camera.sample_floats : kernels->camera.sample_bytes)(&k);
    }
}

static void check_fetch(int shift, size_t n)
{
    CASE(kernels, "fetch of %d bytes, n = %zu", 1 << shift, n)
    {
        const int type = (int[]){LW_U8, LW_U16, LW_I32, LW_I64}[shift];
        lw_points points;
        draw_points(&points, 10, 5);
        const lw_grid grid = draw_grid(type, 2, 17, 4);
        kernels->camera.fetch[shift](buffer(type, n, ANY), &grid, points.xs, points.ys, n);
    }
}

static void check_halve_and_mix(size_t n)
{
    if (CHECKS(camera.halve))
        CASE(kernels, "halve, n = %zu", n)
        {
            const size_t length = 1 + draw(5);
            lw_points points;
            draw_points(&points, 2 * length, 2);
            kernels->camera.halve(points.xs, points.x_fractions, length, n);
            memcpy(buffer(LW_I32, n, ANY), points.xs, n * sizeof(int32_t));
            memcpy(buffer(LW_F32, n, ANY), points.x_fractions, n * sizeof(float));
        }
    if (CHECKS(camera.mix))
        CASE(kernels, "mix, n = %zu", n)
        {
            float *a = buffer(LW_F32, n, RARE), *b = buffer(LW_F32, n, RARE), *fractions = buffer(LW_F32, n, PLAIN);
            for (size_t i = 0; i < n; i++)
                fractions[i] = (float)draw(5) / 4;
            kernels->camera.mix(draw(2) ? a : b, a, b, fractions, n);
        }
}

void check_warps(void)
{
    for (const size_t *n = LENGTHS; *n <= LW_WARP_STRIP; n++) {
        for (size_t turn = 0; turn < 4; turn++) {
            if (CHECKS(camera.locate))
                check_locate(*n);
            if (CHECKS(camera.sample_bytes))
                check_samples(LW_U8, 1 + turn, *n);
            if (CHECKS(camera.sample_floats))
                check_samples(LW_F32, 1 + turn, *n);
            if (CHECKS(camera.fetch[turn]))
                check_fetch((int)turn, *n);
        }
        check_halve_and_mix(*n);
    }
}
