/* Square windows over planes in one pass, with the borders made in registers. A maximum first takes the plain
 * instruction, which may drop a NaN, and goes over the planes again with care if it has seen a sign of one. */
#include "kernels/avx2/vector.h"
#include "kernels/shared/x86/pool/combine.h"

LW_INLINE vf identity(enum combination how)
{
    return _mm256_set1_ps(how == SUM ? -0.0F : -__builtin_inff());
}

LW_INLINE vf reciprocals(const lw_planes *p, size_t y, size_t x)
{
    return _mm256_set1_ps(1) / (_mm256_set1_ps(p->row_divisors[y]) * _mm256_loadu_ps(p->column_divisors + x));
}

LW_INLINE void store_result(const lw_planes *p, int type, void *dst, size_t x, vf result)
{
    v_store(type, dst, x, p->epilogue.clamps ? v_clamp(result, &p->epilogue, LANES) : result, LANES);
}

/* Stride 2: along each row of results, with its source rows reduced first. */

typedef struct {
    const char *rows[3];
    size_t count; /* a constant */
    vf suspects;
} row_set;

/* The columns from `at` on, or with `is_single` the one there in every lane. `hint` is NaN if any of them is. */
LW_INLINE vf reduce_down(const row_set *s, int type, enum combination how, ptrdiff_t at, bool is_single, vf *hint)
{
    vf x[3];
    LW_EACH(r, s->count)
    {
        const char *p = s->rows[r] + (at * (1 << lw_type_shift(type)));
        x[r] = !is_single       ? v_load(type, p, 0, LANES)
               : type == LW_F32 ? _mm256_broadcast_ss((const float *)p)
                                : _mm256_cvtph_ps(_mm_set1_epi16(*(const int16_t *)p));
        if (how == PLAIN_MAX)
            HOLD(x[r]);
    }
    *hint = s->count == 1 ? x[0] : s->count == 2 ? _mm256_mul_ps(x[0], x[1]) : _mm256_fmadd_ps(x[0], x[1], x[2]);
    LW_EACH(r, s->count - 1) x[0] = combine(x[0], x[r + 1], how);
    return x[0];
}

LW_INLINE vf column_before(row_set *s, int type, enum combination how, ptrdiff_t at)
{
    vf hint;
    const vf x = reduce_down(s, type, how, at, true, &hint);
    if (how == PLAIN_MAX)
        s->suspects = _mm256_or_ps(s->suspects, v_ne(hint, hint, LANES));
    return x;
}

/* Eight windows whose last two columns are the sixteen from `at`. The first lane of `before` is the column before. */
LW_INLINE vf eight_halved(row_set *s, int type, enum combination how, size_t size, ptrdiff_t at, bool lacks_last,
                          vf *before)
{
    vf hints[2];
    const vf low = reduce_down(s, type, how, at, false, hints);
    vf high = reduce_down(s, type, how, at + LANES - lacks_last, false, hints + 1);
    if (lacks_last)
        high = _mm256_blend_ps(_mm256_permutevar8x32_ps(high, _mm256_setr_epi32(1, 2, 3, 4, 5, 6, 7, 7)), identity(how),
                               0x80);
    if (how == PLAIN_MAX)
        s->suspects = _mm256_or_ps(s->suspects, _mm256_cmp_ps(hints[0], hints[1], _CMP_UNORD_Q));
    const vf odd = _mm256_shuffle_ps(low, high, 0xDD);
    const vf pairs = (vf)_mm256_permute4x64_pd((__m256d)combine(_mm256_shuffle_ps(low, high, 0x88), odd, how), 0xD8);
    if (size == 2)
        return pairs;
    const vf rotated = _mm256_permutevar8x32_ps(odd, _mm256_setr_epi32(7, 0, 1, 4, 5, 2, 3, 6));
    const vf firsts = _mm256_blend_ps(rotated, *before, 1);
    *before = rotated;
    return combine(pairs, firsts, how);
}

LW_INLINE vf halve_row(const lw_planes *p, int type, enum combination how, size_t size, row_set s, char *dst, size_t y)
{
    const ptrdiff_t start = (ptrdiff_t)(size - 2) - (ptrdiff_t)p->pad_left;
    const size_t last = p->columns - LANES;
    vf before = size == 3 && start ? column_before(&s, type, how, 0) : identity(how);
#define STORE_EIGHT(x, lacks_last)                                                                                     \
    do {                                                                                                               \
        const vf result = eight_halved(&s, type, how, size, start + (2 * (ptrdiff_t)(x)), lacks_last, &before);        \
        store_result(p, type, dst, x, how == SUM ? _mm256_mul_ps(result, reciprocals(p, y, x)) : result);              \
    } while (0)
    for (size_t x = 0; x < last; x += LANES) {
        if (s.count == 3) /* prefetchers lose track of rows that are read twice */
            LW_EACH(r, 2) prefetch_line(s.rows[r + 1] + (2 * x << lw_type_shift(type)), 4 * p->src_row);
        STORE_EIGHT(x, false);
    }
    if (size == 3 && last % LANES)
        before = column_before(&s, type, how, start + (2 * (ptrdiff_t)last) - 1);
    if (start + (2 * p->columns) > p->width)
        STORE_EIGHT(last, true);
    else
        STORE_EIGHT(last, false);
    return s.suspects;
}

LW_INLINE vf halve(lw_planes p, int type, enum combination how, size_t size)
{
    vf suspects = _mm256_setzero_ps();
    for (; p.planes; p.planes--, p.src += p.src_plane) {
        for (size_t y = p.top; y < p.top + p.rows; y++, p.dst += p.columns << lw_type_shift(type)) {
            const size_t first = lw_max(2 * y, p.pad_top) - p.pad_top;
            const size_t count = lw_min((2 * y) + size - p.pad_top, p.height) - first;
            const char *row = p.src + ((ptrdiff_t)first * p.src_row);
#define HALVE_ROW(count, ...) halve_row(&p, type, how, size, (row_set){{__VA_ARGS__}, count, suspects}, p.dst, y)
            if (size == 3 && count == 3)
                suspects = HALVE_ROW(3, row, row + p.src_row, row + (2 * p.src_row));
            else if (count == 2)
                suspects = HALVE_ROW(2, row, row + p.src_row);
            else
                suspects = HALVE_ROW(1, row);
        }
    }
    return suspects;
}

/* Stride 1: down strips of eight columns, with the windows that are under way in registers. */

typedef struct {
    ptrdiff_t offsets[LW_MAX_PLANE_WINDOW]; /* columns from the strip's first */
    __m256i lanes[LW_MAX_PLANE_WINDOW], inside[LW_MAX_PLANE_WINDOW];
} strip;

/* At an edge, a tap's vector is loaded from within the row, and its lanes repeat the row's end or are cleared. */
LW_INLINE strip strip_at(size_t x, size_t width, size_t size, bool is_edge)
{
    strip s;
    LW_EACH(t, size)
    {
        const ptrdiff_t tap = (ptrdiff_t)t - (ptrdiff_t)(size / 2);
        s.offsets[t] = tap;
        if (!is_edge || !tap)
            continue;
        s.offsets[t] = tap < 0 ? -(ptrdiff_t)lw_min(-tap, x) : (ptrdiff_t)lw_min(tap, width - LANES - x);
        const __m256i wanted =
            _mm256_add_epi32(_mm256_set1_epi32((int)(tap - s.offsets[t])), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
        s.lanes[t] = t < size / 2 ? _mm256_max_epi32(wanted, _mm256_setzero_si256())
                                  : _mm256_min_epi32(wanted, _mm256_set1_epi32(LANES - 1));
        s.inside[t] = _mm256_cmpeq_epi32(s.lanes[t], wanted);
    }
    return s;
}

LW_INLINE vf reduce_across(const strip *s, const char *row, int type, enum combination how, size_t size, bool is_edge,
                           vf *suspects)
{
    vf halves[2]; /* two chains, for latency */
    LW_EACH(t, size)
    {
        vf x = v_load(type, row + (s->offsets[t] * (1 << lw_type_shift(type))), 0, LANES);
        if (is_edge && t != size / 2)
            x = _mm256_permutevar8x32_ps(x, s->lanes[t]);
        if (is_edge && t != size / 2 && how == SUM)
            x = _mm256_and_ps(x, (vf)s->inside[t]);
        if (how == PLAIN_MAX && t == size / 2)
            *suspects = _mm256_or_ps(*suspects, v_ne(x, x, LANES));
        vf *half = &halves[t % 2];
        *half = t < 2 ? x : how == SUM && size > 3 ? add_by_multiplier(*half, x) : combine(*half, x, how);
        if (t >= 2)
            HOLD(*half); /* or GCC loads every tap first, and spills them */
    }
    return combine(halves[0], halves[1], how);
}

/* Adds a row to the windows under way, whose `taps` taps are `apart` rows apart, and returns the one that it completes.
 */
LW_INLINE vf advance_by(vf *windows, vf row, enum combination how, size_t taps, size_t apart)
{
    const size_t last = ((taps - 1) * apart) - 1;
    const vf complete = combine(windows[0], row, how);
    LW_EACH(k, last) windows[k] = (k + 1) % apart ? windows[k + 1] : combine(windows[k + 1], row, how);
    windows[last] = row;
    return complete;
}

/* Nine rows are three threes, which takes half the arithmetic. */
LW_INLINE vf advance(vf *windows, vf row, enum combination how, size_t size)
{
    return size == 9 ? advance_by(windows + 2, advance_by(windows, row, how, 3, 1), how, 3, 3)
                     : advance_by(windows, row, how, size, 1);
}

LW_INLINE vf slide_strip(const lw_planes *p, int type, enum combination how, size_t size, size_t x, bool is_edge,
                         vf suspects)
{
    const strip s = strip_at(x, p->width, size, is_edge);
    const size_t reach = size / 2;
    const size_t pitch = p->width << lw_type_shift(type);
    const size_t end = p->top + p->rows;
    const size_t inner_rows = lw_max(p->height, 2 * reach) - (2 * reach);
    const vf usual = how == SUM && inner_rows ? reciprocals(p, reach, x) : identity(how);
    for (size_t plane = 0; plane < p->planes; plane++) {
        vf windows[LW_MAX_PLANE_WINDOW - 1];
        LW_EACH(k, size - 1) windows[k] = identity(how);
        size_t y = lw_max(p->top, reach) - reach;
        const char *row =
            p->src + ((ptrdiff_t)plane * p->src_plane) + ((ptrdiff_t)y * p->src_row) + (x << lw_type_shift(type));
        char *dst = p->dst + (plane * p->rows * pitch);
#define ROW(y) ((y) < p->height ? reduce_across(&s, row, type, how, size, is_edge, &suspects) : identity(how))
        for (; y < p->top + reach; y++, row += p->src_row)
            advance(windows, ROW(y), how, size);
        for (y = p->top; y < end; y++, row += p->src_row, dst += pitch) {
            vf result = advance(windows, ROW(y + reach), how, size);
            if (how == SUM)
                result *= __builtin_expect(y - reach < inner_rows, 1) ? usual : reciprocals(p, y, x);
            store_result(p, type, dst, x, result);
        }
    }
    return suspects;
}

LW_INLINE vf slide(lw_planes p, int type, enum combination how, size_t size)
{
    vf suspects = _mm256_setzero_ps();
    for (size_t next = 0; next < p.width; next += LANES) {
        const size_t x = lw_min(next, p.width - LANES);
        if (x < size / 2 || x + LANES + (size / 2) > p.width)
            suspects = slide_strip(&p, type, how, size, x, true, suspects);
        else
            suspects = slide_strip(&p, type, how, size, x, false, suspects);
    }
    return suspects;
}

typedef vf loop(const lw_planes *planes);

#define LOOP(name, body, type, how, size)                                                                              \
    static vf name(const lw_planes *planes)                                                                            \
    {                                                                                                                  \
        return body(*planes, type, how, size);                                                                         \
    }
#define LOOPS(name, body, type, size)                                                                                  \
    LOOP(name##_sum, body, type, SUM, size)                                                                            \
    LOOP(name##_max, body, type, PLAIN_MAX, size)                                                                      \
    LOOP(name##_careful, body, type, MAX_OR_NAN, size)                                                                 \
    static loop *const name[] = {[SUM] = name##_sum, [PLAIN_MAX] = name##_max, [MAX_OR_NAN] = name##_careful};

LW_INLINE void run_loops(loop *const *loops, const lw_planes *planes)
{
    if (planes->row_divisors)
        loops[SUM](planes);
    else if (_mm256_movemask_ps(loops[PLAIN_MAX](planes)))
        loops[MAX_OR_NAN](planes);
}

#define PLANES(name, type)                                                                                             \
    LOOPS(name##_halve_2, halve, type, 2)                                                                              \
    LOOPS(name##_halve_3, halve, type, 3)                                                                              \
    LOOPS(name##_slide_3, slide, type, 3)                                                                              \
    LOOPS(name##_slide_5, slide, type, 5)                                                                              \
    LOOPS(name##_slide_7, slide, type, 7)                                                                              \
    LOOPS(name##_slide_9, slide, type, 9)                                                                              \
    static void name(const lw_planes *p)                                                                               \
    {                                                                                                                  \
        static loop *const *const slides[] = {name##_slide_3, name##_slide_5, name##_slide_7, name##_slide_9};         \
        run_loops(p->stride == 1 ? slides[(p->size / 2) - 1] : p->size == 2 ? name##_halve_2 : name##_halve_3, p);     \
    }
PLANES(lw_planes_f32_avx2, LW_F32)
PLANES(lw_planes_f16_avx2, LW_F16)

void lw_install_pool_planes_avx2(lw_kernels *kernels)
{
    kernels->pool.planes[LW_F32] = lw_planes_f32_avx2;
    kernels->pool.planes[LW_F16] = lw_planes_f16_avx2;
}
