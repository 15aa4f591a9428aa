/* The kernel of pixels.h at one GROUP. A strip of channels moves along a row of results. Each column of taps is reduced
 * once, and the windows that it belongs to wait in registers.
 *
 * The usual windows are unrolled, and the rest go through a rolled loop:
 * - An average takes that at the top and the bottom, where a maximum just reads a row twice.
 * - vfmax drops NaN, so a running sum of each row that enters the windows looks out for one. If it ends as NaN, which
 *   infinities may also cause, the rolled loop does the plane's rows again, with comparisons. */

#define OWN(name) PASTE(KERNEL, _##name##_, GROUP)
#define LOAD_AS(group, at) PASTE(PASTE(__riscv_vle, BITS, _v_), PASTE(KIND, BITS, ), group)((const Element *)(at), vl)

#if defined(AVERAGES) && BITS == 16
#define LOAD(at) LOAD_AS(HALF_GROUP, at)
#define FIRST_TWO __riscv_vfwadd_vv
#define NEXT __riscv_vfwadd_wv
#define WIDEN(x) __riscv_vfwcvt_f(x, vl)
#define NARROW(x) __riscv_vfncvt_f(x, vl)
#else
#define LOAD(at) LOAD_AS(GROUP, at)
#define FIRST_TWO COMBINE
#define NEXT COMBINE
#define WIDEN(x) (x)
#define NARROW(x) (x)
#endif

#if defined(AVERAGES)
#define PADDING PASTE(__riscv_vfmv_v_f_f32, GROUP, )(-0.0F, vl)
#define COMBINE __riscv_vfadd
#elif defined(FLOAT_MAXIMA)
#define PADDING PASTE(__riscv_vfmv_v_f_f, BITS, GROUP)((Element)(-__builtin_inff()), vl)
#define COMBINE(a, b, vl) OWN(larger)(a, b, v.is_rolled, vl)
#else
#define PADDING PASTE(PASTE(__riscv_vmv_v_x_, KIND, ), BITS, GROUP)(LOWEST, vl)
#define COMBINE LARGER
#endif

#ifndef ROW_OF_WINDOWS
#define ROW_OF_WINDOWS
enum { LARGEST_WINDOW = 5 };

/* Constants, each of which has its own loops. */
typedef struct {
    size_t size, stride;
    bool is_rolled;
    bool may_clamp;
} variant;

typedef struct {
    size_t rows;                    /* that lie in the source */
    ptrdiff_t taps[LARGEST_WINDOW]; /* from the first of those; in place of padding, the nearest one */
    float divisor;
} row_of_windows;

/* Returns the offset of its first row in the plane. */
LW_INLINE ptrdiff_t place_windows(row_of_windows *w, variant v, const lw_planes *p, size_t y)
{
    const ptrdiff_t top = (ptrdiff_t)((y * v.stride) - p->pad_top);
    const ptrdiff_t first = top > 0 ? top : 0;
    w->rows = lw_min(top + v.size, p->height) - first;
    w->taps[0] = 0;
    LW_UNROLL for (size_t t = 1; t < v.size; t++)
    {
        const ptrdiff_t row = top + (ptrdiff_t)t;
        w->taps[t] = w->taps[t - 1] + (row > 0 && row < (ptrdiff_t)p->height ? p->src_row : 0);
    }
    return first * p->src_row;
}
#endif

typedef __typeof__(PASTE(PASTE(__riscv_vundefined_, KIND, ), RESULT_BITS, GROUP)()) OWN(vector);
#define Vector OWN(vector)

#ifdef FLOAT_MAXIMA
LW_INLINE Vector OWN(larger)(Vector a, Vector b, bool keeps_nan, size_t vl)
{
    if (!keeps_nan)
        return __riscv_vfmax(a, b, vl);
    const __auto_type is_nan = __riscv_vmor(__riscv_vmfne(a, a, vl), __riscv_vmfne(b, b, vl), vl);
    return __riscv_vfmerge(__riscv_vfmax(a, b, vl), (Element)__builtin_nanf(""), is_nan, vl);
}
#endif

LW_INLINE Vector OWN(column)(const lw_planes *p, const row_of_windows *w, variant v, const char *src, Vector *witness,
                             size_t vl)
{
    if (v.is_rolled) {
        Vector result = WIDEN(LOAD(src));
        for (size_t left = w->rows - 1; left; left--)
            result = NEXT(result, LOAD(src += p->src_row), vl);
        return result;
    }
    const __auto_type last = LOAD(src + w->taps[v.size - 1]);
    const __auto_type above = LOAD(src + w->taps[v.size - 2]);
#ifdef FLOAT_MAXIMA
    *witness = v.stride == 2 ? __riscv_vfmacc(*witness, above, last, vl) : __riscv_vfadd(*witness, last, vl);
#else
    (void)witness;
#endif
    Vector result = FIRST_TWO(above, last, vl);
    LW_EACH(t, v.size - 2) result = NEXT(result, LOAD(src + w->taps[t]), vl);
    return result;
}

LW_INLINE void OWN(store)(const lw_epilogue *e, variant v, Element *dst, Vector x, float share, size_t vl)
{
    (void)e, (void)v, (void)share;
#ifdef AVERAGES
    x = __riscv_vfmul(x, share, vl);
#elif RESULT_BITS == 32
    if (v.may_clamp && !v.is_rolled) { /* the witness covers the NaN that these drop */
        __riscv_vse32(dst, __riscv_vfmin(__riscv_vfmax(x, e->low, vl), e->high, vl), vl);
        return;
    }
#endif
#if RESULT_BITS == 32
    if (v.may_clamp && e->clamps) {
        x = __riscv_vfmerge(x, e->low, __riscv_vmflt(x, e->low, vl), vl);
        if (LW_HAS_UPPER_BOUND(*e))
            x = __riscv_vfmerge(x, e->high, __riscv_vmfgt(x, e->high, vl), vl);
    }
#endif
    PASTE(__riscv_vse, BITS, )(dst, NARROW(x), vl);
}

#ifdef AVERAGES
#define SHARE(x) (1 / (w->divisor * p->column_divisors[x]))
#define LEADING (v.size / 2) /* windows, which may have a divisor of their own */
#else
#define SHARE(x) 1
#define LEADING 0
#endif
#define READ(name)                                                                                                     \
    const Vector name = OWN(column)(p, w, v, src, witness, vl);                                                        \
    src += p->src_pixel
#define WRITE(x, share) OWN(store)(&p->epilogue, v, dst, x, share, vl), dst += p->channels
#define SHIFT_IN(column)                                                                                               \
    four = COMBINE(three, column, vl), three = COMBINE(two, column, vl), two = COMBINE(one, column, vl), one = (column)
#define STEP(share)                                                                                                    \
    {                                                                                                                  \
        if (v.stride == 2) {                                                                                           \
            READ(middle);                                                                                              \
            two = COMBINE(one, middle, vl);                                                                            \
        }                                                                                                              \
        READ(column);                                                                                                  \
        WRITE(COMBINE(v.size == 5 ? four : two, column, vl), share);                                                   \
        SHIFT_IN(column);                                                                                              \
    }

LW_INLINE void OWN(slide)(const lw_planes *p, const row_of_windows *w, variant v, Element *dst, const char *src,
                          Vector *witness, size_t vl)
{
    const size_t ahead = v.stride == 1 ? v.size / 2 : 1 - p->pad_left; /* columns before the first step's */
    /* The reductions of the last one, two, three and four columns. */
    Vector one = ahead ? OWN(column)(p, w, v, src, witness, vl) : PADDING;
    Vector two = one;
    Vector three = one;
    Vector four = one;
    src += ahead ? p->src_pixel : 0;
    if (v.size == 5) {
        READ(column);
        SHIFT_IN(column);
    }
    for (size_t x = 0; x != LEADING; x++)
        STEP(SHARE(x))

    /* Two steps at a time exchange their registers, where one would copy its column. Windows of 5 have too few. */
    const size_t steps = lw_min((p->width - ahead) / v.stride, p->columns);
    const float share = SHARE(LEADING);
    size_t left = steps - LEADING;
    for (; !v.is_rolled && v.stride == 1 && v.size == 3 && left >= 2; left -= 2) {
        STEP(share)
        STEP(share)
    }
    for (const Element *end = dst + (left * p->channels); dst != end;)
        STEP(share)

    if (v.stride == 1) {
        if (v.size == 5)
            WRITE(four, SHARE(p->columns - 2));
        WRITE(v.size == 5 ? three : two, SHARE(p->columns - 1));
    } else if (steps < p->columns) {
        READ(column);
        WRITE(COMBINE(one, column, vl), SHARE(steps));
    }
}

/* The last strip is a whole one moved back, so that vl never changes and the witness has no tail to keep. */
#define FOR_CHANNELS(i)                                                                                                \
    for (size_t i = 0; i != SIZE_MAX; i = i + vl == p->channels ? SIZE_MAX : lw_min(i + vl, p->channels - vl))

LW_INLINE void OWN(rows)(const lw_planes *p, variant v, Vector *witness, size_t vl)
{
    Element *dst = (Element *)p->dst;
    for (size_t y = p->top; y < p->top + p->rows; y++, dst += p->columns * p->channels) {
        row_of_windows w;
        const Element *src = (const Element *)(p->src + place_windows(&w, v, p, y));
#ifdef AVERAGES
        w.divisor = p->row_divisors[y];
        if (w.rows < v.size) {
            const variant border = {v.size, v.stride, .is_rolled = true, .may_clamp = true};
            FOR_CHANNELS (i)
                OWN(slide)(p, &w, border, dst + i, (const char *)(src + i), witness, vl);
            continue;
        }
#endif
        FOR_CHANNELS (i)
            OWN(slide)(p, &w, v, dst + i, (const char *)(src + i), witness, vl);
    }
}

LW_INLINE void OWN(plane)(const lw_planes *p, size_t size, size_t stride, size_t vl)
{
#ifdef FLOAT_MAXIMA
    /* The rows that the first windows share with those above them enter no window here. */
    Vector witness = PASTE(__riscv_vfmv_v_f_f, BITS, GROUP)(0, vl);
    const size_t top = p->top * stride;
    for (size_t row = lw_max(top, p->pad_top); row < lw_min(top + size - stride, p->pad_top + p->height); row++) {
        FOR_CHANNELS (i) {
            const char *src = p->src + ((ptrdiff_t)(row - p->pad_top) * p->src_row) + (i * sizeof(Element));
            for (size_t left = p->width; left; left--, src += p->src_pixel)
                witness = __riscv_vfadd(witness, LOAD(src), vl);
        }
    }
    /* Across a branch on the clamp, Clang would keep the taps alive for the witness. */
    if (BITS == 32 && p->epilogue.clamps)
        OWN(rows)(p, (variant){size, stride, .may_clamp = true}, &witness, vl);
    else
        OWN(rows)(p, (variant){size, stride, .may_clamp = false}, &witness, vl);
    if (__riscv_vfirst(__riscv_vmfne(witness, witness, vl), vl) >= 0)
        OWN(rows)(p, (variant){size, stride, .is_rolled = true, .may_clamp = true}, NULL, vl);
#else
    OWN(rows)(p, (variant){size, stride, .may_clamp = true}, NULL, vl);
#endif
}

static void PASTE(KERNEL, _, GROUP)(const lw_planes *planes)
{
    lw_planes p = *planes;
    const size_t lanes = PASTE(__riscv_vsetvlmax_e, RESULT_BITS, GROUP)();
    const size_t vl = PASTE(__riscv_vsetvl_e, RESULT_BITS, GROUP)(lw_min(p.channels, lanes));
    for (; p.planes; p.planes--, p.src += p.src_plane, p.dst += p.rows * p.columns * p.channels * sizeof(Element)) {
        if (p.size == 5)
            OWN(plane)(&p, 5, 1, vl);
        else if (p.stride == 1)
            OWN(plane)(&p, 3, 1, vl);
        else
            OWN(plane)(&p, 3, 2, vl);
    }
}

#undef GROUP
#undef HALF_GROUP
#undef LOAD
#undef FIRST_TWO
#undef NEXT
#undef WIDEN
#undef NARROW
#undef PADDING
#undef COMBINE
#undef Vector
#undef SHARE
#undef LEADING
