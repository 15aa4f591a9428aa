/* Both passes at once for large pixels, straight from the source: the result is written in order, and nothing else is.
 * Up to two outputs in each of two rows lie in the same cell, and share its loads. An output's arithmetic does not
 * depend on whether its row has a partner, since threads may part them. */
#include "kernels/avx2/vector.h"

/* Constants, by which the loops are specialised. */
typedef struct {
    int type;
    bool merges;
    bool mirrors; /* the second row takes the source rows in the other order */
    size_t source_rows, rows, source_columns, columns;
} form;

typedef struct {
    char *dst[2];
    const char *addend[2], *corners[2][2];
    vf down[2][2], across[2][2][2]; /* weights: [row][source row], and [row][column][source column] */
    vf floor;
    size_t n;
} cell;

#define EACH_OUTPUT LW_EACH(r, f.rows) LW_EACH(j, f.columns)

/* Two outputs in a row share its sums down the cell's sides. Those of float16 cannot overflow, so they leave the first
 * weight to the step across, and take one product instead of two. */
LW_INLINE bool sums_sides(form f)
{
    return f.source_rows == 2 && (f.columns == 2 || f.type == LW_F16);
}

LW_INLINE void compute(const cell *c, form f, size_t at, vf (*x)[2])
{
    vf corners[2][2];
    LW_EACH(s, f.source_rows) LW_EACH(k, f.source_columns)
    {
        corners[s][k] = v_load(f.type, c->corners[s][k], at, LANES);
        if (f.rows * f.columns > 1)
            HOLD(corners[s][k]);
    }
    LW_EACH(r, f.rows)
    {
        vf sides[2];
        LW_EACH(k, f.source_columns)
        {
            const size_t first = f.mirrors && r;
            sides[k] = corners[first][k];
            if (sums_sides(f))
                sides[k] = _mm256_fmadd_ps(corners[!first][k], c->down[r][1],
                                           f.type == LW_F16 ? sides[k] : _mm256_mul_ps(sides[k], c->down[r][0]));
        }
        LW_EACH(j, f.columns)
        {
            const vf *weights = c->across[f.type == LW_F32 && sums_sides(f) ? 0 : r][j];
            vf sum = f.merges && c->addend[0]
                         ? _mm256_fmadd_ps(sides[0], weights[0], v_load(f.type, c->addend[r], at + (j * c->n), LANES))
                         : _mm256_mul_ps(sides[0], weights[0]);
            if (f.source_columns == 2)
                sum = _mm256_fmadd_ps(sides[1], weights[1], sum);
            if (f.source_rows == 2 && !sums_sides(f))
                LW_EACH(k, f.source_columns) sum = _mm256_fmadd_ps(corners[1][k], c->across[r][1][k], sum);
            x[r][j] = f.merges ? _mm256_max_ps(c->floor, sum) : sum;
        }
    }
}

/* The cell of the output at `pixel`, whose first tap is `tap`. A lone column keeps its lower weights as the second's.
 */
LW_INLINE cell cell_at(const lw_cells *b, form f, size_t pixel, size_t tap)
{
    const size_t bytes = b->n << lw_type_shift(f.type);
    cell c = {.n = b->n, .floor = _mm256_set1_ps(b->relu ? 0 : -__builtin_inff())};
    LW_EACH(s, f.source_rows)
    LW_EACH(k, f.source_columns) c.corners[s][k] = b->src[s] + (b->taps.indices[tap] * bytes) + (k * bytes);
    LW_EACH(r, f.rows)
    {
        c.dst[r] = b->dst[r] + (pixel * bytes);
        c.addend[r] = f.merges && b->addend[0] ? b->addend[r] + (pixel * bytes) : NULL;
        const float *down = b->row_weights[r];
        c.down[r][0] = _mm256_set1_ps(down[0]);
        c.down[r][1] = _mm256_set1_ps(f.type == LW_F16 ? down[1] / down[0] : down[1]);
        LW_EACH(j, f.columns) LW_EACH(k, f.source_columns)
        {
            const vf weight = _mm256_broadcast_ss((const float *)b->taps.weights + tap + (j * f.source_columns) + k);
            c.across[r][j][k] = f.type == LW_F32 && sums_sides(f) ? weight : _mm256_mul_ps(weight, c.down[r][0]);
            if (f.source_rows == 2 && !sums_sides(f))
                c.across[r][1][k] = weight * c.down[r][1];
        }
    }
    return c;
}

LW_INLINE void blend_cell(const lw_cells *b, form f, size_t source_columns, size_t columns, size_t pixel, size_t tap)
{
    f.source_columns = source_columns, f.columns = columns;
    const cell c = cell_at(b, f, pixel, tap);
    const size_t end = c.n - LANES;
    vf x[2][2];
    /* A last vector overlaps the one before. It is computed first, since the addend may be dst. */
    vf last[2][2] = {0};
    if (f.merges && c.n % LANES)
        compute(&c, f, end, last);
    for (size_t at = 0; at <= end; at += LANES) {
        compute(&c, f, at, x);
        EACH_OUTPUT v_store(f.type, c.dst[r], at + (j * c.n), x[r][j], LANES);
    }
    if (c.n % LANES == 0)
        return;
    if (!f.merges)
        compute(&c, f, end, last);
    EACH_OUTPUT v_store(f.type, c.dst[r], end + (j * c.n), last[r][j], LANES);
}

LW_INLINE void blend_rows(const lw_cells *arguments, form f)
{
    const lw_cells b = *arguments;
    const int32_t *starts = b.taps.starts;
    for (size_t j = 0, tap = starts[0], end = starts[b.pixels]; tap < end; j++) {
        if ((size_t)starts[j + 1] == tap + 1) {
            blend_cell(&b, f, 1, 1, j, tap);
            tap += 1;
        } else if (tap + 2 < end && b.taps.indices[tap + 2] == b.taps.indices[tap] &&
                   (size_t)starts[j + 2] == tap + 4) {
            blend_cell(&b, f, 2, 2, j++, tap);
            tap += 4;
        } else {
            blend_cell(&b, f, 2, 1, j, tap);
            tap += 2;
        }
    }
}

#define ROWS(name, ...)                                                                                                \
    static void name##_plain(const lw_cells *b)                                                                        \
    {                                                                                                                  \
        blend_rows(b, (form){__VA_ARGS__});                                                                            \
    }                                                                                                                  \
    static void name##_merging(const lw_cells *b)                                                                      \
    {                                                                                                                  \
        blend_rows(b, (form){__VA_ARGS__, .merges = true});                                                            \
    }                                                                                                                  \
    static void name(const lw_cells *b)                                                                                \
    {                                                                                                                  \
        (b->addend[0] || b->relu ? name##_merging : name##_plain)(b);                                                  \
    }
#define FORMS(name, element)                                                                                           \
    ROWS(name##_1_of_1, .type = (element), .rows = 1, .source_rows = 1)                                                \
    ROWS(name##_1_of_2, .type = (element), .rows = 1, .source_rows = 2)                                                \
    ROWS(name##_2_of_1, .type = (element), .rows = 2, .source_rows = 1)                                                \
    ROWS(name##_2_of_2, .type = (element), .rows = 2, .source_rows = 2)                                                \
    static const lw_cells_kernel name[2][2] = {{name##_1_of_1, name##_1_of_2}, {name##_2_of_1, name##_2_of_2}};
FORMS(singles, LW_F32)
FORMS(halves, LW_F16)
ROWS(mirrored_halves, .type = LW_F16, .rows = 2, .source_rows = 2, .mirrors = true)

static void lw_cells_f32_avx2(const lw_cells *b)
{
    singles[b->rows - 1][b->source_rows - 1](b);
}

/* Each row takes its lighter source row first, which keeps the ratio of the weights exact when a size is doubled. */
static void lw_cells_f16_avx2(const lw_cells *arguments)
{
    lw_cells b = *arguments;
    bool swaps[] = {false, false};
    for (size_t r = 0; r < b.rows && b.source_rows == 2; r++) {
        swaps[r] = b.row_weights[r][1] < b.row_weights[r][0];
        for (size_t s = 0; s < 2; s++) {
            b.row_weights[r][s] = arguments->row_weights[r][s ^ swaps[r]];
            b.src[s] = arguments->src[s ^ swaps[0]];
        }
    }
    (b.rows == 2 && swaps[0] != swaps[1] ? mirrored_halves : halves[b.rows - 1][b.source_rows - 1])(&b);
}

void lw_install_resize_cells_avx2(lw_kernels *kernels)
{
    kernels->resize.cells[LW_CELLS_F32] = lw_cells_f32_avx2;
    kernels->resize.cells[LW_CELLS_F16] = lw_cells_f16_avx2;
}
