/* The slots of Winograd's transforms. */
#include "product_draws.h"

enum { MOST_POINTS = 36 };

static size_t side_of(int tile)
{
    return tile == LW_TILE_FOUR ? 4 : 2;
}

/* Only the larger tile has factors that round. */
static void tolerate_rounding(int tile, double in_float16)
{
    if (tile == LW_TILE_FOUR)
        tolerate(0, product_type == LW_F16 ? in_float16 : 2e-4);
    else
        tolerate(0, 1e-30); /* a zero may have either sign */
}

static size_t in_whole_vectors(size_t columns)
{
    return (columns + PRODUCT_LANES - 1) / PRODUCT_LANES * PRODUCT_LANES;
}

static void check_source(int tile, size_t channels)
{
    PRODUCT_CASE(kernels, "winograd_source[%d], %zu channels", tile, channels)
    {
        const size_t count = (side_of(tile) + 2) * (side_of(tile) + 2), pitch = in_whole_vectors(channels) * ELEMENT;
        char *points = draw_floats(count * in_whole_vectors(channels), false);
        tolerate_rounding(tile, 0.004);
        const matrix pixels = draw_matrix(count, channels, false);
        uintptr_t offsets[MOST_POINTS];
        for (size_t i = 0; i < count; i++)
            offsets[i] = (uintptr_t)draw_row(pixels, count) - (uintptr_t)pixels.first;
        kernels->PRODUCT.winograd_source[tile](
            &(lw_source_tile){channels, (uintptr_t)pixels.first, offsets, points, pitch});
        for (size_t i = 0; i < count; i++)
            memset(points + (i * pitch) + (channels * ELEMENT), 0, pitch - (channels * ELEMENT));
    }
}

static void check_result(int tile, size_t columns)
{
    PRODUCT_CASE(kernels, "winograd_result[%d], %zu columns", tile, columns)
    {
        const size_t count = (side_of(tile) + 2) * (side_of(tile) + 2), pitch = in_whole_vectors(columns) * ELEMENT;
        const size_t rows = 1 + draw(side_of(tile)), width = 1 + draw(side_of(tile));
        const matrix dst = draw_matrix(rows * width, columns, !draw(4));
        tolerate_rounding(tile, 0.06);
        lw_result_tile given = {
            .sums = {.dst = dst.first, .pitch = (ptrdiff_t)width * dst.pitch, .rows = rows, .columns = columns},
            .width = width,
            .right = dst.pitch,
            .point_pitch = pitch};
        given.points = draw_floats(count * in_whole_vectors(columns), false);
        lw_epilogue *epilogue = &given.sums.epilogue;
        *epilogue = draw_clamp();
        if (draw(3))
            epilogue->biases = (const float *)draw_floats(columns, !draw(8));
        if (draw(3)) {
            const matrix addend = draw(2) ? dst : draw_matrix(rows * width, columns, !draw(4));
            epilogue->addend = addend.first;
            epilogue->addend_pitch = (ptrdiff_t)width * addend.pitch;
            given.addend_right = addend.pitch;
        }
        kernels->PRODUCT.winograd_result[tile](&given);
        memset(given.points, 0, count * pitch);
    }
}

void check_winograd(void)
{
    for (int tile = 0; tile < LW_TILE_COUNT; tile++) {
        for (const size_t *n = LENGTHS; *n && *n < 600; n++) {
            if (CHECKS(PRODUCT.winograd_source[tile]))
                check_source(tile, *n);
            for (size_t again = 0; again < 4 && CHECKS(PRODUCT.winograd_result[tile]); again++)
                check_result(tile, *n);
        }
    }
}
