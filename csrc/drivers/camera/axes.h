/* Where a result's pixels lie along one axis of an image, and their taps. It matches Python's tables for `resize`. */
#pragma once
#include "drivers/driver.h"

enum { LW_ROWS, LW_COLUMNS };

/* Outputs [begin, end) are drawn. Output i is centred on origin + (2i + shift) * extent / (2 * count), where source
 * pixel j lies from j to j + 1. The errors are what rounding took from the origin and the extent. */
typedef struct {
    size_t length, begin, end;
    double origin, shift, extent, count;
    double origin_error, extent_error;
    const lw_sampling *sampling;
    const lw_axis_table *table; /* if it is not NULL, it has the taps */
} lw_axis;

/* Adjacent source pixels, and their weights. Only inner ones may be 0. */
typedef struct {
    size_t first, count;
    float *weights;
} lw_window;

/* The taps of some outputs, as an lw_columns takes them. Up to two taps, `firsts` never falls. */
typedef struct {
    size_t taps, pitch;
    size_t end, reach; /* one past the last pixel that has a weight, and past the last that a window holds */
    int32_t *firsts;
    float *weights;
} lw_column_table;

/* Tables at full resolution, and perhaps at half. They count pixels from `begin`, which is even if there are both. */
typedef struct {
    size_t begin;
    lw_column_table at[2];
} lw_column_tables;

/* Fits x1, y1, x2, y2 into the job's canvas. Nothing is drawn of an empty box. */
void lw_place_box(const lw_crops *job, const double *box, const size_t *lengths, lw_axis *axes);

lw_axis lw_axis_of_table(const lw_axis_table *table, size_t length);

size_t lw_most_taps(const lw_axis *axis);

/* From one output to the next, rounded. */
size_t lw_pixels_apart(const lw_axis *axis);

/* `weights` has room for the most taps. */
lw_window lw_window_of(const lw_axis *axis, size_t output, float *weights);

/* The same sum over an axis whose pixels each stand for two. `weights` may be the window's own. */
lw_window lw_halved(lw_window window, float *weights);

/* For n > 0 outputs from `first`, few enough for the room. */
lw_column_tables lw_build_columns(const lw_work *work, const lw_table_room *room, const lw_axis *axis, size_t first,
                                  size_t n, bool is_halved_too);
