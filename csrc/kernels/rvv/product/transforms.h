/* Winograd's transforms of a strip. A tile does not fit the registers, so the first pass goes through its points. */
#pragma once
#include "kernels/rvv/product/lanes.h"

typedef struct {
    char *points;
    size_t pitch;
} holder;

#define padded_length(vl) (vl)
#define begin_holding(between, points, pitch) (*(between) = (holder){points, pitch})
#define hold(between, index, x, vl) store_part((between)->points + ((index) * (between)->pitch), x, vl)
#define held(between, index, vl) load_part((between)->points + ((index) * (between)->pitch), vl)

#include "kernels/shared/product/winograd.h"

#define TRANSFORM(name, Tile, body, side)                                                                              \
    static void name(const Tile *tile, size_t column, size_t vl)                                                       \
    {                                                                                                                  \
        body(tile, side, column, vl);                                                                                  \
    }

TRANSFORM(winograd_source_2x2, lw_source_tile, source_vector, 2)
TRANSFORM(winograd_source_4x4, lw_source_tile, source_vector, 4)
TRANSFORM(winograd_result_2x2, lw_result_tile, result_vector, 2)
TRANSFORM(winograd_result_4x4, lw_result_tile, result_vector, 4)
