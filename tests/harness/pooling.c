/* The slots of lw_kernels.pool. */
#include "harness.h"
#include "kernels/portable/elements.h"

#include <float.h>

typedef enum { MAX, ARGMAX, AVERAGE } reduction;

enum { MAX_TAPS = 256, SHAPES_PER_LENGTH = 9 };

static const char *const NAMES[] = {"max", "argmax", "average"};

static bool is_float(int type)
{
    return type == LW_F32 || type == LW_F16 || type == LW_BF16;
}

/* Values whose sum is the same in any order, now and then with one that is not finite. */
static char *summands(int type, size_t n)
{
    char *data = buffer(type, n, PLAIN);
    for (size_t count = is_float(type) && draw(3) == 0 ? 3 : 0; count; count--)
        store_element(type, data, draw(n), (const float[]){NAN, INFINITY, -INFINITY}[draw(3)]);
    return data;
}

/* The sizes that kernels specialise on, and a few beyond. Long runs get few taps and pixels, to keep this quick. */
static lw_windows random_shape(size_t run)
{
    static const size_t tap_counts[] = {1, 2, 3, 4, 9, 5, 6, 7, 8, 16, 25, 49, MAX_TAPS};
    return (lw_windows){.tap_count = tap_counts[draw(run > 300  ? 5
                                                     : run > 40 ? 12
                                                                : 13)],
                        .rows = 1 + draw(run > 300 ? 1 : 3),
                        .pixels = 1 + draw(run > 300             ? 3
                                           : run > 40 || draw(2) ? 6
                                                                 : 19),
                        .run = run};
}

/* Windows of one of the shapes that have loops of their own. */
static lw_windows special_shape(size_t length)
{
    const int shape = LW_SLIDING_WINDOWS + (int)draw(4);
    if (shape == LW_SQUARE_WINDOWS)
        return (lw_windows){
            .shape = shape, .columns = 2, .tap_count = 4, .rows = 1 + draw(2), .pixels = length, .run = 3 + draw(2)};
    if (shape == LW_CONTIGUOUS_WINDOWS) {
        const size_t taps = 8 + (length % (MAX_TAPS - 7));
        return (lw_windows){
            .shape = shape, .columns = taps, .tap_count = taps, .rows = 1, .pixels = 1 + draw(40), .run = 1};
    }
    const bool slides = shape == LW_SLIDING_WINDOWS;
    const size_t columns = draw(2) ? 3 : slides ? 4 + draw(4) : 2;
    return (lw_windows){.shape = shape,
                        .columns = columns,
                        .tap_count = columns * (draw(2) ? columns : 1 + draw(6)),
                        .rows = 1 + draw(length > 300 ? 2 : 3),
                        .pixels = slides ? 1 + draw(11) : length,
                        .run = slides ? length : 1};
}

static size_t shape_stride(const lw_windows *w)
{
    if (w->shape == LW_SLIDING_WINDOWS)
        return w->columns == 3 ? 1 + draw(2) : 1;
    return w->shape == LW_CONTIGUOUS_WINDOWS ? w->columns + draw(2) : 2;
}

/* Lays the taps out as a box, in a source that holds no more than they reach. */
static void place_source(lw_windows *w, reduction kind, int type)
{
    const int shift = lw_type_shift(type);
    const size_t width = w->shape ? w->columns : w->tap_count % 3 ? 2 : 3;
    const size_t column = w->shape || draw(3) ? w->run : 1 + draw(4);
    const size_t pixel = w->shape ? column * shape_stride(w) : (w->run * (1 + draw(2))) + (draw(4) ? 0 : 3);
    const size_t line = (w->pixels * pixel) + draw(3);
    const size_t row = line * (1 + draw(2));
    ptrdiff_t *taps = buffer(LW_I64, w->tap_count, ANY);
    size_t reach = 0;
    for (size_t t = 0; t < w->tap_count; t++) {
        const size_t tap = (t / width * line) + (t % width * column);
        taps[t] = (ptrdiff_t)(tap << shift);
        reach = lw_max(reach, tap);
    }
    const size_t n = ((w->rows - 1) * row) + ((w->pixels - 1) * pixel) + reach + w->run;
    const values content = (values)draw(3);
    w->taps = taps;
    w->src = kind == AVERAGE ? summands(type, n) : buffer(type, n, content);
    w->src_row = (ptrdiff_t)(row << shift);
    w->src_pixel = (ptrdiff_t)(pixel << shift);
    w->has_no_nan = kind == MAX && content == PLAIN && draw(2);
    const size_t own_taps = row / line * width;
    if (w->tap_count > own_taps && draw(2)) {
        w->shared_taps = w->tap_count - own_taps;
    } else if (draw(5) == 0) {
        w->src += (ptrdiff_t)(w->rows - 1) * w->src_row;
        w->src_row = -w->src_row;
    }
}

static void choose_division(lw_windows *w, int type)
{
    w->dst_type = type == LW_F32 && draw(2) ? (int)draw(LW_I32) : draw(2) ? type : LW_F32;
    w->exact = !is_float(w->dst_type) || draw(2);
    w->divisor = (float)(draw(4) ? w->tap_count + draw(3) : 1);
    if (type == LW_F32 && !w->shape && draw(3) == 0) {
        float *divisors = buffer(LW_F32, 2 * w->run, PLAIN);
        for (size_t i = 0; i < w->run; i++) {
            divisors[i] = (float)(1 + draw(25));
            divisors[w->run + i] = 1 / divisors[i];
        }
        w->divisors = divisors;
    }
}

static double ulp_of(int type)
{
    return type == LW_F32 ? 0x1p-23 : type == LW_F16 ? 0x1p-10 : 0x1p-7;
}

static void run_windows(const lw_pool_kernels *kernels, lw_windows w, reduction kind, int type)
{
    place_source(&w, kind, type);
    w.dst_type = type;
    if (kind == AVERAGE || (kind == MAX && type == LW_F32))
        w.epilogue = draw_clamp();
    if (kind == AVERAGE)
        choose_division(&w, type);
    w.dst_pixel = w.run + (draw(4) ? 0 : 2);
    w.dst_row = (w.pixels * w.dst_pixel) + (draw(2) ? 0 : 5);
    const size_t n = ((w.rows - 1) * w.dst_row) + ((w.pixels - 1) * w.dst_pixel) + w.run;
    if (kind == ARGMAX) {
        w.positions = buffer(LW_I32, w.tap_count, ANY);
        w.winners = buffer(LW_I32, n, ANY);
    }
    w.dst = buffer(w.dst_type, n, PLAIN);
    tolerate(kind == AVERAGE && !w.exact ? ulp_of(w.dst_type) : 0, DBL_MIN); /* a zero may have either sign */

    const lw_window_kernel *slots[] = {kernels->max, kernels->argmax, kernels->average};
    const bool may_have_nan = slots[kind][type](&w);
    uint8_t *hides_nan = buffer(LW_U8, 1, ANY);
    *hides_nan = false;
    for (size_t i = 0; kind == MAX && !may_have_nan && is_float(type) && i < n; i++)
        *hides_nan |= isnan(load_element(type, w.dst, i)) != 0;
}

static void check_windows(reduction kind, int type)
{
    for (const size_t *run = LENGTHS; *run; run++) {
        for (int i = 0; i < (*run > 300 ? 2 : SHAPES_PER_LENGTH); i++) {
            const lw_windows w = i % 3 == 2 && kind != ARGMAX ? special_shape(*run) : random_shape(*run);
            CASE(kernels, "%s of type %d: %zu x %zu windows of %zu taps, run %zu, shape %d", NAMES[kind], type, w.rows,
                 w.pixels, w.tap_count, w.run, w.shape)
            run_windows(&kernels->pool, w, kind, type);
        }
    }
}

/* Results along an axis at stride 2, where the last window may lack its last tap. */
static size_t halved(size_t length, size_t size, size_t before)
{
    return ((length + before + draw(2) - size) / 2) + 1;
}

static float *draw_divisors(size_t n, size_t size)
{
    float *divisors = buffer(LW_F32, n, PLAIN);
    for (size_t i = 0; i < n; i++)
        divisors[i] = (float)(i < size / 2 || i + (size / 2) >= n ? 1 + draw(size) : size);
    return divisors;
}

/* With one NaN at most, which a kernel must then find wherever it is. */
static char *with_a_lone_nan(int type, size_t n)
{
    char *data = buffer(type, n, PLAIN);
    if (is_float(type) && draw(4))
        store_element(type, data, draw(n), NAN);
    return data;
}

static void check_planes(int type, size_t extra_columns)
{
    const size_t stride = tested_tuning.planes_only_halve ? 2 : 1 + draw(2);
    const size_t size = stride == 1 ? 3 + (2 * draw(4)) : 2 + draw(2);
    CASE(kernels, "planes of type %d: windows of %zu at stride %zu, %zu more columns", type, size, stride,
         extra_columns)
    {
        lw_planes p = {.channels = 1, .size = size, .stride = stride, .pad_top = size / 2, .pad_left = size / 2};
        p.planes = 1 + draw(2);
        p.src_pixel = (ptrdiff_t)1 << lw_type_shift(type);
        p.height = (stride == 1 ? 1 : 3) + draw(14);
        p.columns = p.width = (stride == 1 ? 7 : 16) + extra_columns;
        size_t rows = p.height;
        if (stride == 2) {
            p.pad_top = draw(size);
            p.pad_left = draw(size - 1);
            rows = halved(p.height, size, p.pad_top);
            p.columns = halved(p.width, size, p.pad_left);
        }
        p.top = draw(2) * draw(rows);
        p.rows = rows - p.top - (draw(2) * draw(rows - p.top));
        p.epilogue = draw_clamp();
        const size_t pitch = p.width + draw(2);
        const size_t n = (((p.planes * p.height) - 1) * pitch) + p.width;
        p.src_row = (ptrdiff_t)(pitch << lw_type_shift(type));
        p.src_plane = (ptrdiff_t)p.height * p.src_row;
        if (draw(2)) {
            p.row_divisors = draw_divisors(rows, size);
            p.column_divisors = draw_divisors(p.columns, size);
        }
        if (p.row_divisors || !draw(3))
            p.src = summands(type, n);
        else
            p.src = draw(2) ? with_a_lone_nan(type, n) : buffer(type, n, (values)draw(3));
        p.dst = buffer(type, p.planes * p.rows * p.columns, PLAIN);
        tolerate(0, DBL_MIN);
        kernels->pool.planes[type](&p);
    }
}

/* Many evenly spaced taps, as a global window has. */
static void check_even_taps(int type, size_t run)
{
    CASE(kernels, "average of type %d: evenly spaced taps, run %zu", type, run)
    {
        lw_windows w = {.tap_count = 10 + draw(16), .rows = 1, .run = run, .dst_pixel = run};
        w.pixels = 1 + draw(2);
        w.epilogue = draw_clamp();
        const size_t step = run + draw(3);
        ptrdiff_t *taps = buffer(LW_I64, w.tap_count, ANY);
        for (size_t t = 0; t < w.tap_count; t++)
            taps[t] = (ptrdiff_t)(((t * step) + 1) << lw_type_shift(type));
        w.taps = taps;
        w.src_pixel = taps[1] - taps[0];
        w.src = summands(type, ((w.tap_count + w.pixels - 2) * step) + 1 + run);
        choose_division(&w, type);
        w.dst = buffer(w.dst_type, w.pixels * run, PLAIN);
        tolerate(w.exact ? 0 : ulp_of(w.dst_type), DBL_MIN);
        kernels->pool.average[type](&w);
    }
}

static void check_pixels(reduction kind, int type, size_t channels)
{
    const size_t stride = 1 + draw(2);
    const size_t size = stride == 1 && draw(2) ? 5 : 3;
    CASE(kernels, "pixel_%s of type %d: windows of %zu at stride %zu, %zu channels", NAMES[kind], type, size, stride,
         channels)
    {
        lw_planes p = {.size = size, .stride = stride, .pad_top = size / 2, .pad_left = size / 2, .channels = channels};
        p.planes = 1 + draw(2);
        p.height = (stride == 1 ? 1 : 3) + draw(6);
        p.columns = p.width = (stride == 1 ? size : 7) + draw(5);
        size_t rows = p.height;
        if (stride == 2) {
            p.pad_top = draw(size);
            p.pad_left = draw(2);
            rows = halved(p.height, size, p.pad_top);
            p.columns = halved(p.width, size, p.pad_left);
        }
        p.top = draw(2) * draw(rows);
        p.rows = rows - p.top - (draw(2) * draw(rows - p.top));
        if (kind == AVERAGE || type == LW_F32)
            p.epilogue = draw_clamp();
        const size_t pixel = channels + (draw(2) * draw(3));
        const size_t pitch = (p.width * pixel) + draw(2);
        const size_t n = (((p.planes * p.height) - 1) * pitch) + ((p.width - 1) * pixel) + channels;
        p.src_pixel = (ptrdiff_t)(pixel << lw_type_shift(type));
        p.src_row = (ptrdiff_t)(pitch << lw_type_shift(type));
        p.src_plane = (ptrdiff_t)p.height * p.src_row;
        if (kind == AVERAGE) {
            float *divisors = draw_divisors(p.columns, size);
            if (stride == 2 && (2 * p.columns) + 1 - p.pad_left <= p.width) /* the last window is whole */
                divisors[p.columns - 1] = (float)size;
            p.column_divisors = divisors;
            p.row_divisors = draw_divisors(rows, size);
        }
        p.src = kind == AVERAGE ? summands(type, n) : draw(4) ? with_a_lone_nan(type, n) : buffer(type, n, ANY);
        p.dst = buffer(type, p.planes * p.rows * p.columns * channels, PLAIN);
        tolerate(0, DBL_MIN);
        (kind == MAX ? kernels->pool.pixel_max : kernels->pool.pixel_average)[type](&p);
    }
}

static void check_centred(int type, size_t channels)
{
    const size_t size = 3 + (2 * draw(2));
    CASE(kernels, "centred of type %d: windows of %zu, %zu channels", type, size, channels)
    {
        lw_planes p = {.planes = 1, .channels = channels, .size = size, .stride = size == 3 ? 1 + draw(2) : 1};
        p.pad_top = p.pad_left = size / 2;
        p.height = 1 + draw(9);
        p.columns = LW_PIXEL_STRIP + draw(7);
        p.width = (p.columns * p.stride) - draw(p.stride);
        const size_t rows = (p.height + p.stride - 1) / p.stride;
        p.top = draw(2) * draw(rows);
        p.rows = rows - p.top - (draw(2) * draw(rows - p.top));
        p.epilogue = draw_clamp();
        const size_t line = p.width * channels;
        const size_t pitch = line + draw(2);
        const size_t n = ((p.height - 1) * pitch) + line;
        p.src_pixel = (ptrdiff_t)(channels << lw_type_shift(type));
        p.src_row = (ptrdiff_t)(pitch << lw_type_shift(type));
        if (type == LW_F16 || p.stride == 2 || draw(2)) {
            p.row_divisors = draw_divisors(rows, size);
            p.column_divisors = draw_divisors(p.columns, size);
        }
        p.src = p.row_divisors || draw(2) ? summands(type, n) : buffer(type, n, (values)draw(3));
        p.dst = buffer(type, p.rows * p.columns * channels, PLAIN);
        tolerate(0, DBL_MIN);
        kernels->pool.centred[type](&p);
    }
}

static void check_total(int type, size_t pixels, size_t run)
{
    const size_t step = run + (draw(2) ? 0 : draw(9));
    CASE(kernels, "total of type %d: %zu pixels %zu apart, run %zu", type, pixels, step, run)
    {
        const char *src = summands(type, ((pixels - 1) * step) + run);
        void *totals = buffer(type == LW_I32 ? LW_I64 : LW_F64, run, PLAIN);
        for (size_t i = 0; type == LW_I32 && i < run; i++)
            ((int64_t *)totals)[i] /= 4;
        kernels->pool.total[type](totals, src, pixels, (ptrdiff_t)(step << lw_type_shift(type)), run);
    }
}

static void check_run(reduction kind, int type, size_t n)
{
    CASE(kernels, "%s of a run of %zu of type %d", NAMES[kind], n, type)
    {
        const char *src = kind == AVERAGE ? summands(type, n) : buffer(type, n, (values)draw(3));
        double *result = buffer(LW_F64, 1, PLAIN);
        tolerate(0, DBL_MIN);
        *result = (kind == MAX ? kernels->pool.run_max : kernels->pool.run_sum)[type](src, n);
    }
}

static void check_pick(int shift, size_t columns)
{
    const size_t pixel = 1 + draw(draw(4) ? 4 : 64 >> shift);
    const size_t step = pixel * (2 + draw(draw(2) ? 1 : 8));
    const size_t rows = 1 + draw(2);
    const size_t src_row = (columns * step) + draw(3);
    const size_t dst_row = (columns * pixel) + draw(3);
    CASE(kernels, "pick[%d] of %zu x %zu pixels of %zu, %zu apart", shift, rows, columns, pixel, step)
    {
        const int type = (const int[]){LW_U8, LW_U16, LW_I32}[shift];
        const size_t last = ((rows - 1) * src_row) + ((columns - 1) * step);
        const char *src = buffer(type, last + lw_max(64 >> shift, step), ANY);
        char *dst = buffer(type, ((rows - 1) * dst_row) + (columns * pixel), ANY);
        kernels->pool.pick[shift](
            &(lw_block){dst, src, rows, columns, dst_row << shift, pixel << shift, src_row << shift, step << shift});
    }
}

static void check_indices(size_t n)
{
    CASE(kernels, "indices, n = %zu", n)
    {
        int64_t *origins = buffer(LW_I64, n, ANY);
        int32_t *winners = buffer(LW_I32, n, ANY);
        for (size_t i = 0; i < n; i++) {
            origins[i] &= INT64_MAX / 4;
            winners[i] &= INT32_MAX;
        }
        kernels->pool.indices(buffer(LW_I64, n, ANY), origins, winners, (int64_t)1 << 40, n);
    }
}

static void check_highest_index(size_t n)
{
    CASE(kernels, "highest index, n = %zu", n)
    {
        int64_t *indices = buffer(LW_I64, n, ANY);
        for (size_t i = 0; i < n; i++)
            indices[i] = (int64_t)draw(UINT32_MAX);
        if (draw(2))
            indices[draw(n)] = draw(2) ? -1 : (int64_t)1 << 32;
        *(uint64_t *)buffer(LW_I64, 1, ANY) = kernels->pool.highest_index(indices, n);
    }
}

static void check_scatter(size_t channels)
{
    const size_t pixels = 1 + draw(9);
    CASE(kernels, "scatter of %zu x %zu", pixels, channels)
    {
        int64_t *indices = buffer(LW_I64, pixels * channels, ANY);
        for (size_t i = 0; i < pixels * channels; i++)
            indices[i] = (int64_t)draw(9);
        const float *grad = buffer(LW_F32, pixels * channels, PLAIN);
        kernels->pool.scatter(
            &(lw_scatter){buffer(LW_F32, 5 * channels, PLAIN), grad, indices, pixels, channels, 2, 5});
    }
}

void check_pooling(void)
{
    for (int type = 0; type < LW_BOOL; type++) {
        if (CHECKS(pool.max[type]))
            check_windows(MAX, type);
        if (CHECKS(pool.argmax[type]))
            check_windows(ARGMAX, type);
        if (type != LW_I32 && CHECKS(pool.average[type]))
            check_windows(AVERAGE, type);
        for (const size_t *n = LENGTHS; type <= LW_F16 && CHECKS(pool.average[type]) && *n; n++)
            check_even_taps(type, *n);
        for (const size_t *n = LENGTHS; CHECKS(pool.total[type]) && *n; n++) {
            check_total(type, 1 + draw(20), *n);
            check_total(type, *n, 1 + draw(40));
        }
    }
    for (int type = 0; type < LW_I32; type++) {
        for (size_t extra = 0; extra < 300; extra++) {
            if (CHECKS(pool.run_max[type]))
                check_run(MAX, type, (LW_LEAST_RUN >> lw_type_shift(type)) + extra);
            if (CHECKS(pool.run_sum[type]))
                check_run(AVERAGE, type, (LW_LEAST_RUN >> lw_type_shift(type)) + extra);
        }
    }
    for (int type = LW_F32; type <= LW_F16; type++)
        for (const size_t *n = LENGTHS; CHECKS(pool.planes[type]) && *n && *n < 70; n++)
            for (int i = 0; i < 8 * SHAPES_PER_LENGTH; i++)
                check_planes(type, *n);
    for (int type = LW_F32; type <= LW_U8; type++) {
        for (const size_t *n = LENGTHS; *n && *n < 600; n++) {
            for (int i = 0; i < (*n < 70 ? SHAPES_PER_LENGTH : 2); i++) {
                if (CHECKS(pool.pixel_max[type]))
                    check_pixels(MAX, type, *n);
                if (type <= LW_F16 && CHECKS(pool.pixel_average[type]))
                    check_pixels(AVERAGE, type, *n);
            }
        }
    }
    for (int type = LW_F32; type <= LW_F16; type++)
        for (const size_t *n = LENGTHS; CHECKS(pool.centred[type]) && *n && *n < 40; n++)
            for (int i = 0; i < 4 * SHAPES_PER_LENGTH; i++)
                check_centred(type, LW_LEAST_CHANNELS - 1 + *n);
    for (int shift = 0; shift < 3; shift++)
        for (const size_t *n = LENGTHS; CHECKS(pool.pick[shift]) && *n && *n < 300; n++)
            for (int i = 0; i < SHAPES_PER_LENGTH; i++)
                check_pick(shift, *n);
    for (const size_t *n = LENGTHS; CHECKS(pool.indices) && *n; n++)
        check_indices(*n);
    for (const size_t *n = LENGTHS; CHECKS(pool.highest_index) && *n; n++)
        check_highest_index(*n);
    for (const size_t *n = LENGTHS; CHECKS(pool.scatter) && *n; n++)
        check_scatter(*n);
}
