/* Both passes at once for large pixels, straight from the source: the result is written in order, and nothing else is.
 * Two outputs that lie in the same cell share its loads. */
#include "kernels/avx2/vector.h"

enum { AHEAD = 4096 }; /* bytes; merging float32 waits for memory, and little else does */

typedef struct {
    char *dst;
    const char *addend, *corners[4];
    float weights[2][4];
} cell;

#define EACH_OUTPUT LW_UNROLL for (size_t j = 0; j < outputs; j++)

LW_INLINE void compute(const lw_blend *b, const cell *c, int type, bool merges, size_t taps, size_t outputs, size_t at,
                       vf *x)
{
    LW_UNROLL for (size_t k = 0; k < taps; k++)
    {
        const vf corner = v_load(type, c->corners[k], at, LANES);
        EACH_OUTPUT x[j] = k ? v_add_scaled(x[j], c->weights[j][k], corner, LANES)
                             : v_mul(v_splat(c->weights[j][k], LANES), corner, LANES);
    }
    if (merges && c->addend)
        EACH_OUTPUT x[j] = v_add(x[j], v_load(type, c->addend, at + (j * b->n), LANES), LANES);
    if (merges)
        EACH_OUTPUT x[j] = v_at_least(x[j], b->relu ? 0 : -__builtin_inff(), LANES);
}

LW_INLINE void blend_cell(const lw_blend *b, const cell *c, int type, bool merges, size_t taps, size_t outputs)
{
    /* The last vector overlaps the one before. It is computed first, since the addend may be dst. */
    const size_t end = b->n - LANES;
    vf last[2];
    vf x[2];
    compute(b, c, type, merges, taps, outputs, end, last);
    for (size_t at = 0; at < end; at += LANES) {
        if (merges && c->addend && type == LW_F32) {
            EACH_OUTPUT prefetch_line((const float *)c->addend + at + (j * b->n), AHEAD);
            EACH_OUTPUT prefetch_line((const float *)c->dst + at + (j * b->n), AHEAD);
        }
        compute(b, c, type, merges, taps, outputs, at, x);
        EACH_OUTPUT v_store(type, c->dst, at + (j * b->n), x[j], LANES);
    }
    EACH_OUTPUT v_store(type, c->dst, end + (j * b->n), last[j], LANES);
}

/* Output j's `columns` taps in `rows` rows. */
LW_INLINE void add_output(const lw_blend *b, cell *c, size_t j, int32_t start, size_t columns, size_t rows)
{
    LW_UNROLL for (size_t k = 0; k < columns * rows; k++)
    {
        const size_t tap = start + (k % columns);
        c->corners[k] = b->src + (b->taps.indices[tap] * b->src_pitch) + (k < columns ? 0 : b->below);
        c->weights[j][k] = ((const float *)b->taps.weights)[tap] * b->row_weights[k / columns];
    }
}

LW_INLINE void blend_row(const lw_blend *b, int type, bool merges, size_t rows)
{
    const int32_t *starts = b->taps.starts;
    for (size_t j = 0; j < b->outputs; j++) {
        const ptrdiff_t place = (ptrdiff_t)j * b->dst_pitch;
        const int32_t start = starts[j];
        cell c = {.dst = b->dst + place, .addend = b->addend ? b->addend + place : NULL};
        if (starts[j + 1] - start == 1) {
            add_output(b, &c, 0, start, 1, rows);
            blend_cell(b, &c, type, merges, rows, 1);
        } else if (j + 1 < b->outputs && starts[j + 2] - start == 4 &&
                   !memcmp(b->taps.indices + start, b->taps.indices + start + 2, 2 * sizeof(int32_t))) {
            add_output(b, &c, 1, start + 2, 2, rows);
            add_output(b, &c, 0, start, 2, rows);
            blend_cell(b, &c, type, merges, 2 * rows, 2);
            j++;
        } else {
            add_output(b, &c, 0, start, 2, rows);
            blend_cell(b, &c, type, merges, 2 * rows, 1);
        }
    }
}

LW_INLINE void blend_cells(const lw_blend *arguments, int type)
{
    const lw_blend b = *arguments;
    const bool merges = b.addend || b.relu;
    assert(b.n >= LANES && b.dst_pitch == (ptrdiff_t)(b.n << lw_type_shift(type)));
    if (b.row_weights[1] == 0)
        merges ? blend_row(&b, type, true, 1) : blend_row(&b, type, false, 1);
    else
        merges ? blend_row(&b, type, true, 2) : blend_row(&b, type, false, 2);
}

static void lw_blend_cells_f32_avx2(const lw_blend *b)
{
    blend_cells(b, LW_F32);
}

static void lw_blend_cells_f16_avx2(const lw_blend *b)
{
    blend_cells(b, LW_F16);
}

void lw_install_resize_cells_avx2(lw_resize_kernels *kernels)
{
    kernels->blend[LW_BLEND_CELLS_F32] = lw_blend_cells_f32_avx2;
    kernels->blend[LW_BLEND_CELLS_F16] = lw_blend_cells_f16_avx2;
}
