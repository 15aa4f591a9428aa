/* The band of rows that a crop or a warp draws, on its way to the result. */
#pragma once
#include "drivers/driver.h"

/* Rows [y, y + rows) and columns [x, x + n) of one item. */
typedef struct {
    size_t item, y, rows, x, n;
} lw_patch;

/* What kernels apply to the first channels as they store them. */
typedef struct {
    float scales[LW_READING_LANES], biases[LW_READING_LANES];
} lw_scaling_of_channels;

/* A thread's use of a canvas. Its elements are called floats, whatever lw_drawn_type says. */
typedef struct {
    const lw_work *work;
    const lw_canvas *canvas;
    const lw_image *image;
    bool is_direct;                /* it draws on the result */
    lw_scaling_of_channels ending; /* the post-ops, if so; the fills have been through them */
    lw_scaling_of_channels read;   /* for what is read from the image: the same, or what makes a YUV matrix's a, y, b */
    const float *fills;
    float *corner;        /* of the present patch, in the first channel */
    ptrdiff_t row, plane; /* elements */
} lw_painter;

LW_INLINE enum lw_type lw_drawn_type(const lw_work *work)
{
    return work->chain->produced_type == LW_I32 ? LW_I32 : LW_F32;
}

lw_painter lw_painter_for(const lw_work *work, const lw_canvas *canvas, const lw_image *image);

void lw_begin_patch(lw_painter *painter, lw_patch patch);

/* Takes the patch through the post-ops into the result, unless it is there. */
void lw_end_patch(const lw_painter *painter, lw_patch patch);

/* `at` counts elements from the patch's corner. */
LW_INLINE float *lw_plane_at(const lw_painter *painter, size_t channel, ptrdiff_t at)
{
    return painter->corner + ((ptrdiff_t)channel * painter->plane) + at;
}

/* For lanes that hold these channels, or -1. With more than four channels, every scale is 1 and every bias 0. */
LW_INLINE lw_lanes lw_lanes_at(const lw_painter *painter, const lw_scaling_of_channels *scaling,
                               const int32_t *channels, ptrdiff_t at)
{
    lw_lanes lanes;
    LW_EACH(lane, LW_READING_LANES)
    {
        const size_t channel = (size_t)channels[lane];
        lanes.dst[lane] = channels[lane] >= 0 ? lw_plane_at(painter, channel, at) : NULL;
        lanes.scales[lane] = scaling->scales[channel % LW_READING_LANES];
        lanes.biases[lane] = scaling->biases[channel % LW_READING_LANES];
    }
    return lanes;
}

/* Turns n pixels that were read from a YUV image into colours. */
void lw_paint_colors(const lw_painter *painter, ptrdiff_t at, size_t n);

/* Gives n elements of every plane their fill. */
void lw_paint_fill(const lw_painter *painter, ptrdiff_t at, size_t n);
