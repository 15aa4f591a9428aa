/* The slots of convolutions and matrix products. Sums of PLAIN values are exact, so their order does not show. */
#include "harness.h"

#include <math.h>

enum { FLOAT = sizeof(float), MOST_TAPS = 4, MOST_LISTED_TAPS = 11 };

/* Rows of floats, of which the first and the last in memory touch the ends of their buffer. */
typedef struct {
    char *first;
    ptrdiff_t pitch;
} matrix;

/* Few enough that most sums stay finite. */
static float *draw_floats(size_t n, bool has_specials)
{
    static const float specials[] = {NAN, INFINITY, -INFINITY};
    float *floats = buffer(LW_F32, n, PLAIN);
    for (size_t left = has_specials ? 1 + draw(2) : 0; left; left--) {
        const size_t place = draw(n);
        floats[place] = specials[draw(3)];
    }
    return floats;
}

static matrix matrix_with_pitch(size_t rows, size_t columns, size_t pitch, bool has_specials)
{
    float *floats = draw_floats(((rows - 1) * pitch) + columns, has_specials);
    if (draw(5))
        return (matrix){(char *)floats, (ptrdiff_t)(pitch * FLOAT)};
    return (matrix){(char *)(floats + ((rows - 1) * pitch)), -(ptrdiff_t)(pitch * FLOAT)};
}

static matrix draw_matrix(size_t rows, size_t columns, bool has_specials)
{
    const size_t gap = draw(2) ? 0 : draw(4);
    return matrix_with_pitch(rows, columns, columns + gap, has_specials);
}

static char *draw_row(matrix m, size_t rows)
{
    return m.first + ((ptrdiff_t)draw(rows) * m.pitch);
}

/* What a kernel may read beyond the columns is NaN, which must reach no sum. */
static matrix draw_panel(size_t rows, size_t columns, bool has_specials)
{
    const size_t lanes = tested_tuning.product_lanes;
    const size_t readable = (columns + lanes - 1) / lanes * lanes;
    const matrix panel = draw_matrix(rows, readable, has_specials);
    for (ptrdiff_t r = 0; r < (ptrdiff_t)rows; r++)
        for (size_t n = columns; n < readable; n++)
            ((float *)(panel.first + (r * panel.pitch)))[n] = NAN;
    return panel;
}

static lw_sums draw_sums(size_t rows, size_t columns)
{
    const matrix dst = draw_matrix(rows, columns, !draw(4));
    tolerate(0, 1e-30); /* a zero may have either sign */
    lw_epilogue epilogue = draw_clamp();
    if (draw(3))
        epilogue.biases = draw_floats(columns, !draw(8));
    if (draw(3)) {
        const matrix addend = draw(2) ? dst : draw_matrix(rows, columns, !draw(4));
        epilogue.addend = addend.first;
        epilogue.addend_pitch = addend.pitch;
    }
    return (lw_sums){.dst = dst.first, .pitch = dst.pitch, .rows = rows, .columns = columns, .epilogue = epilogue};
}

/* Rows of a source and of padding. A tap's padding is none, a run at either end, all of it, or scattered. */
static void draw_pointers(const char **table, const lw_gemm *g)
{
    const size_t rows = g->sums.rows;
    const matrix source = draw_matrix(rows, (g->a_offset / FLOAT) + g->channels, !draw(4));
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
        return (matrix){(char *)draw_floats(depth, has_specials), FLOAT};
    return (kernel == LW_GEMM_TILES ? draw_panel : draw_matrix)(depth, columns, has_specials);
}

static void check_gemm(int kernel, size_t rows, size_t columns, size_t channels)
{
    CASE(kernels, "gemm[%d], %zu rows, %zu columns, %zu channels", kernel, rows, columns, channels)
    {
        lw_gemm g = {.sums = draw_sums(rows, columns), .channels = channels};
        g.taps = channels > 100 ? 1 + draw(2) : 1 + draw(MOST_TAPS);
        g.a_pitch = rows + draw(3);
        g.a_offset = draw(2) ? 0 : FLOAT * draw(5);
        if (draw(3)) {
            const size_t bytes = g.a_offset + (channels * FLOAT);
            g.zeros = memset(buffer(LW_F32, bytes / FLOAT, PLAIN), 0, bytes);
        }
        /* Zeros that a kernel may skip must not meet an infinity. */
        const matrix b = draw_gemm_weights(kernel, g.taps * channels, columns, !g.zeros && draw(2));
        g.b = b.first;
        g.b_pitch = b.pitch;
        const size_t entries = ((g.taps - 1) * g.a_pitch) + rows;
        const char **table = (const char **)buffer(LW_U64, entries, ANY);
        draw_pointers(table, &g);
        g.a = table;
        kernels->product.gemm[kernel](&g);
        memset((void *)table, 0, entries * sizeof *table); /* each run's addresses differ */
    }
}

/* `width` floats are read at each tap of each row. */
static void draw_taps(lw_tap_sums *run, size_t width, matrix weights)
{
    const size_t reach = draw(30);
    const size_t pitch = draw(8) ? (width * (1 + draw(2))) + draw(3) : 0;
    const matrix source = matrix_with_pitch(run->sums.rows, reach + width, pitch, !draw(4));
    const ptrdiff_t origin = (ptrdiff_t)draw(reach + 1);
    run->src = source.first + (origin * FLOAT);
    run->src_pitch = source.pitch;
    run->weights = weights.first;
    run->tap_count = draw(MOST_LISTED_TAPS + 1);
    lw_tap *taps = buffer(LW_I64, 2 * run->tap_count, ANY);
    for (size_t t = 0; t < run->tap_count; t++) {
        const size_t place = draw(2) ? draw(reach + 1) : draw(2) * reach;
        taps[t].source = ((ptrdiff_t)place - origin) * FLOAT;
        taps[t].weights = draw_row(weights, MOST_TAPS) - weights.first;
    }
    run->taps = taps;
}

static void check_few_channels(size_t rows, size_t columns)
{
    CASE(kernels, "few_channels, %zu rows, %zu columns", rows, columns)
    {
        lw_tap_sums run = {.sums = draw_sums(rows, columns)};
        draw_taps(&run, 1, draw_panel(MOST_TAPS, columns, !draw(4)));
        kernels->product.few_channels(&run);
    }
}

static void check_depthwise(size_t rows, size_t columns)
{
    CASE(kernels, "depthwise, %zu rows, %zu columns", rows, columns)
    {
        lw_tap_sums run = {.sums = draw_sums(rows, columns)};
        draw_taps(&run, columns, draw_matrix(MOST_TAPS, columns, !draw(4)));
        kernels->product.depthwise(&run);
    }
}

/* Both sides of each vector's end, and of its middle. */
static bool is_near_a_boundary(size_t columns)
{
    return (columns + 1) % ((tested_tuning.product_lanes + 1) / 2) <= 2;
}

/* Every size of tile, alone and after whole ones. */
static size_t most_rows(void)
{
    return (3 * tested_tuning.tile_rows) + 1;
}

static void check_panels(void)
{
    for (size_t columns = 1; columns <= tested_tuning.panel_columns; columns++) {
        for (size_t rows = 1; rows <= most_rows() && is_near_a_boundary(columns); rows++) {
            if (CHECKS(product.gemm[LW_GEMM_TILES]))
                check_gemm(LW_GEMM_TILES, rows, columns, 1 + draw(19));
            if (CHECKS(product.few_channels))
                check_few_channels(rows, columns);
        }
    }
}

void check_product(void)
{
    check_panels();
    for (const size_t *n = LENGTHS; *n; n++) {
        if (CHECKS(product.gemm[LW_GEMM_TILES]) && *n < 300)
            check_gemm(LW_GEMM_TILES, tested_tuning.tile_rows + 1, tested_tuning.panel_columns - draw(2), *n);
        for (size_t again = 0; again < 6; again++) {
            if (CHECKS(product.gemm[LW_GEMM_SINGLE_ROW])) {
                check_gemm(LW_GEMM_SINGLE_ROW, 1, *n, 1 + draw(19));
                check_gemm(LW_GEMM_SINGLE_ROW, 1 + draw(3), 1 + draw(40), *n);
            }
            if (CHECKS(product.gemm[LW_GEMM_DOTS]))
                check_gemm(LW_GEMM_DOTS, 1 + draw(*n < 300 ? most_rows() : 3), 1, *n);
        }
        for (size_t rows = 1; rows <= most_rows() && *n < 300; rows++)
            if (CHECKS(product.depthwise))
                check_depthwise(rows, *n);
    }
}
