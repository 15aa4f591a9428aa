/* A tile of sums in vectors of a fixed size: how it begins and ends.
 * The including file gives vector.h's names, v_multiply_add, v_total, LANES, and TILE_VECTORS of at most 4. */
#pragma once
#include "kernels/shared/product/rows.h"

enum { TILE_ROWS = 6, TILE_COLUMNS = TILE_VECTORS * LANES };

typedef struct {
    vf at[TILE_ROWS][TILE_VECTORS];
} tile;

#define EACH_SUM LW_EACH(r, rows) LW_EACH(v, vectors)

/* Calls tile(..., vectors, row, rows) for tiles that cover the sums of one panel, with constant `vectors` and `rows`.
 */
#define FOR_PANEL_TILES(sums, tile, ...)                                                                               \
    if (TILE_VECTORS > 3 && (sums).columns > 3 * LANES) {                                                              \
        FOR_TILES((sums).rows, TILE_ROWS, tile, __VA_ARGS__, lw_min(4, TILE_VECTORS))                                  \
    } else if (TILE_VECTORS > 2 && (sums).columns > 2 * LANES) {                                                       \
        FOR_TILES((sums).rows, TILE_ROWS, tile, __VA_ARGS__, lw_min(3, TILE_VECTORS))                                  \
    } else if (TILE_VECTORS > 1 && (sums).columns > LANES) {                                                           \
        FOR_TILES((sums).rows, TILE_ROWS, tile, __VA_ARGS__, lw_min(2, TILE_VECTORS))                                  \
    } else {                                                                                                           \
        FOR_TILES((sums).rows, TILE_ROWS, tile, __VA_ARGS__, 1)                                                        \
    }

LW_INLINE vf load_vector(const void *row, size_t v)
{
    return v_load(LW_F32, row, v * LANES, LANES);
}

LW_INLINE void begin_tile(tile *t, size_t rows, size_t vectors)
{
    EACH_SUM t->at[r][v] = v_splat(0, LANES);
}

/* Adds to each row its value times the weights. */
LW_INLINE void add_products(tile *t, const char *const *values, ptrdiff_t offset, const char *weights, size_t rows,
                            size_t vectors)
{
    vf w[TILE_VECTORS];
    LW_EACH(v, vectors) w[v] = load_vector(weights, v);
    LW_EACH(r, rows)
    {
        const vf value = v_splat(*(const float *)(values[r] + offset), LANES);
        LW_EACH(v, vectors) t->at[r][v] = v_multiply_add(t->at[r][v], value, w[v]);
    }
}

/* The part of the result that a tile holds. It leaves out the tile's first `skipped` columns. */
typedef struct {
    size_t row, column, columns, skipped;
} tile_place;

/* Apart, so that partial vectors cost the other tiles no registers. */
__attribute__((noinline)) static void finish_partial_tile(const lw_sums *sums, const float *values, tile_place place,
                                                          size_t rows)
{
    const lw_epilogue *epilogue = &sums->epilogue;
    for (size_t r = 0; r < rows; r++) {
        for (size_t n = 0; n < place.columns; n += LANES) {
            const size_t row = place.row + r, column = place.column + n, vl = lw_min(place.columns - n, LANES);
            vf x = v_load(LW_F32, values, (r * TILE_COLUMNS) + place.skipped + n, LANES);
            if (epilogue->biases)
                x = v_add(x, v_load(LW_F32, epilogue->biases, column, vl), vl);
            if (epilogue->addend)
                x = v_add(x, v_load(LW_F32, row_of(epilogue->addend, epilogue->addend_pitch, row), column, vl), vl);
            if (epilogue->clamps)
                x = v_clamp(x, epilogue, vl);
            v_store(LW_F32, row_of(sums->dst, sums->pitch, row), column, x, vl);
        }
    }
}

LW_INLINE void finish_tile(const lw_sums *sums, tile *t, tile_place place, size_t rows, size_t vectors)
{
    if (place.columns != vectors * LANES) {
        float values[(TILE_ROWS * TILE_COLUMNS) + LANES]; /* the last load may begin anywhere in the last row */
        EACH_SUM v_store(LW_F32, values, (r * TILE_COLUMNS) + (v * LANES), t->at[r][v], LANES);
        finish_partial_tile(sums, values, place, rows);
        return;
    }
    const lw_epilogue *epilogue = &sums->epilogue;
    if (epilogue->biases) {
        const float *biases = epilogue->biases + place.column;
        EACH_SUM t->at[r][v] = v_add(t->at[r][v], load_vector(biases, v), LANES);
    }
    if (epilogue->addend) {
        const char *addend = (const char *)(row_of(epilogue->addend, epilogue->addend_pitch, place.row) + place.column);
        EACH_SUM t->at[r][v] = v_add(t->at[r][v], load_vector(row_of(addend, epilogue->addend_pitch, r), v), LANES);
    }
    if (epilogue->clamps) {
        EACH_SUM t->at[r][v] = v_at_least(t->at[r][v], epilogue->low, LANES);
        if (LW_HAS_UPPER_BOUND(*epilogue))
            EACH_SUM t->at[r][v] = v_at_most(t->at[r][v], epilogue->high, LANES);
    }
    const ptrdiff_t pitch = sums->pitch;
    const char *dst = (const char *)(row_of(sums->dst, pitch, place.row) + place.column);
    EACH_SUM v_store(LW_F32, row_of(dst, pitch, r), v * LANES, t->at[r][v], LANES);
}
