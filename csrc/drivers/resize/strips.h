/* What the walk through a resize hands to the code that makes a band of rows. */
#pragma once
#include "drivers/driver.h"

/* One strip of one plane, at one place on the outer axes. */
typedef struct {
    const lw_work *work;
    const lw_resize *job;
    lw_resize_ending ending;
    const lw_affine_table *affine;
    size_t outer[LW_RESIZE_MAX_OUTER];
    size_t x, pixels, span;
    size_t origin; /* the index in the source of the first element that it reads in row 0 */
    lw_filter_tables windows;
    size_t prepared; /* the ring has been given the rows before this one */
} lw_strip;

/* Returns false, for the chain to run instead, if an operand is zero, huge, tiny or not finite. */
bool lw_resize_fold(const lw_work *work, const lw_resize *job, lw_affine_table *table);

/* Each writes rows [y, y + to->outputs) of the strip. `to` has all its fields but the source's and the taps. */
void lw_resize_filter_band(lw_strip *strip, size_t y, const lw_blend *to);
void lw_resize_cells_band(const lw_strip *strip, size_t y, const lw_blend *to);
void lw_resize_corners_band(const lw_strip *strip, size_t y, const lw_blend *to);
void lw_resize_nearest_band(const lw_strip *strip, size_t y, const lw_blend *to);
