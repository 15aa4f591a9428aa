/* Planes of float32 at stride 2. A strip of results moves down the plane, and each row of taps is reduced once: a
 * segment load gives two of a window's columns, and a slide of one of those gives the third. */
#define LW_LMUL 4
#include "kernels/rvv/vector.h"

/* vfmax drops NaN, so a running sum of products looks out for one. If that ends as NaN, which infinities may also
 * cause, the strip is done again with comparisons. */
enum reduction { SUM, MAX, MAX_KEEPING_NAN };

/* A window's columns: its pair, and the column before or after that. Only a last window lacks its pair's second. */
enum columns { PAIR, PADDING_AND_PAIR, PAIR_AND_NEXT, HALF_PAIR };

typedef struct {
    enum reduction reduction; /* a constant, as is the next */
    enum columns columns;
    size_t x, vl;  /* of results */
    size_t first;  /* the source's column of the first pair */
    bool has_next; /* the column after the last pair lies in the source */
    float witness; /* of that column */
} strip;

LW_INLINE float padding_of(enum reduction reduction)
{
    return reduction == SUM ? -0.0F : -__builtin_inff();
}

LW_INLINE vf combine(const strip *s, vf a, vf b)
{
    if (s->reduction == SUM)
        return v_add(a, b, s->vl);
    return s->reduction == MAX ? __riscv_vfmax(a, b, s->vl) : v_max_or_nan(a, b, s->vl);
}

/* A `row` in the padding above has wrapped round. */
LW_INLINE vf reduce_row(const lw_planes *p, strip *s, size_t row, vf *witness)
{
    const size_t vl = s->vl;
    const float padding = padding_of(s->reduction);
    if (row >= p->height)
        return v_splat(padding, vl);
    const float *src = (const float *)(p->src + ((ptrdiff_t)row * p->src_row)) + s->first;
    if (s->columns == HALF_PAIR)
        return v_load(LW_F32, src, 0, vl);
    const vfloat32m4x2_t pairs = __riscv_vlseg2e32_v_f32m4x2(src, vl);
    const vf even = __riscv_vget_f32m4(pairs, 0);
    const vf odd = __riscv_vget_f32m4(pairs, 1);
    if (s->reduction == MAX)
        *witness = __riscv_vfmacc(*witness, even, odd, vl);
    const vf both = combine(s, even, odd);
    if (s->columns == PAIR)
        return both;
    if (s->columns == PADDING_AND_PAIR)
        return combine(s, __riscv_vfslide1up(odd, padding, vl), both);
    const float next = s->has_next ? src[2 * vl] : padding;
    s->witness += next;
    return combine(s, both, __riscv_vfslide1down(even, next, vl));
}

/* Returns whether a NaN may have been dropped. */
LW_INLINE bool slide_down(const lw_planes *p, strip s, enum reduction reduction, enum columns columns)
{
    s.reduction = reduction;
    s.columns = columns;
    const size_t vl = s.vl;
    const bool overlaps = columns == PADDING_AND_PAIR || columns == PAIR_AND_NEXT;
    vf witness = v_splat(0, vl);
    vf shares = witness;
    float divisor = 0;
    size_t row = (2 * p->top) - p->pad_top;
    vf upper = overlaps ? reduce_row(p, &s, row++, &witness) : witness;
    float *dst = (float *)p->dst + s.x;
    for (size_t y = p->top; y < p->top + p->rows; y++, row += 2, dst += p->columns) {
        vf x = reduce_row(p, &s, row, &witness);
        if (overlaps)
            x = combine(&s, upper, x);
        upper = reduce_row(p, &s, row + 1, &witness);
        x = combine(&s, x, upper);
        if (reduction == SUM) {
            if (divisor != p->row_divisors[y]) {
                divisor = p->row_divisors[y];
                shares = v_rdiv(v_mul(v_load(LW_F32, p->column_divisors, s.x, vl), divisor, vl), 1.0F, vl);
            }
            x = v_mul(x, shares, vl);
        }
        v_store(LW_F32, dst, 0, p->epilogue.clamps ? v_clamp(x, &p->epilogue, vl) : x, vl);
    }
    return reduction == MAX && (s.witness != s.witness || __riscv_vfirst(v_ne(witness, witness, vl), vl) >= 0);
}

LW_INLINE void reduce_strip(const lw_planes *p, strip s, enum columns columns)
{
    if (p->row_divisors)
        slide_down(p, s, SUM, columns);
    else if (columns == HALF_PAIR || slide_down(p, s, MAX, columns))
        slide_down(p, s, MAX_KEEPING_NAN, columns);
}

LW_INLINE void reduce_plane(const lw_planes *p)
{
    for (strip s = {.x = 0}; s.x < p->columns; s.x += s.vl) {
        const bool is_padded = s.x < p->pad_left;
        s.first = is_padded ? 0 : (2 * s.x) - p->pad_left;
        const size_t pairs = lw_min((p->width - s.first) / 2, p->columns - s.x);
        s.vl = v_length(lw_max(pairs, 1));
        s.has_next = s.first + (2 * s.vl) < p->width;
        if (is_padded)
            reduce_strip(p, s, PADDING_AND_PAIR);
        else if (p->size == 3)
            reduce_strip(p, s, PAIR_AND_NEXT);
        else if (pairs)
            reduce_strip(p, s, PAIR);
        else
            reduce_strip(p, s, HALF_PAIR);
    }
}

static void lw_planes_f32_rvv(const lw_planes *planes)
{
    assert(planes->stride == 2);
    for (lw_planes p = *planes; p.planes; p.planes--, p.src += p.src_plane, p.dst += p.rows * p.columns * sizeof(float))
        reduce_plane(&p);
}

void lw_install_pool_planes_rvv(lw_kernels *kernels)
{
    kernels->pool.planes[LW_F32] = lw_planes_f32_rvv;
}
