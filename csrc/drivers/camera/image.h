/* What crops and warps share: the planes of the call's image, and their own arguments. */
#pragma once
#include "drivers/driver.h"

/* One plane of one item, with the call's own lengths and strides. */
typedef struct {
    const lw_plane *plane;
    const char *origin;
    size_t rows, cells;
    ptrdiff_t row_stride, cell_stride, lane_stride;
} lw_open_plane;

LW_INLINE ptrdiff_t lw_stride_along(const lw_dim *dims, int32_t axis)
{
    return axis >= 0 && dims[axis].size > 1 ? dims[axis].stride : 0;
}

LW_INLINE lw_open_plane lw_open(const lw_work *work, const lw_image *image, size_t index, size_t item)
{
    const lw_plane *plane = &image->planes[index];
    const lw_dim *dims = work->signatures[plane->array.slot].dims;
    const ptrdiff_t channel_stride = lw_stride_along(dims, image->channel_axis);
    const ptrdiff_t column_stride = lw_stride_along(dims, image->column_axis);
    lw_open_plane open = {
        .plane = plane,
        .origin = lw_view_base(work, &plane->array) + ((ptrdiff_t)item * lw_stride_along(dims, image->item_axis)) +
                  ((ptrdiff_t)plane->channel * channel_stride),
        .rows = dims[image->row_axis].size,
        .cells = dims[image->column_axis].size,
        .row_stride = lw_stride_along(dims, image->row_axis),
        .cell_stride = column_stride,
        .lane_stride = plane->runs_backwards ? -channel_stride : channel_stride,
    };
    if (image->is_yuv) { /* its columns are bytes */
        open.cells /= plane->cell;
        open.cell_stride *= (ptrdiff_t)plane->cell;
        open.lane_stride = column_stride;
    }
    return open;
}

/* From the first to the last that is wanted. */
LW_INLINE size_t lw_lanes_used(const lw_reading *reading)
{
    size_t used = LW_READING_LANES;
    while (reading->channels[used - 1] < 0)
        used--;
    return used;
}

/* Those that may be read in a row, from the reading's first on. */
LW_INLINE size_t lw_row_elements(const lw_open_plane *open, const lw_reading *reading)
{
    return ((open->cells - 1) * open->plane->cell) + open->plane->used - reading->first;
}

/* The image's height and width. */
void lw_measure(const lw_work *work, const lw_image *image, size_t *lengths);

/* The pixels of one lane of a reading. */
lw_grid lw_grid_of(const lw_open_plane *open, const lw_reading *reading, size_t lane);

/* Pixels (xs[i], ys[i]) of a grid in that array, as `type`, for n up to LW_WARP_STRIP. */
void lw_fetch(const lw_work *work, const lw_view *array, const lw_grid *grid, const int32_t *xs, const int32_t *ys,
              size_t n, enum lw_type type, void *dst);

/* x1, y1, x2, y2. Returns whether they are finite. */
bool lw_read_box(const lw_work *work, const lw_view *boxes, size_t item, double *box);

/* The nine elements of the item's matrix, or of its inverse. Returns whether it is finite and has an inverse. */
bool lw_read_matrix(const lw_work *work, const lw_view *matrices, size_t item, bool inverts, double *matrix);

/* Whether the matrices have three rows. */
bool lw_are_projective(const lw_work *work, const lw_view *matrices);
