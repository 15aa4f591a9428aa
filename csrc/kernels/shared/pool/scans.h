/* The loops of lw_scan over one strip of lanes, and the slots made of them. Before it includes this, a tier defines
 *     SLOT(name)     which names a kernel;
 *     strip          what is constant about a strip: its `accumulator`, its source's `type`, and its width;
 *     lanes          a strip of accumulators;
 *     identity, anticipate (a prefetch), load (from any type), store, combine and subtract.
 * Afterwards it defines scan_run, which cuts a run into strips. */
#pragma once

/* Blocks are numbered from the first whose prefixes hold position 0. */
typedef struct {
    size_t history;
    size_t current, oldest, end; /* the block at hand, the first in its middle, and the first beyond the source */
    size_t current_slot, oldest_slot;
} ring;

/* Where a strip starts in each of the scan's arrays. */
typedef struct {
    char *dst;
    const char *src;
    char *state;
} cursor;

LW_INLINE void scan_run(const lw_scan *s, ring totals, cursor at, int accumulator, int type);

LW_INLINE cursor advanced(cursor at, size_t elements, int accumulator, int type)
{
    const size_t bytes = elements << lw_type_shift(lw_accumulator_type(accumulator));
    return (cursor){at.dst + bytes, at.src + (elements << lw_type_shift(type)), at.state + bytes};
}

LW_INLINE lanes load_own(strip f, const char *p)
{
    return load(f, lw_accumulator_type(f.accumulator), p);
}

LW_INLINE bool holds(const lw_scan *s, ptrdiff_t position)
{
    return (size_t)position < s->length;
}

LW_INLINE lanes load_at(const lw_scan *s, strip f, const char *src, ptrdiff_t position, ptrdiff_t ahead)
{
    const char *p = src + (position * s->src_step);
    anticipate(f, p, ahead);
    return load(f, f.type, p);
}

/* Takes positions [first, end) into x, in order. */
LW_INLINE lanes take(const lw_scan *s, strip f, const char *src, lanes x, ptrdiff_t first, ptrdiff_t end)
{
    end = end < (ptrdiff_t)s->length ? end : (ptrdiff_t)s->length;
    for (ptrdiff_t p = first > 0 ? first : 0; p < end; p++)
        x = combine(f, x, load_at(s, f, src, p, s->entering_ahead));
    return x;
}

LW_INLINE void scan_running(const lw_scan *s, strip f, cursor at, ptrdiff_t stride)
{
    const ptrdiff_t kernel = (ptrdiff_t)s->kernel;
    ptrdiff_t leaving = s->resumes ? s->start - stride : s->start;
    lanes sum = s->resumes ? load_own(f, at.state) : take(s, f, at.src, identity(f), leaving, leaving + kernel);
    size_t left = s->count;
    if (!s->resumes) {
        store(f, at.dst, sum);
        at.dst += s->dst_step;
        left--;
    }
    for (; left; left--, at.dst += s->dst_step) {
        for (ptrdiff_t t = 0; t < stride; t++, leaving++) {
            if (holds(s, leaving + kernel))
                sum = combine(f, sum, load_at(s, f, at.src, leaving + kernel, s->entering_ahead));
            if (holds(s, leaving))
                sum = subtract(f, sum, load_at(s, f, at.src, leaving, s->leaving_ahead));
        }
        store(f, at.dst, sum);
    }
    store(f, at.state, sum);
}

LW_INLINE size_t next_slot(const lw_scan *s, size_t slot)
{
    return slot + 1 == s->slots ? 0 : slot + 1;
}

LW_INLINE char *slot_at(const lw_scan *s, cursor at, size_t slot)
{
    return at.state + ((ptrdiff_t)slot * s->state_step);
}

/* Makes the totals that earlier blocks would have left, by the same additions. */
LW_INLINE void fill_ring(const lw_scan *s, strip f, ring totals, cursor at)
{
    const ptrdiff_t span = (ptrdiff_t)(s->block * s->stride);
    ptrdiff_t first = s->start + (ptrdiff_t)s->kernel - ((ptrdiff_t)(totals.current - totals.oldest) * span);
    for (size_t b = totals.oldest, slot = totals.oldest_slot; b < lw_min(totals.current, totals.end); b++) {
        store(f, slot_at(s, at, slot), take(s, f, at.src, identity(f), first, first + span));
        slot = next_slot(s, slot);
        first += span;
    }
}

/* Stores the middle and the suffix of each of a block's `count` windows. The last of a whole block starts at p. */
LW_INLINE void store_suffixes(const lw_scan *s, strip f, cursor at, lanes x, ptrdiff_t p, size_t count,
                              ptrdiff_t stride)
{
    for (size_t w = s->block - 1; w; w--) {
        if (w < count)
            store(f, at.dst + ((ptrdiff_t)w * s->dst_step), x);
        for (ptrdiff_t t = 0; t < stride; t++)
            if (holds(s, --p))
                x = combine(f, x, load_at(s, f, at.src, p, s->leaving_ahead));
    }
    store(f, at.dst, x);
}

/* Adds each window's prefix, which starts at p, and returns the last. */
LW_INLINE lanes add_prefixes(const lw_scan *s, strip f, cursor at, ptrdiff_t p, size_t count, ptrdiff_t stride)
{
    lanes x = identity(f);
    for (size_t w = 1; w < count; w++) {
        for (ptrdiff_t t = 0; t < stride; t++, p++)
            if (holds(s, p))
                x = combine(f, x, load_at(s, f, at.src, p, s->entering_ahead));
        at.dst += s->dst_step;
        store(f, at.dst, combine(f, load_own(f, at.dst), x));
    }
    return x;
}

LW_INLINE void scan_blocks(const lw_scan *s, strip f, ring totals, cursor at, ptrdiff_t stride)
{
    const ptrdiff_t span = (ptrdiff_t)s->block * stride;
    ptrdiff_t start = s->start;
    for (size_t done = 0; done < s->count; done += s->block, start += span) {
        const size_t count = lw_min(s->block, s->count - done);
        const ptrdiff_t middle_start = start + span - stride;
        const ptrdiff_t middle_end = start + (ptrdiff_t)s->kernel;
        lanes middle = take(s, f, at.src, identity(f), middle_start, middle_end - ((ptrdiff_t)totals.history * span));
        for (size_t b = totals.oldest, slot = totals.oldest_slot; b < lw_min(totals.current, totals.end); b++) {
            middle = combine(f, middle, load_own(f, slot_at(s, at, slot)));
            slot = next_slot(s, slot);
        }
        store_suffixes(s, f, at, middle, middle_start, count, stride);
        const lanes prefix = add_prefixes(s, f, at, middle_end, count, stride);
        if (totals.current < totals.end && count == s->block)
            store(f, slot_at(s, at, totals.current_slot),
                  take(s, f, at.src, prefix, middle_end + span - stride, middle_end + span));

        totals.current++;
        totals.current_slot = next_slot(s, totals.current_slot);
        if (totals.current - totals.oldest > totals.history) {
            totals.oldest++;
            totals.oldest_slot = next_slot(s, totals.oldest_slot);
        }
        at.dst += (ptrdiff_t)s->block * s->dst_step;
    }
}

/* `stride` is the scan's. It is a parameter so that a tier can make it a constant. */
LW_INLINE void scan_strip(const lw_scan *s, strip f, ring totals, cursor at, size_t stride)
{
    if (lw_is_running_sum(f.accumulator)) {
        scan_running(s, f, at, (ptrdiff_t)stride);
        return;
    }
    if (!s->resumes)
        fill_ring(s, f, totals, at);
    scan_blocks(s, f, totals, at, (ptrdiff_t)stride);
}

static ring first_ring(const lw_scan *s)
{
    const size_t span = s->block * s->stride;
    if (lw_scan_middle(s) < span)
        return (ring){0};
    const size_t history = lw_scan_history(s);
    const size_t middle_end = (size_t)s->start + s->kernel;
    const size_t current = (middle_end + span - 1) / span;
    const size_t oldest = current - lw_min(current, history);
    const size_t end = (s->length + (current * span) - middle_end + span - 1) / span;
    assert(s->slots >= lw_min(history, end));
    return (ring){history, current, oldest, end, current % s->slots, oldest % s->slots};
}

LW_INLINE void scan_runs(const lw_scan *scan, int accumulator, int type)
{
    const lw_scan s = *scan; /* which no store can then change */
    assert(s.start + (ptrdiff_t)s.kernel > 0 && (s.block - 1) * s.stride <= s.kernel);
    const ring totals = lw_is_running_sum(accumulator) ? (ring){0} : first_ring(scan);
    for (size_t r = 0; r < s.runs; r++) {
        cursor at = advanced((cursor){s.dst, s.src, s.state}, r * s.n, accumulator, type);
        at.src = s.src + ((ptrdiff_t)r * s.src_run);
        scan_run(&s, totals, at, accumulator, type);
    }
}

// clang-format off
#define FLOAT16_SCANS(each) \
    each(scan_sum_f16, LW_SCAN_SUM_F32, LW_F16) \
    each(scan_wide_sum_f16, LW_SCAN_SUM_F64, LW_F16) \
    each(scan_max_f16, LW_SCAN_MAX_F32, LW_F16)
#define ALL_SCANS(each) \
    FLOAT16_SCANS(each) \
    each(scan_sum_f32, LW_SCAN_SUM_F32, LW_F32) \
    each(scan_sum_bf16, LW_SCAN_SUM_F32, LW_BF16) \
    each(scan_sum_i8, LW_SCAN_SUM_I32, LW_I8) \
    each(scan_sum_u8, LW_SCAN_SUM_I32, LW_U8) \
    each(scan_sum_i16, LW_SCAN_SUM_I32, LW_I16) \
    each(scan_sum_u16, LW_SCAN_SUM_I32, LW_U16) \
    each(scan_sum_i32, LW_SCAN_SUM_I32, LW_I32) \
    each(scan_sum_bool, LW_SCAN_SUM_I32, LW_BOOL) \
    each(scan_wide_sum_f32, LW_SCAN_SUM_F64, LW_F32) \
    each(scan_wide_sum_bf16, LW_SCAN_SUM_F64, LW_BF16) \
    each(scan_wide_sum_f64, LW_SCAN_SUM_F64, LW_F64) \
    each(scan_wide_sum_i8, LW_SCAN_SUM_I64, LW_I8) \
    each(scan_wide_sum_u8, LW_SCAN_SUM_I64, LW_U8) \
    each(scan_wide_sum_i16, LW_SCAN_SUM_I64, LW_I16) \
    each(scan_wide_sum_u16, LW_SCAN_SUM_I64, LW_U16) \
    each(scan_wide_sum_i32, LW_SCAN_SUM_I64, LW_I32) \
    each(scan_wide_sum_i64, LW_SCAN_SUM_I64, LW_I64) \
    each(scan_wide_sum_bool, LW_SCAN_SUM_I64, LW_BOOL) \
    each(scan_max_f32, LW_SCAN_MAX_F32, LW_F32) \
    each(scan_max_bf16, LW_SCAN_MAX_F32, LW_BF16) \
    each(scan_max_i8, LW_SCAN_MAX_I32, LW_I8) \
    each(scan_max_u8, LW_SCAN_MAX_I32, LW_U8) \
    each(scan_max_i16, LW_SCAN_MAX_I32, LW_I16) \
    each(scan_max_u16, LW_SCAN_MAX_I32, LW_U16) \
    each(scan_max_i32, LW_SCAN_MAX_I32, LW_I32)
// clang-format on

#define DEFINE_SCAN(name, accumulator, type)                                                                           \
    static void SLOT(name)(const lw_scan *scan)                                                                        \
    {                                                                                                                  \
        scan_runs(scan, accumulator, type);                                                                            \
    }
#define INSTALL_SCAN(name, accumulator, type) kernels->pool.scan[accumulator][type] = SLOT(name);
