/* Winograd's transforms, for one vector of channels of one tile: down its columns, and then along its rows.
 *
 * F(2, 3) has the points 0, 1, -1 and infinity. F(4, 3) has 0, a, -a, b, -b and infinity, with a = sqrt(2) / 2 and
 * b = sqrt(2), whose error is a third of that of the usual 1 and 2. For a finite point p, B^T's row is the polynomial
 * whose roots are the other finite points, and A^T's column the powers of p.
 *
 * The including file gives `element`, `vf`, load_part, store_part, v_add, v_sub, v_scaled, v_plus_scaled, the clamps,
 * and `holder`, with `hold` and `held`, for the values between the two passes. Each line is read before it is written,
 * so those may be kept in the place of the points. */
#pragma once
#include "kernels/shared/product/rows.h"

#define POINT_A 0.70710678118654752F
#define POINT_B 1.41421356237309505F

/* One line of one pass. Its value i is number first + i * step of the tile. */
typedef struct {
    holder *between;
    bool is_second;
    size_t first, step;
    size_t byte, vl; /* of the channels */
} line;

LW_INLINE vf source_value(const lw_source_tile *tile, line at, size_t i)
{
    const size_t index = at.first + (i * at.step);
    if (at.is_second)
        return held(at.between, index, at.vl);
    const vf pixel = load_part((const char *)(tile->base + at.byte + tile->offsets[index]), at.vl);
    const size_t side = at.step - 2; /* the first pass goes down the columns */
    return sizeof(element) == 2 ? v_scaled(1.0F / (float)(side * side), pixel, at.vl) : pixel;
}

LW_INLINE void put_point(const lw_source_tile *tile, line at, size_t i, vf x)
{
    const size_t index = at.first + (i * at.step);
    if (at.is_second)
        store_part(tile->points + at.byte + (index * tile->point_pitch), x, padded_length(at.vl));
    else
        hold(at.between, index, x, at.vl);
}

LW_INLINE void source_line_of_4(const lw_source_tile *tile, line at)
{
    const vf d2 = source_value(tile, at, 2), d1 = source_value(tile, at, 1);
    put_point(tile, at, 0, v_sub(d2, source_value(tile, at, 0), at.vl));
    put_point(tile, at, 3, v_sub(source_value(tile, at, 3), d1, at.vl));
    put_point(tile, at, 1, v_add(d2, d1, at.vl));
    put_point(tile, at, 2, v_sub(d2, d1, at.vl));
}

/* In an order that keeps at most six vectors alive. */
LW_INLINE void source_line_of_6(const lw_source_tile *tile, line at)
{
    const size_t vl = at.vl;
    const vf d2 = source_value(tile, at, 2), d4 = source_value(tile, at, 4);
    const vf even_b = v_plus_scaled(d4, -0.5F, d2, vl);
    put_point(tile, at, 0, v_plus_scaled(v_add(source_value(tile, at, 0), even_b, vl), -2.0F, d2, vl));
    const vf even_a = v_plus_scaled(d4, -2.0F, d2, vl);

    const vf d1 = source_value(tile, at, 1), d3 = source_value(tile, at, 3);
    put_point(tile, at, 5, v_plus_scaled(v_add(source_value(tile, at, 5), d1, vl), -2.5F, d3, vl));
    const vf odd_a = v_plus_scaled(d3, -2.0F, d1, vl), odd_b = v_plus_scaled(d3, -0.5F, d1, vl);

    put_point(tile, at, 1, v_plus_scaled(even_a, POINT_A, odd_a, vl));
    put_point(tile, at, 2, v_plus_scaled(even_a, -POINT_A, odd_a, vl));
    put_point(tile, at, 3, v_plus_scaled(even_b, POINT_B, odd_b, vl));
    put_point(tile, at, 4, v_plus_scaled(even_b, -POINT_B, odd_b, vl));
    (void)vl;
}

LW_INLINE void source_line(const lw_source_tile *tile, size_t side, line at)
{
    if (side == 4)
        source_line_of_6(tile, at);
    else
        source_line_of_4(tile, at);
}

LW_INLINE void source_vector(const lw_source_tile *given, size_t side, size_t channel, size_t vl)
{
    const lw_source_tile tile = *given; /* which no store can change */
    const size_t span = side + 2, byte = channel * sizeof(element);
    holder between;
    begin_holding(&between, tile.points + byte, tile.point_pitch);
    LW_EACH(x, span) source_line(&tile, side, (line){&between, false, x, span, byte, vl});
    LW_EACH(y, span) source_line(&tile, side, (line){&between, true, y * span, 1, byte, vl});
}

LW_INLINE vf sum_at(const lw_result_tile *tile, line at, size_t i)
{
    const size_t index = at.first + (i * at.step);
    if (at.is_second)
        return held(at.between, index, at.vl);
    return load_part(tile->points + at.byte + (index * tile->point_pitch), padded_length(at.vl));
}

/* In the second pass, pixel x of row y. */
LW_INLINE void put_pixel(const lw_result_tile *tile, line at, size_t y, size_t x, vf value)
{
    const lw_epilogue *epilogue = &tile->sums.epilogue;
    if (!at.is_second) {
        hold(at.between, at.first + (x * at.step), value, at.vl);
        return;
    }
    if (x >= tile->width)
        return;
    if (epilogue->biases)
        value = v_add(value, load_part((const char *)epilogue->biases + at.byte, at.vl), at.vl);
    if (epilogue->addend) {
        const char *row = row_of(epilogue->addend + at.byte, epilogue->addend_pitch, y);
        value = v_add(value, load_part(row_of(row, tile->addend_right, x), at.vl), at.vl);
    }
    if (epilogue->clamps)
        value = v_clamp(value, epilogue, at.vl);
    store_part(row_of(row_of(tile->sums.dst + at.byte, tile->sums.pitch, y), tile->right, x), value, at.vl);
}

LW_INLINE void result_line_of_2(const lw_result_tile *tile, line at, size_t y)
{
    const vf m1 = sum_at(tile, at, 1), m2 = sum_at(tile, at, 2);
    put_pixel(tile, at, y, 0, v_add(sum_at(tile, at, 0), v_add(m1, m2, at.vl), at.vl));
    put_pixel(tile, at, y, 1, v_add(sum_at(tile, at, 3), v_sub(m1, m2, at.vl), at.vl));
}

LW_INLINE void result_line_of_4(const lw_result_tile *tile, line at, size_t y)
{
    const size_t vl = at.vl;
    const vf m1 = sum_at(tile, at, 1), m2 = sum_at(tile, at, 2);
    const vf even_a = v_add(m1, m2, vl), odd_a = v_sub(m1, m2, vl);
    const vf m3 = sum_at(tile, at, 3), m4 = sum_at(tile, at, 4);
    const vf even_b = v_add(m3, m4, vl), odd_b = v_sub(m3, m4, vl);

    put_pixel(tile, at, y, 0, v_add(v_add(sum_at(tile, at, 0), even_a, vl), even_b, vl));
    put_pixel(tile, at, y, 2, v_plus_scaled(v_scaled(0.5F, even_a, vl), 2.0F, even_b, vl));
    const vf last = v_plus_scaled(sum_at(tile, at, 5), POINT_A / 2, odd_a, vl);
    put_pixel(tile, at, y, 3, v_plus_scaled(last, 2 * POINT_B, odd_b, vl));
    put_pixel(tile, at, y, 1, v_plus_scaled(v_scaled(POINT_A, odd_a, vl), POINT_B, odd_b, vl));
    (void)vl;
}

LW_INLINE void result_line(const lw_result_tile *tile, size_t side, line at, size_t y)
{
    if (side == 4)
        result_line_of_4(tile, at, y);
    else
        result_line_of_2(tile, at, y);
}

LW_INLINE void result_vector(const lw_result_tile *given, size_t side, size_t column, size_t vl)
{
    const lw_result_tile tile = *given; /* which no store can change */
    const size_t span = side + 2, byte = column * sizeof(element);
    holder between;
    begin_holding(&between, tile.points + byte, tile.point_pitch);
    LW_EACH(x, span) result_line(&tile, side, (line){&between, false, x, span, byte, vl}, 0);
    LW_EACH(y, side)
    {
        if (y < tile.sums.rows)
            result_line(&tile, side, (line){&between, true, y * span, 1, byte, vl}, y);
    }
}
