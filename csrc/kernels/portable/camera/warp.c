/* The points of a warp, and the pixels around them. */
#include "kernels/portable/vector.h"
#include "kernels/shared/camera/between.h"

#include <math.h>

/* Returns the cover. */
LW_INLINE float place(double x, size_t length, const lw_line *line, int32_t *pixel, float *fraction)
{
    const double last = (double)length - 1;
    const double shifter = 0x1.8p52; /* adding it leaves no bits for a fraction */
    x = x > -1 ? (x < last + 1 ? x : last + 1) : -1;
    if (line->is_nearest)
        x = line->is_projective ? (x + shifter) - shifter : floor(x + 0.5);
    const double inside = x > 0 ? (x < last ? x : last) : 0;
    *pixel = (int32_t)lw_min((size_t)inside, lw_max(length, 2) - 2);
    *fraction = (float)(inside - *pixel);
    return 1 - fabsf((float)(x - inside));
}

static bool lw_locate_portable(lw_points *points, const lw_line *line)
{
    bool is_covered = true;
    for (size_t i = 0; i < line->n; i++) {
        double at[3];
        LW_EACH(axis, 3) at[axis] = (line->slopes[axis] * (double)(line->first + i)) + line->starts[axis];
        if (line->is_projective) {
            at[0] /= at[2];
            at[1] /= at[2];
        }
        points->covers[i] = place(at[0], line->width, line, &points->xs[i], &points->x_fractions[i]) *
                            place(at[1], line->height, line, &points->ys[i], &points->y_fractions[i]);
        is_covered &= points->covers[i] == 1;
    }
    return is_covered;
}

static void lw_halve_portable(int32_t *pixels, float *fractions, size_t length, size_t n)
{
    for (size_t i = 0; i < n; i++) {
        const int32_t half = pixels[i] / 2;
        const float fraction = pixels[i] % 2 ? fractions[i] : 0;
        pixels[i] = (int32_t)lw_min((size_t)half, lw_max(length, 2) - 2);
        fractions[i] = fraction + (float)(half - pixels[i]);
    }
}

LW_INLINE float between(float a, float b, float fraction)
{
    return a + ((b - a) * fraction);
}

static void lw_sample_bytes_portable(const lw_samples *arguments)
{
    const lw_samples k = *arguments;
    const lw_points *p = k.points;
    for (size_t lane = 0; lane < LW_READING_LANES; lane++) {
        for (size_t i = 0; k.lanes.dst[lane] && i < k.n; i++) {
            const uint8_t *top =
                (const uint8_t *)k.grid.origin + lane + (p->xs[i] * k.grid.step) + (p->ys[i] * k.grid.pitch);
            const uint8_t *bottom = top + k.grid.pitch;
            const float value = between(between(top[0], top[k.grid.step], p->x_fractions[i]),
                                        between(bottom[0], bottom[k.grid.step], p->x_fractions[i]), p->y_fractions[i]);
            k.lanes.dst[lane][i] = (value * k.lanes.scales[lane]) + k.lanes.biases[lane];
        }
    }
}

static void lw_sample_floats_portable(const lw_samples *arguments)
{
    const lw_samples k = *arguments;
    const lw_points *p = k.points;
    for (size_t i = 0; i < k.n; i++) {
        const char *top = k.grid.origin + (p->xs[i] * k.grid.step) + (p->ys[i] * k.grid.pitch);
        for (size_t lane = 0; lane < k.used; lane++) {
#define ALONG(row)                                                                                                     \
    between_any(((const float *)(row))[lane], ((const float *)((row) + k.grid.step))[lane], p->x_fractions[i], 1)
            k.lanes.dst[lane][i] = between_any(ALONG(top), ALONG(top + k.grid.pitch), p->y_fractions[i], 1);
        }
    }
}

#define FETCH(name, Element)                                                                                           \
    static void name(void *dst, const lw_grid *grid, const int32_t *xs, const int32_t *ys, size_t n)                   \
    {                                                                                                                  \
        const lw_grid g = *grid;                                                                                       \
        for (size_t i = 0; i < n; i++)                                                                                 \
            ((Element *)dst)[i] = *(const Element *)(g.origin + (xs[i] * g.step) + (ys[i] * g.pitch));                 \
    }
FETCH(lw_fetch_8_portable, uint8_t)
FETCH(lw_fetch_16_portable, uint16_t)
FETCH(lw_fetch_32_portable, uint32_t)
FETCH(lw_fetch_64_portable, uint64_t)

void lw_install_camera_warp_portable(lw_kernels *kernels)
{
    kernels->camera.locate = lw_locate_portable;
    kernels->camera.halve = lw_halve_portable;
    kernels->camera.sample_bytes = lw_sample_bytes_portable;
    kernels->camera.sample_floats = lw_sample_floats_portable;
    kernels->camera.fetch[0] = lw_fetch_8_portable;
    kernels->camera.fetch[1] = lw_fetch_16_portable;
    kernels->camera.fetch[2] = lw_fetch_32_portable;
    kernels->camera.fetch[3] = lw_fetch_64_portable;
}
