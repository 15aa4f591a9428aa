/* A row of a crop with any taps. The source rows under it are blended as they lie, whatever their cells hold, and a
 * horizontal pass picks each channel out of that. */
#include "drivers/camera/strip.h"

enum {
    MOST_PREFETCHED = 2048, /* bytes of a row */
    FEWEST_FIXED_TAPS = 3,  /* for which fixed point is quicker */
    MOST_FIXED_TAPS = 24    /* and its error still within a tenth of a level */
};

/* The source rows of one row of the result, as a blend takes them. */
typedef struct {
    int32_t starts[2];
    int32_t *indices;
    float *weights;
} row_taps;

static float *row_buffer(const lw_crop_strip *s, size_t index)
{
    return (float *)(s->work->scratch + s->job->rows_at[index]);
}

static row_taps without_zeros(lw_window window, int32_t *indices)
{
    int32_t count = 0;
    for (size_t k = 0; k < window.count; k++) {
        indices[count] = (int32_t)(window.first + k);
        window.weights[count] = window.weights[k];
        count += window.weights[count] != 0;
    }
    return (row_taps){{0, count}, indices, window.weights};
}

/* For a plane that no blend can read: each row is converted first, and added to the sum of those before it. */
static void blend_staged(const lw_crop_strip *s, const lw_open_plane *open, const row_taps *taps, size_t begin,
                         size_t cells)
{
    const lw_plane *plane = open->plane;
    const size_t n = cells * plane->used;
    const bool is_even = plane->used == 1 || open->cell_stride == (ptrdiff_t)plane->used * open->lane_stride;
    const lw_dim as_run = {n, plane->used == 1 ? open->cell_stride : open->lane_stride};
    const lw_dim as_cells[] = {{cells, open->cell_stride}, {plane->used, open->lane_stride}};
    lw_view row = plane->array;
    row.rank = is_even ? 1 : 2;
    row.dims = is_even ? &as_run : as_cells;
    const ptrdiff_t top = (open->origin - s->work->arrays[row.slot]) + ((ptrdiff_t)begin * open->cell_stride);

    /* The sums take turns in buffers 0 and 2, so that the last is in 0. The staged row lies between them. */
    const ptrdiff_t pitch = (ptrdiff_t)(s->job->rows_at[1] - s->job->rows_at[0]);
    for (int32_t k = 0; k < taps->starts[1]; k++) {
        const int32_t into = (taps->starts[1] - k) % 2 ? 0 : 2;
        row.offset = top + (taps->indices[k] * open->row_stride);
        lw_view_gather(s->work, &row, LW_F32, 0, n, row_buffer(s, 1));
        const lw_taps sum = {(int32_t[]){0, k ? 2 : 1}, (int32_t[]){1, 2 - into}, (float[]){taps->weights[k], 1}};
        s->work->kernels->resize.blend[LW_BLEND_F32_F32](&(lw_blend){.dst = (char *)row_buffer(s, (size_t)into),
                                                                     .src = (char *)row_buffer(s, 0),
                                                                     .src_pitch = pitch,
                                                                     .outputs = 1,
                                                                     .n = n,
                                                                     .taps = sum});
    }
}

/* Rounds their running sum, so that the errors cancel. Returns false if there are too few or too many. */
static bool round_weights(const row_taps *taps, int16_t *fixed)
{
    const int32_t count = taps->starts[1];
    if (count < FEWEST_FIXED_TAPS || count > MOST_FIXED_TAPS)
        return false;
    const float one = 1 << LW_WEIGHT_BITS;
    float sum = 1; /* so that it stays positive, and truncation rounds down */
    int32_t before = 1 << LW_WEIGHT_BITS;
    for (int32_t k = 0; k < count; k++) {
        sum += taps->weights[k];
        const int32_t rounded = (int32_t)((sum * one) + 0.5F);
        fixed[k] = (int16_t)(rounded - before);
        before = rounded;
    }
    return true;
}

/* Those that the next row of the result adds. A box's rows are too short for the CPU's own prefetcher. */
static void prefetch_next_rows(const lw_crop_strip *s, const lw_open_plane *open, size_t last, size_t begin,
                               size_t cells)
{
    const size_t apart = lw_max(s->rows_apart >> open->plane->y_shift, 1);
    const size_t count = lw_min(apart, s->row_taps);
    const size_t bytes = cells * (size_t)open->cell_stride;
    for (size_t y = last + apart + 1 - count; bytes <= MOST_PREFETCHED && y <= last + apart && y < open->rows; y++) {
        const char *row = open->origin + ((ptrdiff_t)y * open->row_stride) + ((ptrdiff_t)begin * open->cell_stride);
        for (size_t offset = 0; offset < bytes; offset += 64)
            __builtin_prefetch(row + offset, 0, 2);
    }
}

/* Leaves the strip's cells of the plane in buffer 0, and zeros as far on as any window reads. */
static void blend_plane(const lw_crop_strip *s, const lw_open_plane *open, const row_taps *taps)
{
    const lw_plane *plane = open->plane;
    const lw_column_table *table = &s->columns.at[plane->x_shift];
    const size_t begin = s->columns.begin >> plane->x_shift;
    const size_t n = ((table->end - 1) * plane->cell) + plane->used;
    float *row = row_buffer(s, 0);
    if (plane->is_in_place) {
        int16_t fixed[MOST_FIXED_TAPS];
        const bool is_fixed = s->job->may_round_weights && round_weights(taps, fixed);
        prefetch_next_rows(s, open, (size_t)taps->indices[taps->starts[1] - 1], begin, table->end);
        s->work->kernels->resize.blend[is_fixed ? LW_BLEND_FIXED_U8_F32 : s->job->blend](&(lw_blend){
            .dst = (char *)row,
            .src = open->origin + ((ptrdiff_t)begin * open->cell_stride),
            .src_pitch = open->row_stride,
            .outputs = 1,
            .n = n,
            .taps = {taps->starts, taps->indices, is_fixed ? (const void *)fixed : taps->weights},
        });
    } else {
        blend_staged(s, open, taps, begin, table->end);
    }
    /* Luma that shares its cells with chroma may reach one cell further. */
    memset(row + n, 0, ((((table->reach + 1) * plane->cell) - n) + LW_READING_LANES) * sizeof(float));
}

static bool holds_only_numbers(enum lw_type type)
{
    return type != LW_F32 && type != LW_F16 && type != LW_BF16 && type != LW_F64;
}

static void filter_plane(const lw_crop_strip *s, const lw_plane *plane, ptrdiff_t at)
{
    for (const lw_reading *reading = plane->readings; reading < plane->readings + plane->reading_count; reading++) {
        const lw_column_table *table = &s->columns.at[reading->x_shift];
        s->work->kernels->camera.columns(
            &(lw_columns){.lanes = lw_lanes_at(s->painter, &s->painter->read, reading->channels, at),
                          .src = row_buffer(s, 0) + reading->first,
                          .n = s->n,
                          .taps = table->taps,
                          .step = reading->step,
                          .firsts = table->firsts,
                          .weights = table->weights,
                          .weight_pitch = table->pitch,
                          .is_finite = holds_only_numbers(plane->array.type)});
    }
}

void lw_draw_in_two_passes(lw_crop_strip *strip, const lw_window *rows, ptrdiff_t at)
{
    const lw_crops *job = strip->job;
    int32_t *indices = (int32_t *)(strip->work->scratch + job->row_indices_at);
    row_taps taps[2];
    for (size_t r = 0; r < (job->image.is_yuv ? 2 : 1); r++)
        taps[r] = without_zeros(rows[r], indices + (r * job->longest));
    for (size_t p = 0; p < job->image.plane_count; p++) {
        const lw_open_plane open = lw_open(strip->work, &job->image, p, strip->item);
        blend_plane(strip, &open, &taps[open.plane->y_shift]);
        filter_plane(strip, open.plane, at);
    }
}
