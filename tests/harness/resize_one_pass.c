/* The slots that make rows of a resize straight from the source: cells and corners. */
#include "resize_draws.h"

enum { SOURCE_PIXELS = 4, MOST_PIXELS = 6 };

/* One weight or two that sum to 1. Ninths of integers are far enough from any tie. */
static void draw_shares(float *weights, size_t count)
{
    weights[0] = count == 1 ? 1 : (float)between(1, 2) / 3;
    if (count == 2)
        weights[1] = 1 - weights[0];
}

static lw_taps draw_neighbours(size_t pixels, bool are_shares)
{
    int32_t *starts = buffer(LW_I32, pixels + 1, PLAIN);
    starts[0] = 0;
    for (size_t j = 0; j < pixels; j++)
        starts[j + 1] = starts[j] + (draw(4) ? 2 : 1);
    int32_t *indices = buffer(LW_I32, starts[pixels], PLAIN);
    float *weights = buffer(LW_F32, starts[pixels], PLAIN);
    for (size_t j = 0, left = 0; j < pixels; j++, left = draw(2) ? left : draw(SOURCE_PIXELS - 1)) {
        for (int32_t k = starts[j]; k < starts[j + 1]; k++) {
            indices[k] = (int32_t)left + k - starts[j];
            weights[k] = draw_weight();
        }
        if (are_shares)
            draw_shares(weights + starts[j], starts[j + 1] - starts[j]);
    }
    return (lw_taps){starts, indices, weights};
}

static void check_cells(int id, size_t n)
{
    const int type = LW_F32 + id;
    const bool are_bytes = !lw_type_shift(type);
    CASE(kernels, "cells[%d], n = %zu", id, n)
    {
        lw_cells cells = {.n = n};
        cells.rows = 1 + draw(2);
        cells.source_rows = 1 + draw(2);
        cells.pixels = 1 + draw(MOST_PIXELS);
        cells.relu = !are_bytes && draw(2);
        cells.taps = draw_neighbours(cells.pixels, are_bytes);
        for (size_t s = 0; s < cells.source_rows; s++)
            cells.src[s] = draw_source(type, SOURCE_PIXELS * n);
        const size_t addend = are_bytes ? 0 : draw(3);
        for (size_t r = 0; r < cells.rows; r++) {
            const size_t lighter = draw(cells.source_rows);
            cells.row_weights[r][lighter] = draw(2) ? 0.25F : -0.5F; /* so that ratios are exact */
            cells.row_weights[r][!lighter] = (float)between(1, 4) / 4;
            if (are_bytes)
                draw_shares(cells.row_weights[r], cells.source_rows);
            cells.dst[r] = result_buffer(type, cells.pixels * n);
            cells.addend[r] = !addend ? NULL : addend == 1 ? cells.dst[r] : draw_source(type, cells.pixels * n);
        }
        kernels->resize.cells[id](&cells);
    }
}

static lw_filter_tables draw_corner_tables(size_t pixels, size_t row)
{
    const size_t lanes = (pixels + LW_CORNERS_BLOCK - 1) / LW_CORNERS_BLOCK * LW_CORNERS_BLOCK;
    const size_t group = 1 + draw(2);
    const size_t last = row - (8 * group);
    int32_t *offsets = buffer(LW_I32, lanes / group, PLAIN);
    for (size_t w = 0; w < lanes / group; w++)
        offsets[w] = (int32_t)(draw(2) ? draw(last + 1) : draw(2) * last);
    uint8_t *picks = buffer(LW_U8, 8 * lanes, PLAIN);
    for (size_t i = 0; i < 8 * lanes; i++)
        picks[i] = draw(16);
    int8_t *weights = buffer(LW_I8, 4 * lanes, PLAIN);
    for (size_t lane = 0; lane < lanes; lane++) {
        int8_t *high = weights + (lane / 16 * 64) + (lane % 16 * 2);
        high[0] = (int8_t)between(0, 64);
        high[1] = (int8_t)(64 - high[0]);
        high[32] = (int8_t)between(high[0] ? -32 : 0, high[1] ? 31 : 0);
        high[33] = (int8_t)-high[32];
    }
    return (lw_filter_tables){.group = group, .offsets = offsets, .picks = picks, .weights = weights};
}

static void check_corners(int id, size_t pixels)
{
    const int type = id == LW_CORNERS_U8 ? LW_U8 : id == LW_CORNERS_F32 ? LW_F32 : LW_F16;
    CASE(kernels, "corners[%d], %zu pixels", id, pixels)
    {
        const size_t row = 16 + draw(40);
        const size_t pitch = pixels + (type == LW_U8 ? 0 : draw(3));
        lw_corners corners = {.pixels = pixels, .plane_pitch = (ptrdiff_t)(pitch << lw_type_shift(type))};
        corners.channels = 3 + draw(2);
        corners.lower_weight = (int16_t)between(0, INT16_MAX);
        corners.tables = draw_corner_tables(pixels, row);
        for (size_t c = 0; c < corners.channels; c++) {
            corners.scales[c] = draw_weight() / 64;
            corners.shifts[c] = draw_weight();
        }
        for (size_t r = 0; r < 2; r++)
            corners.rows[r] = buffer(LW_U8, row, ANY);
        corners.dst = result_buffer(type, ((corners.channels - 1) * pitch) + pixels);
        kernels->resize.corners[id](&corners);
    }
}

void check_resize_one_pass(void)
{
    for (const size_t *n = LENGTHS; *n && *n < 300; n++) {
        for (int again = 0; again < 12; again++) {
            for (int id = 0; id < LW_CELLS_COUNT; id++)
                if (CHECKS(resize.cells[id]) && *n >= (id < LW_CELLS_I8 ? 8 : 32))
                    check_cells(id, *n);
            for (int id = 0; id < LW_CORNERS_COUNT; id++)
                if (CHECKS(resize.corners[id]))
                    check_corners(id, *n);
        }
    }
}
