/* Both passes at once for large pixels, straight from the source: the result is written in order, and nothing else is.
 * Up to two outputs in each of two rows lie between the same source pixels, and share their loads. An output's
 * arithmetic does not depend on whether its row has a partner, since threads may part them. The tier first
 * defines ALWAYS_BOUNDS: whether a needless upper bound costs too little to have loops without one. */
#pragma once
#include "kernels/kernels.h"

/* Constants, by which the loops are specialised. */
typedef struct {
    int type;
    bool merges, has_upper_bound;
    bool mirrors; /* the second row takes the source rows in the other order */
    size_t source_rows, rows, source_columns, columns;
} form;

/* The outputs that share their source pixels. */
typedef struct {
    char *dst[2];
    const char *addend[2], *sources[2][2];
    vf vertical[2][2], horizontal[2][2][2]; /* weights: [row][source row], and [row][column][source column] */
    vf low, high;
    size_t n;
} group;

#define EACH_OUTPUT LW_EACH(r, f.rows) LW_EACH(j, f.columns)

/* Two outputs in a row share its vertical sums. Those of float16 cannot overflow, so they leave the first weight to
 * the horizontal step, and take one product instead of two. */
LW_INLINE bool sums_vertically(form f)
{
    return f.source_rows == 2 && (f.columns == 2 || f.type == LW_F16);
}

LW_INLINE void compute(const group *g, form f, size_t at, vf (*x)[2])
{
    vf sources[2][2];
    LW_EACH(s, f.source_rows) LW_EACH(k, f.source_columns)
    {
        sources[s][k] = v_load(f.type, g->sources[s][k], at, LANES);
        if (f.rows * f.columns > 1)
            HOLD(sources[s][k]);
    }
    LW_EACH(r, f.rows)
    {
        vf columns[2];
        LW_EACH(k, f.source_columns)
        {
            const size_t first = f.mirrors && r;
            columns[k] = sources[first][k];
            if (sums_vertically(f))
                columns[k] = MM(fmadd_ps)(sources[!first][k], g->vertical[r][1],
                                          f.type == LW_F16 ? columns[k] : MM(mul_ps)(columns[k], g->vertical[r][0]));
        }
        LW_EACH(j, f.columns)
        {
            const vf *weights = g->horizontal[f.type == LW_F32 && sums_vertically(f) ? 0 : r][j];
            vf sum = f.merges && g->addend[0]
                         ? MM(fmadd_ps)(columns[0], weights[0], v_load(f.type, g->addend[r], at + (j * g->n), LANES))
                         : MM(mul_ps)(columns[0], weights[0]);
            if (f.source_columns == 2)
                sum = MM(fmadd_ps)(columns[1], weights[1], sum);
            if (f.source_rows == 2 && !sums_vertically(f))
                LW_EACH(k, f.source_columns) sum = MM(fmadd_ps)(sources[1][k], g->horizontal[r][1][k], sum);
            sum = f.merges ? MM(max_ps)(g->low, sum) : sum;
            x[r][j] = f.has_upper_bound ? MM(min_ps)(g->high, sum) : sum;
        }
    }
}

/* From the output at `pixel`, whose first tap is `tap`. A lone column keeps its lower weights as the second's. */
LW_INLINE group group_at(const lw_channels *b, form f, size_t pixel, size_t tap)
{
    const size_t bytes = b->n << lw_type_shift(f.type);
    const lw_epilogue *e = &b->epilogue;
    group g = {.n = b->n,
               .low = v_scalar(e->clamps ? e->low : -__builtin_inff()),
               .high = v_scalar(e->clamps ? e->high : __builtin_inff())};
    LW_EACH(s, f.source_rows)
    LW_EACH(k, f.source_columns) g.sources[s][k] = b->src[s] + (b->taps.indices[tap] * bytes) + (k * bytes);
    LW_EACH(r, f.rows)
    {
        g.dst[r] = b->dst[r] + (pixel * bytes);
        g.addend[r] = f.merges && e->addend ? e->addend + ((ptrdiff_t)r * e->addend_pitch) + (pixel * bytes) : NULL;
        const float *vertical = b->row_weights[r];
        g.vertical[r][0] = MM(set1_ps)(vertical[0]);
        g.vertical[r][1] = MM(set1_ps)(f.type == LW_F16 ? vertical[1] / vertical[0] : vertical[1]);
        LW_EACH(j, f.columns) LW_EACH(k, f.source_columns)
        {
            const vf weight = v_scalar(((const float *)b->taps.weights)[tap + (j * f.source_columns) + k]);
            g.horizontal[r][j][k] =
                f.type == LW_F32 && sums_vertically(f) ? weight : MM(mul_ps)(weight, g.vertical[r][0]);
            if (f.source_rows == 2 && !sums_vertically(f))
                g.horizontal[r][1][k] = weight * g.vertical[r][1];
        }
    }
    return g;
}

LW_INLINE void blend_group(const lw_channels *b, form f, size_t source_columns, size_t columns, size_t pixel,
                           size_t tap)
{
    f.source_columns = source_columns, f.columns = columns;
    const group g = group_at(b, f, pixel, tap);
    const size_t end = g.n - LANES;
    vf x[2][2];
    /* A last vector overlaps the one before. It is computed first, since the addend may be dst. */
    vf last[2][2] = {0};
    if (f.merges && g.n % LANES)
        compute(&g, f, end, last);
    for (size_t at = 0; at <= end; at += LANES) {
        compute(&g, f, at, x);
        EACH_OUTPUT v_store(f.type, g.dst[r], at + (j * g.n), x[r][j], LANES);
    }
    if (g.n % LANES == 0)
        return;
    if (!f.merges)
        compute(&g, f, end, last);
    EACH_OUTPUT v_store(f.type, g.dst[r], end + (j * g.n), last[r][j], LANES);
}

LW_INLINE void blend_rows(const lw_channels *arguments, form f)
{
    const lw_channels b = *arguments;
    const int32_t *starts = b.taps.starts;
    for (size_t j = 0, tap = starts[0], end = starts[b.pixels]; tap < end; j++) {
        if ((size_t)starts[j + 1] == tap + 1) {
            blend_group(&b, f, 1, 1, j, tap);
            tap += 1;
        } else if (tap + 2 < end && b.taps.indices[tap + 2] == b.taps.indices[tap] &&
                   (size_t)starts[j + 2] == tap + 4) {
            blend_group(&b, f, 2, 2, j++, tap);
            tap += 4;
        } else {
            blend_group(&b, f, 2, 1, j, tap);
            tap += 2;
        }
    }
}

#define FORM(name, ...) LW_KERNEL(name, lw_channels, blend_rows(arguments, (form){__VA_ARGS__}))
#define ROWS(name, ...)                                                                                                \
    FORM(name##_plain, __VA_ARGS__)                                                                                    \
    FORM(name##_merging, __VA_ARGS__, .merges = true)                                                                  \
    FORM(name##_bounded, __VA_ARGS__, .merges = true, .has_upper_bound = true)                                         \
    static void name(const lw_channels *b)                                                                             \
    {                                                                                                                  \
        const bool merges = b->epilogue.addend || b->epilogue.clamps;                                                  \
        const bool bounds = ALWAYS_BOUNDS || LW_HAS_UPPER_BOUND(b->epilogue);                                          \
        (!merges ? name##_plain : bounds ? name##_bounded : name##_merging)(b);                                        \
    }
#define FORMS(name, element)                                                                                           \
    ROWS(name##_1_of_1, .type = (element), .rows = 1, .source_rows = 1)                                                \
    ROWS(name##_1_of_2, .type = (element), .rows = 1, .source_rows = 2)                                                \
    ROWS(name##_2_of_1, .type = (element), .rows = 2, .source_rows = 1)                                                \
    ROWS(name##_2_of_2, .type = (element), .rows = 2, .source_rows = 2)                                                \
    static void (*const name[2][2])(const lw_channels *) = {{name##_1_of_1, name##_1_of_2},                            \
                                                            {name##_2_of_1, name##_2_of_2}};
FORMS(singles, LW_F32)
FORMS(halves, LW_F16)
ROWS(mirrored_halves, .type = LW_F16, .rows = 2, .source_rows = 2, .mirrors = true)

LW_INLINE void blend_singles(const lw_channels *b)
{
    singles[b->rows - 1][b->source_rows - 1](b);
}

/* Each row takes its lighter source row first, which keeps the ratio of the weights exact when a size is doubled. */
LW_INLINE void blend_halves(const lw_channels *arguments)
{
    lw_channels b = *arguments;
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
