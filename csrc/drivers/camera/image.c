/* Reads pixels of the call's image. */
#include "drivers/camera/image.h"

void lw_measure(const lw_work *work, const lw_image *image, size_t *lengths)
{
    const lw_open_plane first = lw_open(work, image, 0, 0);
    lengths[0] = first.rows;
    lengths[1] = first.cells << first.plane->x_shift;
}

lw_grid lw_grid_of(const lw_open_plane *open, const lw_reading *reading, size_t lane)
{
    return (lw_grid){.origin = open->origin + ((ptrdiff_t)(reading->first + lane) * open->lane_stride),
                     .step = open->cell_stride / (ptrdiff_t)(open->plane->cell / reading->step),
                     .pitch = open->row_stride};
}

void lw_fetch(const lw_work *work, const lw_view *array, const lw_grid *grid, const int32_t *xs, const int32_t *ys,
              size_t n, enum lw_type type, void *dst)
{
    _Alignas(64) char staging[LW_WARP_STRIP * sizeof(double)];
    char *fetched = type == array->type ? dst : staging;
    const int shift = lw_type_shift(array->type);
    if (array->unaligned || array->swapped) {
        const size_t size = (size_t)1 << shift;
        for (size_t i = 0; i < n; i++) {
            const char *element = grid->origin + (xs[i] * grid->step) + (ys[i] * grid->pitch);
            for (size_t byte = 0; byte < size; byte++)
                fetched[(i * size) + byte] = element[array->swapped ? size - 1 - byte : byte];
        }
    } else {
        work->kernels->camera.fetch[shift](fetched, grid, xs, ys, n);
    }
    if (fetched != dst)
        lw_convert(work->kernels, dst, type, fetched, array->type, n);
}
