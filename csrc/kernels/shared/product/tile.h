/* A tile of sums in vectors of a fixed size: how it begins and ends.
 * The including file gives vector.h's names, v_multiply_add, v_total, LANES, TILE_VECTORS of at most 4, and HAS_MASKS,
 * if a partial vector is loaded and stored as quickly as a whole one. */
#pragma once
typedef float element;
#include "kernels/shared/product/rows.h"

enum { TILE_ROWS = 6, TILE_COLUMNS = TILE_VECTORS * LANES, MOST_ROWS = 7 };

typedef struct {
    vf at[MOST_ROWS][TILE_VECTORS];
} tile_sums;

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

#define load_part(p, vl) v_load(LW_F32, p, 0, vl)
#define store_part(p, x, vl) v_store(LW_F32, p, 0, x, vl)

LW_INLINE vf load_vector(const void *row, size_t v)
{
    return v_load(LW_F32, row, v * LANES, LANES);
}

LW_INLINE void look_ahead(const lw_sums *sums)
{
    if (sums->ahead)
        lw_look_ahead(sums->ahead);
}

LW_INLINE void begin_tile(tile_sums *t, size_t rows, size_t vectors)
{
    EACH_SUM t->at[r][v] = v_splat(0, LANES);
}

/* Adds to each row its value times the weights, in the row's vectors from `first` on. */
LW_INLINE void add_products(tile_sums *t, size_t first, const char *const *values, ptrdiff_t offset,
                            const char *weights, size_t rows, size_t vectors)
{
    vf w[TILE_VECTORS];
    LW_EACH(v, vectors) w[v] = load_vector(weights, v);
    LW_EACH(r, rows)
    {
        const vf value = v_splat(*(const float *)(values[r] + offset), LANES);
        LW_EACH(v, vectors) t->at[r][first + v] = v_multiply_add(t->at[r][first + v], value, w[v]);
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

/* Of the tile's `rows`, the first `kept` are stored. */
LW_INLINE void finish_rows(const lw_sums *sums, tile_sums *t, tile_place place, size_t kept, size_t rows,
                           size_t vectors)
{
    if (!HAS_MASKS && place.columns != vectors * LANES) {
        float values[(MOST_ROWS * TILE_COLUMNS) + LANES]; /* the last load may begin anywhere in the last row */
        EACH_SUM v_store(LW_F32, values, (r * TILE_COLUMNS) + (v * LANES), t->at[r][v], LANES);
        finish_partial_tile(sums, values, place, kept);
        return;
    }
#define LENGTH_OF(v) (HAS_MASKS && (v) == vectors - 1 ? place.columns - ((v) * LANES) : LANES)
    const lw_epilogue *epilogue = &sums->epilogue;
    const size_t byte = place.column * sizeof(float);
    if (epilogue->biases) {
        const float *biases = epilogue->biases + place.column;
        EACH_SUM t->at[r][v] = v_add(t->at[r][v], v_load(LW_F32, biases, v * LANES, LENGTH_OF(v)), LANES);
    }
    if (epilogue->addend) {
        const ptrdiff_t pitch = epilogue->addend_pitch;
        const char *addend = row_of(epilogue->addend + byte, pitch, place.row);
        EACH_SUM if (r < kept) t->at[r][v] =
            v_add(t->at[r][v], v_load(LW_F32, row_of(addend, pitch, r), v * LANES, LENGTH_OF(v)), LANES);
    }
    if (epilogue->clamps) {
        EACH_SUM t->at[r][v] = v_at_least(t->at[r][v], epilogue->low, LANES);
        if (LW_HAS_UPPER_BOUND(*epilogue))
            EACH_SUM t->at[r][v] = v_at_most(t->at[r][v], epilogue->high, LANES);
    }
    const ptrdiff_t pitch = sums->pitch;
    const char *dst = row_of(sums->dst + byte, pitch, place.row);
    EACH_SUM if (r < kept) v_store(LW_F32, row_of(dst, pitch, r), v * LANES, t->at[r][v], LENGTH_OF(v));
#undef LENGTH_OF
}

LW_INLINE void finish_tile(const lw_sums *sums, tile_sums *t, tile_place place, size_t rows, size_t vectors)
{
    finish_rows(sums, t, place, rows, rows, vectors);
}
