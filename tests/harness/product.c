/* The slots of convolutions and matrix products. */
#include "product_draws.h"

enum { MOST_TAPS = 4, MOST_LISTED_TAPS = 11 };

/* Rows of a source and of padding. A tap's padding is none, a run at either end, all of it, or scattered. */
static void draw_pointers(const char **table, const lw_gemm *g)
{
    const size_t rows = g->sums.rows;
    const matrix source = draw_matrix(rows, (g->a_offset / ELEMENT) + g->channels, !draw(4));
    for (size_t t = 0; t < g->taps; t++) {
        const size_t kind = g->zeros ? draw(5) : 0;
        const size_t edge = draw(rows + 1);
        for (size_t r = 0; r < rows; r++) {
            const bool is_padding[] = {false, r < edge, r >= edge, true, draw(2)};
            table[(t * g->a_pitch) + r] = is_padding[kind] ? g->zeros : draw_row(source, rows);
        }
    }
}

static matrix draw_gemm_weights(int kernel, size_t depth, size_t columns, bool has_specials)
{
    if (kernel == LW_GEMM_DOTS)
        return (matrix){draw_floats(depth, has_specials), ELEMENT};
    return (kernel == LW_GEMM_TILES ? draw_panel : draw_matrix)(depth, columns, has_specials);
}

static void check_gemm(int kernel, size_t rows, size_t columns, size_t channels)
{
    PRODUCT_CASE(kernels, "gemm[%d], %zu rows, %zu columns, %zu channels", kernel, rows, columns, channels)
    {
        lw_gemm g = {.sums = draw_sums(rows, columns), .channels = channels};
        g.taps = channels > 100 ? 1 + draw(2) : 1 + draw(MOST_TAPS);
        g.a_pitch = rows + draw(3);
        g.a_offset = draw(2) ? 0 : ELEMENT * draw(5);
        if (draw(3)) {
            const size_t bytes = g.a_offset + (channels * ELEMENT);
            g.zeros = memset(buffer(product_type, bytes / ELEMENT, PLAIN), 0, bytes);
        }
        /* Zeros that a kernel may skip must not meet an infinity. */
        const matrix b = draw_gemm_weights(kernel, g.taps * channels, columns, !g.zeros && draw(2));
        g.b = b.first;
        g.b_pitch = b.pitch;
        const size_t entries = ((g.taps - 1) * g.a_pitch) + rows;
        const char **table = (const char **)buffer(LW_U64, entries, ANY);
        draw_pointers(table, &g);
        g.a = table;
        kernels->PRODUCT.gemm[kernel](&g);
        memset((void *)table, 0, entries * sizeof *table); /* each run's addresses differ */
    }
}

static size_t draw_pitch(size_t width)
{
    return draw(8) ? (width * (1 + draw(2))) + draw(3) : 0;
}

/* `width` elements are read at each tap of each of the source's `rows`. The weights have MOST_TAPS + length - 1 rows.
 */
static void draw_taps(lw_tap_sums *run, size_t rows, size_t width, size_t pitch, matrix weights)
{
    const size_t reach = draw(30);
    const matrix source = matrix_with_pitch(rows, reach + width, pitch, !draw(4));
    const ptrdiff_t origin = (ptrdiff_t)draw(reach + 1);
    run->src = source.first + (origin * ELEMENT);
    run->src_pitch = source.pitch;
    run->weights = weights.first;
    run->weights_pitch = weights.pitch;
    lw_tap *taps = buffer(LW_I64, 2 * run->tap_count, ANY);
    for (size_t t = 0; t < run->tap_count; t++) {
        const size_t place = draw(2) ? draw(reach + 1) : draw(2) * reach;
        taps[t].source = ((ptrdiff_t)place - origin) * ELEMENT;
        taps[t].weights = draw_row(weights, MOST_TAPS) - weights.first;
    }
    run->taps = taps;
}

static void check_few_channels(size_t rows, size_t columns)
{
    PRODUCT_CASE(kernels, "few_channels, %zu rows, %zu columns", rows, columns)
    {
        enum { USUAL_LENGTH = 9, USUAL_PITCH = 6 }; /* of a first layer, which a kernel may know */
        const size_t lengths[] = {1, USUAL_LENGTH, 1 + draw(28)};
        lw_tap_sums run = {.sums = draw_sums(rows, columns)};
        run.tap_count = draw(MOST_LISTED_TAPS + 1);
        run.length = lengths[draw(3)];
        const size_t pitch = draw(2) ? USUAL_PITCH : draw_pitch(1);
        draw_taps(&run, rows, run.length, pitch, draw_panel(MOST_TAPS + run.length - 1, columns, !draw(4)));
        kernels->PRODUCT.few_channels(&run);
    }
}

static void check_depthwise(size_t rows, size_t columns)
{
    PRODUCT_CASE(kernels, "depthwise, %zu rows, %zu columns", rows, columns)
    {
        lw_tap_sums run = {.sums = draw_sums(rows, columns), .length = 1};
        run.tap_count = draw(MOST_LISTED_TAPS + 1);
        const size_t pitch = draw_pitch(columns);
        draw_taps(&run, rows, columns, pitch, draw_matrix(MOST_TAPS, columns, !draw(4)));
        kernels->PRODUCT.depthwise(&run);
    }
}

/* Only the pixels that are neither padding nor beyond the last window have memory. */
static void check_sliding(size_t step, size_t width, size_t rows, size_t columns)
{
    PRODUCT_CASE(kernels, "sliding %zu at step %zu, %zu rows, %zu columns", width, step, rows, columns)
    {
        const size_t pixels = ((rows - 1) * step) + width;
        lw_sliding_sums run = {.lines = {.sums = draw_sums(rows, columns), .length = width}};
        run.lines.tap_count = 1 + draw(MOST_TAPS);
        run.first = draw(draw(4) ? width : pixels);
        run.end = run.first + 1 + (draw(2) ? draw(pixels - run.first) : pixels);
        const size_t pitch = draw_pitch(columns);
        const matrix weights = draw_matrix(MOST_TAPS + width - 1, columns, !draw(4));
        draw_taps(&run.lines, lw_min(run.end, pixels) - run.first, columns, pitch, weights);
        run.lines.src -= (ptrdiff_t)run.first * run.lines.src_pitch;
        kernels->PRODUCT.sliding[step - 1][(width / 2) - 1](&run);
    }
}

static size_t panel_columns(void)
{
    return tested_tuning.panel_bytes / ELEMENT;
}

/* Both sides of each vector's end, and of its middle. */
static bool is_near_a_boundary(size_t columns)
{
    return (columns + 1) % ((PRODUCT_LANES + 1) / 2) <= 2;
}

/* Every size of tile, alone and after whole ones. */
static size_t most_rows(void)
{
    return (3 * tested_tuning.tile_rows) + 1;
}

static void check_panels(void)
{
    for (size_t columns = 1; columns <= panel_columns(); columns++) {
        for (size_t rows = 1; rows <= most_rows() && is_near_a_boundary(columns); rows++) {
            if (CHECKS(PRODUCT.gemm[LW_GEMM_TILES]))
                check_gemm(LW_GEMM_TILES, rows, columns, 1 + draw(19));
            if (CHECKS(PRODUCT.few_channels))
                check_few_channels(rows, columns);
        }
    }
}

static void check_slides(void)
{
    for (size_t step = 1; step <= LW_SLIDING_STEPS; step++)
        for (size_t width = 3; width / 2 <= LW_SLIDING_WIDTHS; width += 2)
            for (size_t rows = 1; rows <= most_rows() && CHECKS(PRODUCT.sliding[step - 1][(width / 2) - 1]); rows++)
                for (size_t vectors = 1; vectors <= 4; vectors++)
                    check_sliding(step, width, rows, (vectors * PRODUCT_LANES) + (draw(2) * draw(PRODUCT_LANES)));
}

static void check_lengths(void)
{
    for (const size_t *n = LENGTHS; *n; n++) {
        if (CHECKS(PRODUCT.gemm[LW_GEMM_TILES]) && *n < 300)
            check_gemm(LW_GEMM_TILES, tested_tuning.tile_rows + 1, panel_columns() - draw(2), *n);
        for (size_t again = 0; again < 6; again++) {
            if (CHECKS(PRODUCT.gemm[LW_GEMM_SINGLE_ROW])) {
                check_gemm(LW_GEMM_SINGLE_ROW, 1, *n, 1 + draw(19));
                check_gemm(LW_GEMM_SINGLE_ROW, 1 + draw(3), 1 + draw(40), *n);
            }
            if (CHECKS(PRODUCT.gemm[LW_GEMM_DOTS]))
                check_gemm(LW_GEMM_DOTS, 1 + draw(*n < 300 ? most_rows() : 3), 1, *n);
        }
        for (size_t rows = 1; rows <= most_rows() && *n < 300; rows++)
            if (CHECKS(PRODUCT.depthwise))
                check_depthwise(rows, *n);
    }
}

void check_product(void)
{
    for (product_type = LW_F32; product_type <= LW_F16; product_type++) {
        check_panels();
        check_lengths();
        check_slides();
        check_winograd();
    }
}
