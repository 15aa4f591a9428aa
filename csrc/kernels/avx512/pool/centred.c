/* Centred windows over pixels of many channels, in one pass. A strip of four pixels by one vector goes down the rows,
 * with the windows that are under way in registers. A maximum first takes the plain instruction, as over planes. */
#include "kernels/avx512/elements.h"
#include "kernels/shared/x86/pool/combine.h"

enum { STRIP = LW_PIXEL_STRIP, COLUMNS = (2 * STRIP) + 1 };

/* Constants, by which the loop is specialised. */
typedef struct {
    int type;
    enum combination how;
    size_t size, stride;
} form;

LW_INLINE size_t columns_of(form f)
{
    return ((STRIP - 1) * f.stride) + f.size;
}

/* The columns that a strip's windows cover. One beyond an edge repeats that edge, and is masked out of sums. */
typedef struct {
    size_t x;
    ptrdiff_t offsets[COLUMNS];
    vm inside[COLUMNS];
} strip;

LW_INLINE strip strip_at(const lw_planes *p, form f, size_t x)
{
    const size_t reach = f.size / 2, first = x * f.stride;
    strip s = {.x = x};
    LW_EACH(c, columns_of(f))
    {
        const bool is_own = c >= reach && c < columns_of(f) - reach;
        const size_t column = is_own ? first + c - reach : lw_min(lw_max(first + c, reach) - reach, p->width - 1);
        s.offsets[c] = (ptrdiff_t)(column * p->channels << lw_type_shift(f.type));
        s.inside[c] = is_own || f.how != SUM || column + reach == first + c ? EVERY_LANE : 0;
    }
    return s;
}

/* Neighbouring windows share all but their outer columns. */
LW_INLINE void reduce_across(const strip *s, form f, const char *row, vf *reduced, vi *suspects)
{
    vf x[COLUMNS];
    LW_EACH(c, columns_of(f))
    {
        x[c] = load_lanes(f.type, row + s->offsets[c], 0, s->inside[c]);
        HOLD(x[c]);
    }
    if (f.stride == 2) {
        LW_EACH(j, STRIP) reduced[j] = combine(combine(x[2 * j], x[(2 * j) + 1], f.how), x[(2 * j) + 2], f.how);
        return;
    }
    const vf *own = x + (f.size / 2);
    if (f.how == PLAIN_MAX)
        *suspects = set_where_nan(*suspects, _mm512_fmadd_ps(own[0], own[1], own[2]), own[3]);
    LW_EACH(pair, STRIP / 2)
    {
        const vf *taps = x + (2 * pair);
        vf shared = combine(taps[1], taps[2], f.how);
        if (f.size == 5)
            shared = combine(shared, combine(taps[3], taps[4], f.how), f.how);
        reduced[2 * pair] = combine(taps[0], shared, f.how);
        reduced[(2 * pair) + 1] = combine(shared, taps[f.size], f.how);
    }
}

/* Adds a row to the windows under way, and replaces it with those that it completes. */
LW_INLINE void advance(vf (*windows)[STRIP], vf *row, form f)
{
    LW_EACH(j, STRIP)
    {
        const vf complete = combine(windows[0][j], row[j], f.how);
        LW_EACH(k, f.size - 2) windows[k][j] = combine(windows[k + 1][j], row[j], f.how);
        windows[f.size - 2][j] = row[j];
        row[j] = complete;
    }
}

LW_INLINE vi slide_down(const lw_planes *p, form f, const strip *s, size_t channel, vi suspects)
{
    const int shift = lw_type_shift(f.type);
    const size_t reach = f.size / 2;
    const vf identity = v_scalar(f.how == SUM ? -0.0F : -__builtin_inff());
    vf windows[LW_MAX_PIXEL_WINDOW - 1][STRIP];
    LW_EACH(k, f.size - 1) LW_EACH(j, STRIP) windows[k][j] = identity;
    vf reciprocals[STRIP] = {0};
    float row_divisor = 0; /* that of the reciprocals */
    char *dst = p->dst + (((s->x * p->channels) + channel) << shift);
    const size_t top = p->top * f.stride, bottom = (p->top + p->rows - 1) * f.stride; /* the middles of windows */
    for (size_t y = lw_max(top, reach) - reach; y <= bottom + reach; y++) {
        vf x[STRIP];
        if (y < p->height)
            reduce_across(s, f, p->src + ((ptrdiff_t)y * p->src_row) + (channel << shift), x, &suspects);
        else
            LW_EACH(j, STRIP) x[j] = identity;
        advance(windows, x, f);
        if (y < top + reach || (y - reach) % f.stride)
            continue;
        if (f.how == SUM && __builtin_expect(p->row_divisors[(y - reach) / f.stride] != row_divisor, 0)) {
            row_divisor = p->row_divisors[(y - reach) / f.stride];
            LW_EACH(j, STRIP) reciprocals[j] = v_scalar(1 / (row_divisor * p->column_divisors[s->x + j]));
        }
        if (f.how == SUM)
            LW_EACH(j, STRIP) x[j] = _mm512_mul_ps(x[j], reciprocals[j]);
        clamp_vectors(&p->epilogue, x, STRIP);
        LW_EACH(j, STRIP) v_store(f.type, dst, j * p->channels, x[j], LANES);
        dst += p->columns * p->channels << shift;
    }
    return suspects;
}

/* The last strip and the last vector are moved back. A NaN in a window is in some strip's own columns. */
LW_INLINE bool finds_nan(lw_planes p, form f)
{
    /* A vector that straddles two lines would fetch each twice, since a strip's lines share few cache sets. */
    const int shift = lw_type_shift(f.type);
    const bool aligns = p.channels % LANES == 0 && p.channels >= 4 * (size_t)LANES;
    const size_t skew = aligns ? (-(uintptr_t)p.src >> shift) % LANES : 0;
    vi suspects = NONE;
    for (size_t x = 0; x < p.columns; x += STRIP) {
        const strip s = strip_at(&p, f, lw_min(x, p.columns - STRIP));
        for (size_t channel = 0; channel < p.channels; channel += channel || !skew ? LANES : skew)
            suspects = slide_down(&p, f, &s, lw_min(channel, p.channels - LANES), suspects);
    }
    return any(suspects);
}

#define LOOPS(name, type, how)                                                                                         \
    static __attribute__((noinline)) bool name(const lw_planes *p)                                                     \
    {                                                                                                                  \
        if ((how) == SUM && p->stride == 2)                                                                            \
            return finds_nan(*p, (form){type, SUM, 3, 2});                                                             \
        return p->size == 3 ? finds_nan(*p, (form){type, how, 3, 1}) : finds_nan(*p, (form){type, how, 5, 1});         \
    }
LOOPS(average_f32, LW_F32, SUM)
LOOPS(average_f16, LW_F16, SUM)
LOOPS(plain_max, LW_F32, PLAIN_MAX)
LOOPS(careful_max, LW_F32, MAX_OR_NAN)

static void lw_centred_f32_avx512(const lw_planes *p)
{
    if (p->row_divisors)
        average_f32(p);
    else if (plain_max(p))
        careful_max(p);
}

static void lw_centred_f16_avx512(const lw_planes *p)
{
    assert(p->row_divisors);
    average_f16(p);
}

void lw_install_pool_centred_avx512(lw_kernels *kernels)
{
    kernels->pool.centred[LW_F32] = lw_centred_f32_avx512;
    kernels->pool.centred[LW_F16] = lw_centred_f16_avx512;
}
