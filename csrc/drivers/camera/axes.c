#include "drivers/camera/axes.h"

#include <math.h>

static const double NEGLIGIBLE = 1e-11;
enum { MOST_SUMMED_TAPS = 4096 }; /* beyond an edge; the integral stands for more */

/* Of a position, or of NaN, in [0, last]. */
LW_INLINE double within(double position, double last)
{
    return position > 0 ? (position < last ? position : last) : 0;
}

static double centre_of(const lw_axis *axis, size_t output)
{
    return axis->origin + (((2 * (double)output) + axis->shift) * axis->extent / (2 * axis->count));
}

/* What `sum`, the rounded a + b, lacks. */
static double error_of_sum(double sum, double a, double b)
{
    const double from_b = sum - a;
    return (a - (sum - from_b)) + (b - from_b);
}

/* The pixel that holds the centre, or else the nearest. Close to a border, no rounding is allowed to decide. */
static size_t nearest_pixel(const lw_axis *axis, size_t output)
{
    const double close = 0x1p-26;
    const double centre = within(centre_of(axis, output), (double)axis->length - 0.5);
    const int32_t border = (int32_t)(centre + close);
    if (border == 0 || centre - border > close)
        return (size_t)border;
    const double steps = (2 * (double)output) + axis->shift;
    const double parts = 2 * axis->count;
    const double offset = axis->origin - border;
    const double offset_error = error_of_sum(offset, axis->origin, -border) + axis->origin_error;
    const double scaled = offset * parts;
    const double errors = fma(offset, parts, -scaled) + (offset_error * parts) + (steps * axis->extent_error);
    return (size_t)border - (fma(steps, axis->extent, scaled) + errors < 0);
}

/* The axis that sets the scale: that whose target is the larger multiple of its extent, or the smaller. */
static size_t leading_axis(const lw_axis *axes, const double *targets, bool is_larger)
{
    const bool rows_are_larger =
        targets[LW_ROWS] * axes[LW_COLUMNS].extent > targets[LW_COLUMNS] * axes[LW_ROWS].extent;
    return rows_are_larger == is_larger ? LW_ROWS : LW_COLUMNS;
}

static void letterbox(const lw_crops *job, const double *sizes, lw_axis *axes)
{
    const size_t lead = leading_axis(axes, sizes, false);
    lw_axis *other = &axes[!lead];
    other->count = fmin(fmax(rint(other->extent * sizes[lead] / axes[lead].extent), 1), other->count);
    other->begin = job->aligns_at_start ? 0 : (other->end - (size_t)other->count) / 2;
    other->end = other->begin + (size_t)other->count;
    other->shift -= 2 * (double)other->begin;
}

static void crop(const lw_crops *job, const double *sizes, lw_axis *axes)
{
    const size_t lead = leading_axis(axes, sizes, true);
    lw_axis *other = &axes[!lead];
    if (!job->aligns_at_start) {
        const double middle = other->origin + (other->extent / 2);
        other->origin_error = error_of_sum(middle, other->origin, other->extent / 2) + (other->extent_error / 2);
        other->origin = middle;
        other->shift -= other->count;
    }
    other->extent = axes[lead].extent;
    other->extent_error = axes[lead].extent_error;
    other->count = axes[lead].count;
}

/* Resizes to whole lengths, and crops whole pixels of that. */
static void crop_by_fraction(const lw_crops *job, const double *sizes, lw_axis *axes)
{
    const size_t lead = leading_axis(axes, job->short_sides, true);
    axes[lead].count = job->short_sides[lead];
    axes[!lead].count = floor(job->short_sides[lead] * axes[!lead].extent / axes[lead].extent);
    for (size_t a = 0; a < 2 && !job->aligns_at_start; a++)
        axes[a].shift += 2 * rint((axes[a].count - sizes[a]) / 2);
}

static void leave_out_overhang(lw_axis *axis)
{
    while (axis->begin < axis->end && centre_of(axis, axis->begin) < 0)
        axis->begin++;
    while (axis->begin < axis->end && centre_of(axis, axis->end - 1) >= (double)axis->length)
        axis->end--;
}

void lw_place_box(const lw_crops *job, const double *box, const size_t *lengths, lw_axis *axes)
{
    const double farthest = 0x1p400; /* no product of two such overflows */
    const double sizes[] = {(double)job->canvas.height, (double)job->canvas.width};
    for (size_t a = 0; a < 2; a++) {
        const double start = fmin(fmax(box[!a], -farthest), farthest);
        const double stop = fmin(fmax(box[2 + !a], -farthest), farthest);
        axes[a] = (lw_axis){.length = lengths[a],
                            .end = (size_t)sizes[a],
                            .origin = start,
                            .shift = 1,
                            .extent = fmax(stop - start, 1 / farthest),
                            .extent_error = error_of_sum(stop - start, stop, -start),
                            .count = sizes[a],
                            .sampling = &job->sampling};
    }
    if (job->fit == LW_FIT_PAD)
        letterbox(job, sizes, axes);
    else if (job->fit == LW_FIT_CROP)
        (job->short_sides[0] > 0 ? crop_by_fraction : crop)(job, sizes, axes);
    for (size_t a = 0; a < 2; a++) {
        if (!(box[2 + !a] > box[!a]))
            axes[a].end = axes[a].begin;
        if (job->fills_overhang)
            leave_out_overhang(&axes[a]);
    }
}

lw_axis lw_axis_of_table(const lw_axis_table *table, size_t length)
{
    return (lw_axis){.length = length, .begin = table->before, .end = table->before + table->drawn, .table = table};
}

static double radius_of(const lw_sampling *sampling)
{
    return sampling->interpolation == LW_INTERPOLATE_CUBIC ? 2 : 1;
}

static double stretch_of(const lw_axis *axis)
{
    return axis->sampling->antialias && axis->extent > axis->count ? axis->extent / axis->count : 1;
}

size_t lw_most_taps(const lw_axis *axis)
{
    if (axis->table)
        return axis->table->taps;
    if (axis->sampling->interpolation == LW_INTERPOLATE_NEAREST)
        return 1;
    return (size_t)fmin(ceil(2 * radius_of(axis->sampling) * stretch_of(axis)), (double)axis->length);
}

size_t lw_pixels_apart(const lw_axis *axis)
{
    const lw_axis_table *table = axis->table;
    if (table)
        return table->drawn > 1 ? (size_t)(table->firsts[1] - table->firsts[0]) : 0;
    return (size_t)within((axis->extent / axis->count) + 0.5, (double)axis->length);
}

LW_INLINE double filter_at(const lw_sampling *sampling, double position)
{
    const double t = fabs(position);
    const double a = sampling->cubic_a;
    if (sampling->interpolation == LW_INTERPOLATE_LINEAR)
        return t < 1 ? 1 - t : 0;
    if (t <= 1)
        return ((((a + 2) * t) - (a + 3)) * t * t) + 1;
    return t < 2 ? a * (t - 1) * (t - 2) * (t - 2) : 0;
}

/* The integral of the filter from 0. */
static double area_to(const lw_sampling *sampling, double position)
{
    const double t = fmin(fabs(position), 1);
    const double a = sampling->cubic_a;
    if (sampling->interpolation == LW_INTERPOLATE_LINEAR)
        return copysign(t - (t * t / 2), position);
    const double u = fmin(fabs(position) - t, 1); /* into the second lobe, which is a * u * (u - 1)^2 */
    const double inner = ((((a + 2) * t / 4) - ((a + 3) / 3)) * t * t * t) + t;
    return copysign(1, position) * (inner + (a * u * u * ((u * u / 4) - (2 * u / 3) + 0.5)));
}

/* Of `count` taps, the first of which is `offset` from the filter's centre. */
static double sum_of_taps(const lw_sampling *sampling, double offset, double count, double stretch)
{
    if (count > MOST_SUMMED_TAPS)
        return stretch *
               (area_to(sampling, (offset + count - 0.5) / stretch) - area_to(sampling, (offset - 0.5) / stretch));
    double sum = 0;
    for (size_t k = 0; (double)k < count; k++)
        sum += filter_at(sampling, (offset + (double)k) / stretch);
    return sum;
}

LW_INLINE lw_window trimmed(lw_window window)
{
    while (window.count > 1 && window.weights[window.count - 1] == 0)
        window.count--;
    while (window.count > 1 && window.weights[0] == 0)
        window = (lw_window){window.first + 1, window.count - 1, window.weights + 1};
    return window;
}

LW_INLINE float weight_of(double exact)
{
    return fabs(exact) < NEGLIGIBLE ? 0 : (float)exact;
}

/* `position` is where source pixel j is centred on j. Taps beyond an edge are given to it, or left out. */
static lw_window filtered(const lw_axis *axis, double position, float *weights)
{
    const lw_sampling *sampling = axis->sampling;
    const double stretch = stretch_of(axis);
    const double reach = radius_of(sampling) * stretch;
    const double last = (double)axis->length - 1;
    const double low = floor(position - reach) + 1;
    const double high = ceil(position + reach) - 1;
    const size_t first = (size_t)within(low, last);
    const size_t count = lw_min(lw_max((size_t)within(high, last), first) - first + 1, lw_most_taps(axis));
    weights[0] = 1;
    if (count == 1)
        return (lw_window){first, 1, weights};

    const double shrink = 1 / stretch;
    double inside = 0;
    for (size_t k = 0; k < count; k++) {
        const double weight = filter_at(sampling, ((double)(first + k) - position) * shrink);
        weights[k] = weight_of(weight);
        inside += weight;
    }
    const bool folds = !sampling->excludes_outside || fabs(inside) < NEGLIGIBLE;
    const double before = folds && low < 0 ? sum_of_taps(sampling, low - position, -low, stretch) : 0;
    const double after = folds && high > last ? sum_of_taps(sampling, last + 1 - position, high - last, stretch) : 0;
    const double share = 1 / (before + inside + after);
    for (size_t k = 0; k < count; k++)
        weights[k] = weight_of((weights[k] + (k == 0 ? before : 0) + (k == count - 1 ? after : 0)) * share);
    return trimmed((lw_window){first, count, weights});
}

LW_INLINE lw_window window_of(const lw_axis *axis, size_t output, float *weights)
{
    const lw_axis_table *table = axis->table;
    if (table) {
        const size_t row = output - table->before;
        for (size_t k = 0; k < table->taps; k++)
            weights[k] = table->weights[(row * table->taps) + k];
        return trimmed((lw_window){(size_t)table->firsts[row], table->taps, weights});
    }
    const lw_sampling *sampling = axis->sampling;
    if (sampling->interpolation == LW_INTERPOLATE_NEAREST) {
        weights[0] = 1;
        return (lw_window){nearest_pixel(axis, output), 1, weights};
    }
    const double centre = centre_of(axis, output);
    if (sampling->interpolation == LW_INTERPOLATE_CUBIC || (sampling->antialias && axis->extent > axis->count))
        return filtered(axis, centre - 0.5, weights);
    const double position = within(centre - 0.5, (double)axis->length - 1);
    const int32_t first = (int32_t)position;
    weights[0] = weight_of(1 - (position - first));
    weights[1] = weight_of(position - first);
    return trimmed((lw_window){(size_t)first, 2, weights});
}

lw_window lw_window_of(const lw_axis *axis, size_t output, float *weights)
{
    return window_of(axis, output, weights);
}

lw_window lw_halved(lw_window window, float *weights)
{
    const size_t odd = window.first % 2;
    for (size_t k = 0; k < window.count; k++) {
        const size_t half = (k + odd) / 2;
        const bool is_second = k > 0 && (k + odd) % 2;
        weights[half] = window.weights[k] + (is_second ? weights[half] : 0);
    }
    return (lw_window){window.first / 2, (window.count + odd + 1) / 2, weights};
}

LW_INLINE void add_column(lw_column_table *table, size_t i, lw_window window)
{
    for (; table->taps < window.count; table->taps++)
        memset(table->weights + (table->taps * table->pitch), 0, table->pitch * sizeof(float));
    for (size_t k = 0; k < window.count; k++)
        table->weights[(k * table->pitch) + i] = window.weights[k];
    table->firsts[i] = (int32_t)window.first;
    table->end = lw_max(table->end, window.first + window.count);
}

/* Counts from `begin`, and pads the last block. */
static void finish_table(lw_column_table *table, size_t n, size_t begin)
{
    int32_t highest = 0;
    for (size_t i = 0; i < n; i++) {
        table->firsts[i] -= (int32_t)begin;
        highest = table->firsts[i] > highest ? table->firsts[i] : highest;
    }
    for (size_t i = n; i < table->pitch; i++)
        table->firsts[i] = highest;
    table->end -= begin;
    table->reach = (size_t)highest + table->taps;
}

lw_column_tables lw_build_columns(const lw_work *work, const lw_table_room *room, const lw_axis *axis, size_t first,
                                  size_t n, bool is_halved_too)
{
    const size_t resolutions = is_halved_too ? 2 : 1;
    lw_column_tables tables = {.begin = axis->length};
    for (size_t r = 0; r < resolutions; r++)
        tables.at[r] = (lw_column_table){.pitch = divide_up(n, LW_OUTPUT_BLOCK) * LW_OUTPUT_BLOCK,
                                         .firsts = (int32_t *)(work->scratch + room->firsts_at[r]),
                                         .weights = (float *)(work->scratch + room->weights_at[r])};
    assert(tables.at[0].pitch * lw_most_taps(axis) <= room->capacity);
    for (size_t i = 0; i < n; i++) {
        const lw_window window = window_of(axis, first + i, (float *)(work->scratch + room->taps_at));
        tables.begin = lw_min(tables.begin, window.first);
        add_column(&tables.at[0], i, window);
        if (is_halved_too)
            add_column(&tables.at[1], i, lw_halved(window, window.weights));
    }
    if (is_halved_too)
        tables.begin -= tables.begin % 2;
    for (size_t r = 0; r < resolutions; r++)
        finish_table(&tables.at[r], n, tables.begin >> r);
    return tables;
}
