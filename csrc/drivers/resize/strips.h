/* What the walk through a resize hands to the code that makes a band of rows. */
#pragma once
#include "drivers/driver.h"

/* One strip of one plane, at one place on the outer axes. */
typedef struct {
    const lw_work *work;
    const lw_resize *job;
    enum lw_type type; /* that the last kernel writes */
    bool is_direct;    /* the job's, or true if the affine steps are folded */
    size_t outer[LW_RESIZE_MAX_OUTER];
    size_t x, pixels, span;
    size_t origin; /* the index in the source of the first element that it reads in row 0 */
    lw_filter_tables windows;
    size_t prepared; /* the ring has been given the rows before this one */
} lw_strip;

/* Rows [y, y + rows) of a strip, and where the last kernel writes them. */
typedef struct {
    size_t y, rows;
    char *dst;
    ptrdiff_t pitch, plane_pitch;
    lw_epilogue epilogue;
} lw_band;

typedef struct {
    _Alignas(32) float scales[LW_AFFINE_PERIOD + LW_AFFINE_RUN];
    float biases[LW_AFFINE_PERIOD + LW_AFFINE_RUN];
} lw_affine_table;

/* For at most 4 channels. Returns false, for the chain to run instead, if an operand is extreme or a factor is 0. */
bool lw_resize_fold(const lw_work *work, size_t channels, lw_affine_table *table);

typedef void lw_band_maker(lw_strip *strip, const lw_band *band);
lw_band_maker lw_resize_channels_band, lw_resize_color_band, lw_resize_nearest_band, lw_resize_separable_band;
