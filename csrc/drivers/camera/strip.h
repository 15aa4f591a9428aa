/* What the walk through a crop hands to the code that draws a row. */
#pragma once
#include "drivers/camera/axes.h"
#include "drivers/camera/canvas.h"
#include "drivers/camera/image.h"

enum { LW_MOST_PAIRED_READINGS = 4 };

/* A reading of bytes, with as much of its call as all rows share. */
typedef struct {
    const uint8_t *origin;
    ptrdiff_t row_stride;
    int32_t y_shift;
    const int32_t *channels;
    lw_pairs call;
} lw_paired_reading;

/* The columns of a strip that are drawn, in one item. */
typedef struct {
    const lw_work *work;
    const lw_crops *job;
    const lw_painter *painter;
    size_t item, n;
    lw_column_tables columns;
    size_t row_taps;     /* the most */
    size_t rows_apart;   /* about how many source rows lie between those of neighbouring rows of the result */
    size_t paired_count; /* 0 unless the columns suit the slot `pairs` */
    lw_paired_reading paired[LW_MOST_PAIRED_READINGS];
} lw_crop_strip;

/* Each draws every plane from its source rows, at full and at half resolution. `at` is as for lw_plane_at. */
typedef void lw_row_drawer(lw_crop_strip *strip, const lw_window *rows, ptrdiff_t at);
lw_row_drawer lw_draw_in_two_passes, lw_draw_pairs;
lw_row_drawer lw_pick_integers; /* nearest, for integers that float32 does not hold */

/* Fills in `paired`, if the job and the columns suit. */
void lw_prepare_pairs(lw_crop_strip *strip);
