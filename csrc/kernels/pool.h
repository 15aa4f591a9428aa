/* The pooling slots of the kernel table; kernels.h includes this. */
#pragma once

/* Pooling takes only the clamp of an epilogue. Kernels skip an open upper side, so that a ReLU is one operation. */
LW_INLINE bool lw_clamps_above(const lw_epilogue *epilogue)
{
    const float high = epilogue->high;
    uint32_t bits; /* whose test takes no vector port */
    memcpy(&bits, &high, sizeof bits);
    return epilogue->clamps && bits != 0x7F800000;
}

/* rows x pixels windows of one shape, each over `run` adjacent elements:
 *     dst[r * dst_row + p * dst_pixel + i] = reduction over t of (src + r * src_row + p * src_pixel + taps[t])[i]
 * Source strides and taps are bytes; the result's strides are elements. All counts are at least 1, and the result
 * overlaps nothing. A kernel may read what lies between the pixels of a row. */
typedef struct {
    void *dst;
    const char *src;
    const ptrdiff_t *taps;
    size_t tap_count;
    size_t rows, pixels, run;
    ptrdiff_t src_row, src_pixel;
    size_t dst_row, dst_pixel;

    enum lw_window_shape shape; /* only without `divisors` */
    size_t columns;             /* of a window that has a shape */

    /* The source's. An average's may also be float32, or from float32 any type that has an average kernel. */
    enum lw_type dst_type;
    lw_epilogue epilogue; /* before the result is rounded; maxima take it only for float32 without indices */

    /* Maxima. */
    size_t shared_taps; /* a hint: a window's last so many taps are the first of the one below it */
    bool has_no_nan;    /* the caller's promise, which saves looking for one */

    /* Averages. */
    bool exact; /* round as a true division would; otherwise a product with the reciprocal will do */
    float divisor;
    const float *divisors; /* if not NULL, `run` divisors and then their `run` reciprocals, in place of `divisor` */

    /* Maxima with indices: the winning tap's entry of `positions` goes to `winners`, which is laid out as dst is. */
    const int32_t *positions;
    int32_t *winners;
} lw_windows;

/* A maximum returns false only if its results hold no NaN. */
typedef bool (*lw_window_kernel)(const lw_windows *windows);

/* Rows [top, top + rows) of the results of some planes, written densely; each has at least 8 columns. Windows are
 * `size` square: 2 or 3 at stride 2, where at most one column of padding lies at each end of a row and none before a
 * window of 2; or odd at stride 1, where they are centred. Rows that hold no padding have the same divisor.
 *
 * pixel_max and pixel_average take pixels of `channels` adjacent elements, in windows of 3, or of 5 at stride 1. There,
 * a row has at least `size` results, and columns that hold no padding have the same divisor too. Their maxima take the
 * clamp only for float32.
 *
 * `centred` takes one plane of dense pixels, within the limits of interface/pool.h. Its windows are centred, at
 * stride 1 or, for averages of 3, at stride 2. It has no maximum of float16. */
typedef struct {
    char *dst;
    const char *src;
    ptrdiff_t src_plane, src_row, src_pixel;
    size_t channels;
    size_t planes, height, width, top, rows, columns;
    size_t size, stride, pad_top, pad_left;
    const float *row_divisors, *column_divisors; /* the factors of an average's divisor; NULL for a maximum */
    lw_epilogue epilogue;
} lw_planes;

/* totals[i] += the sum over p < pixels of (src + p * step)[i], for i < run. Totals are int64 for an int32 source and
 * float64 otherwise. Any partial sums in float32 are trees of 8, so integers and equal values add up exactly. */
typedef void (*lw_total_kernel)(void *totals, const char *src, size_t pixels, ptrdiff_t step, size_t run);

/* `count` overlapping windows along one axis, over `runs` runs of n adjacent elements:
 *     (dst + w * dst_step)[r * n + i] = reduction over p of (src + p * src_step + r * src_run)[i]
 * where p goes through the `kernel` positions from start + w * stride on that lie in [0, length). The first window
 * holds at least one. dst and `state` have the accumulator's type, and overlap nothing.
 *
 * Integer sums run: each window adds what enters and subtracts what leaves. The state is one row, the last sums.
 *
 * Other reductions never subtract, so NaN and infinity stay in their windows. `block` windows at a time share their
 * middle, and each adds a suffix of what lies before that and a prefix of what lies after it. Most of the middle comes
 * from the totals of earlier blocks' prefixes, which are the state: a ring of `slots` rows. Results depend on where the
 * blocks start and on nothing else. Needs (block - 1) * stride <= kernel, and as many slots as the lesser of
 * lw_scan_history and ceil(length / (block * stride)) + 1. */
typedef struct {
    char *dst;
    const char *src;
    char *state;
    size_t runs, n;
    ptrdiff_t src_run, src_step, dst_step, state_step;
    ptrdiff_t start;
    size_t length, count, kernel, stride, block, slots;
    /* Hints: what lies this far on from a read, of what enters a window or of what leaves one, is needed soon. */
    ptrdiff_t entering_ahead, leaving_ahead;
    bool resumes; /* the state is that of a call which ended, after whole blocks, with the window before `start` */
} lw_scan;

typedef void (*lw_scan_kernel)(const lw_scan *scan);

LW_INLINE enum lw_type lw_accumulator_type(enum lw_accumulator accumulator)
{
    static const uint8_t types[LW_SCAN_COUNT] = {
        [LW_SCAN_SUM_F32] = LW_F32, [LW_SCAN_SUM_F64] = LW_F64, [LW_SCAN_SUM_I32] = LW_I32,
        [LW_SCAN_SUM_I64] = LW_I64, [LW_SCAN_MAX_F32] = LW_F32, [LW_SCAN_MAX_I32] = LW_I32,
    };
    return types[accumulator];
}

/* The bits of the value that changes no other: a zero, with its sign set for floats, or the lowest value. */
LW_INLINE uint64_t lw_accumulator_identity(enum lw_accumulator accumulator)
{
    static const uint64_t bits[LW_SCAN_COUNT] = {[LW_SCAN_SUM_F32] = 1U << 31,
                                                 [LW_SCAN_SUM_F64] = 1ULL << 63,
                                                 [LW_SCAN_MAX_F32] = 0xFF800000,
                                                 [LW_SCAN_MAX_I32] = 1U << 31};
    return bits[accumulator];
}

LW_INLINE bool lw_is_running_sum(enum lw_accumulator accumulator)
{
    return accumulator == LW_SCAN_SUM_I32 || accumulator == LW_SCAN_SUM_I64;
}

/* The positions that all windows of a block hold. */
LW_INLINE size_t lw_scan_middle(const lw_scan *s)
{
    return s->kernel - ((s->block - 1) * s->stride);
}

/* How many totals of earlier blocks lie in the middle. What is left of it is read from the source. */
LW_INLINE size_t lw_scan_history(const lw_scan *s)
{
    return lw_scan_middle(s) / (s->block * s->stride);
}

/* (dst + r * dst_row)[i] = (sums + r * sum_row)[i] / (row_divisors[r] * column_divisors[i]), for r < rows and i < n.
 * Divisors are whole numbers, at most 2^24 for sums of 32 bits and 2^32 for the others. dst overlaps nothing, and has
 * any type that has an average kernel, or int32 with LW_DIVIDE_TO_INTEGER. */
typedef struct {
    char *dst;
    const char *sums;
    size_t rows, n;
    ptrdiff_t dst_row, sum_row;
    const double *row_divisors;
    const float *column_divisors; /* NULL if all are `column_divisor` */
    float column_divisor;
    enum lw_type dst_type, sum_type;
    enum lw_division division;
} lw_means;

/* The part of the divisors that is the same all along a row. */
LW_INLINE double lw_row_factor(const lw_means *m, size_t row)
{
    return m->column_divisors ? m->row_divisors[row] : m->row_divisors[row] * m->column_divisor;
}

/* For each of pixels x channels gradients in order, if its index less `first` is a position below `length`:
 *     sums[position * channels + its channel] += the gradient */
typedef struct {
    float *sums;
    const float *grad;
    const int64_t *indices;
    size_t pixels, channels, first, length;
} lw_scatter;

LW_INLINE void lw_scatter_in_turn(lw_scatter s)
{
    if (s.channels == 1) {
        for (size_t i = 0; i < s.pixels; i++)
            if ((size_t)s.indices[i] - s.first < s.length)
                s.sums[s.indices[i] - s.first] += s.grad[i];
        return;
    }
    for (size_t p = 0; p < s.pixels; p++, s.indices += s.channels, s.grad += s.channels)
        for (size_t c = 0; c < s.channels; c++)
            if ((size_t)s.indices[c] - s.first < s.length)
                s.sums[((s.indices[c] - s.first) * s.channels) + c] += s.grad[c];
}

typedef struct {
    /* By source type, up to LW_I32. */
    lw_window_kernel max[LW_BOOL];     /* NaN propagates */
    lw_window_kernel argmax[LW_BOOL];  /* the first maximum, or the last NaN */
    lw_window_kernel average[LW_BOOL]; /* sums in float32, or exactly; no int32; up to 256 taps of 8-bit types */
    lw_total_kernel total[LW_BOOL];
    /* NULL in plain C. A run has at least LW_LEAST_RUN bytes, and its sum is taken as totals are. */
    void (*planes[LW_F16 + 1])(const lw_planes *planes);
    void (*pixel_max[LW_U8 + 1])(const lw_planes *planes);
    void (*pixel_average[LW_F16 + 1])(const lw_planes *planes);
    void (*centred[LW_F16 + 1])(const lw_planes *planes);
    double (*run_max[LW_I32])(const char *src, size_t n);
    double (*run_sum[LW_I32])(const char *src, size_t n);

    /* By accumulator and source type. Each takes its own type, and the narrower ones of its kind, float or integer.
     * Integer sums also take bool, in which any nonzero byte counts 1. */
    lw_scan_kernel scan[LW_SCAN_COUNT][LW_I64 + 1];
    void (*means)(const lw_means *means);

    /* By log2 of the element size: copies pixels of dst_column bytes, at most 64, that lie src_column bytes apart,
     * a multiple of that and at least twice it. May read up to 64 bytes, or one src_column, past the start of a row's
     * last pixel. */
    lw_move_kernel pick[3];

    /* dst[i] = base + origins[i] + winners[i]. */
    void (*indices)(int64_t *dst, const int64_t *origins, const int32_t *winners, int64_t base, size_t n);

    /* Of n >= 1 indices, taken as unsigned, so that a negative one is out of every range. */
    uint64_t (*highest_index)(const int64_t *indices, size_t n);
    void (*scatter)(const lw_scatter *scatter);
} lw_pool_kernels;

#define LW_AVERAGED_TYPES(each)                                                                                        \
    each(f32, LW_F32) each(f16, LW_F16) each(bf16, LW_BF16) each(i8, LW_I8) each(u8, LW_U8) each(i16, LW_I16)          \
        each(u16, LW_U16)
#define LW_POOLED_TYPES(each) LW_AVERAGED_TYPES(each) each(i32, LW_I32)

/* The pairs of lw_means.sum_type and division, and a kernel made from a tier's generic divide_rows. */
// clang-format off
#define LW_DIVISIONS(each) \
    each(LW_F32, LW_BY_RECIPROCAL) each(LW_I32, LW_BY_RECIPROCAL) each(LW_U32, LW_BY_RECIPROCAL) \
    each(LW_F32, LW_DIVIDE_IN_FLOAT32) each(LW_I32, LW_DIVIDE_IN_FLOAT32) \
    each(LW_F64, LW_DIVIDE_IN_FLOAT64) each(LW_I32, LW_DIVIDE_IN_FLOAT64) \
    each(LW_U32, LW_DIVIDE_IN_FLOAT64) each(LW_I64, LW_DIVIDE_IN_FLOAT64) \
    each(LW_I32, LW_DIVIDE_TO_INTEGER) each(LW_U32, LW_DIVIDE_TO_INTEGER) each(LW_I64, LW_DIVIDE_TO_INTEGER)
// clang-format on
#define LW_DIVIDE_ROWS(type, way)                                                                                      \
    if (means->sum_type == (type) && means->division == (way))                                                         \
        divide_rows(*means, type, way);
#define LW_MEANS_KERNEL(name)                                                                                          \
    static void name(const lw_means *means)                                                                            \
    {                                                                                                                  \
        LW_DIVISIONS(LW_DIVIDE_ROWS)                                                                                   \
    }
