/* The argmax over the channels of a resize, which is never stored. */
#include "drivers/camera/axes.h"

enum { DEPTH, HEIGHT, WIDTH };

/* The columns of a strip that are drawn, in one item. */
typedef struct {
    const lw_work *work;
    const lw_labels *job;
    size_t item, n;
    lw_column_tables columns;
} strip;

static void resample_row(const strip *s, size_t z, size_t y, float *dst)
{
    const lw_labels *job = s->job;
    const lw_column_table *table = &s->columns.at[0];
    float *staged = (float *)(s->work->scratch + job->staged_at);
    lw_columns columns = {.src = staged,
                          .n = s->n,
                          .taps = table->taps,
                          .step = 1,
                          .firsts = table->firsts,
                          .weights = table->weights,
                          .weight_pitch = table->pitch};
    lw_view row = job->source;
    const size_t read = table->reach + LW_READING_LANES;
    const bool is_in_place =
        row.type == LW_F32 && s->columns.begin + read <= row.dims[0].size && lw_view_run(s->work, &row, 0, read);
    const ptrdiff_t offset = row.offset + ((ptrdiff_t)s->item * job->item_stride) + ((ptrdiff_t)z * job->depth_stride) +
                             ((ptrdiff_t)y * job->row_stride);
    for (size_t c = 0; c < job->channels; c++) {
        row.offset = offset + job->channel_offsets[c];
        if (is_in_place)
            columns.src = (const float *)lw_view_base(s->work, &row) + s->columns.begin;
        else
            lw_view_gather(s->work, &row, LW_F32, s->columns.begin, table->end, staged);
        columns.lanes.dst[0] = dst + (c * job->strip);
        s->work->kernels->camera.columns(&columns);
    }
}

/* The rows under one window never share a slot of the ring. */
static const float *ring_row(const strip *s, size_t z, size_t y)
{
    const lw_labels *job = s->job;
    const size_t slot = (z % job->tables[DEPTH].taps * job->tables[HEIGHT].taps) + (y % job->tables[HEIGHT].taps);
    float *row = (float *)(s->work->scratch + job->ring_at) + (slot * job->channels * job->strip);
    uint64_t *tag = (uint64_t *)(s->work->scratch + job->tags_at) + slot;
    if (*tag != (z << 32 | y))
        resample_row(s, z, y, row);
    *tag = z << 32 | y;
    return row;
}

/* z and y count the rows of their tables. */
static void label_row(const strip *s, size_t z, size_t y, float *labels)
{
    const lw_labels *job = s->job;
    const lw_axis_table *depth = &job->tables[DEPTH];
    const lw_axis_table *height = &job->tables[HEIGHT];
    const float **rows = (const float **)(s->work->scratch + job->rows_at);
    float *weights = (float *)(s->work->scratch + job->weights_at);
    size_t taps = 0;
    for (size_t j = 0; j < depth->taps; j++) {
        for (size_t k = 0; k < height->taps; k++) {
            weights[taps] = depth->weights[(z * depth->taps) + j] * height->weights[(y * height->taps) + k];
            if (weights[taps] != 0)
                rows[taps++] = ring_row(s, (size_t)depth->firsts[z] + j, (size_t)height->firsts[y] + k);
        }
    }
    assert(taps > 0);
    s->work->kernels->camera.argmax(&(lw_blended_argmax){.dst = labels,
                                                         .rows = rows,
                                                         .weights = weights,
                                                         .labels = job->labels,
                                                         .taps = taps,
                                                         .channels = job->channels,
                                                         .pitch = job->strip,
                                                         .n = s->n});
}

static float label_of_margins(const lw_work *work)
{
    const lw_labels *job = work->parameters;
    float labels[LW_OUTPUT_BLOCK] = {0};
    if (job->fill.rank) {
        float *fills = (float *)(work->scratch + job->ring_at);
        lw_view_gather(work, &job->fill, LW_F32, 0, job->channels, fills);
        work->kernels->camera.argmax(&(lw_blended_argmax){.dst = labels,
                                                          .rows = (const float *[]){fills},
                                                          .weights = (float[]){1},
                                                          .labels = job->labels,
                                                          .taps = 1,
                                                          .channels = job->channels,
                                                          .pitch = 1,
                                                          .n = 1});
    }
    return labels[0];
}

static void store_labels(const lw_work *work, const float *labels, size_t start, size_t n)
{
    const lw_labels *job = work->parameters;
    if (work->chain->produced_type == LW_F32) {
        lw_chain_run(work, labels, start, n);
        return;
    }
    int64_t *direct = lw_chain_direct(work, start, n);
    int64_t *wide = direct ? direct : (int64_t *)(work->scratch + job->wide_at);
    for (size_t i = 0; i < n; i++)
        wide[i] = (int32_t)labels[i];
    if (!direct)
        lw_chain_run(work, wide, start, n);
}

/* Columns [x, x + n) of the units [begin, end), which are rows of one item. */
static void label_strip(const lw_work *work, size_t begin, size_t end, size_t x, size_t n, float margin)
{
    const lw_labels *job = work->parameters;
    const lw_axis_table *tables = job->tables;
    const lw_axis axis = lw_axis_of_table(&tables[WIDTH], job->source.dims[0].size);
    const size_t left = lw_min(lw_max(axis.begin, x), x + n) - x;
    const size_t right = lw_min(lw_max(axis.end, x), x + n) - x;
    strip s = {.work = work, .job = job, .item = begin / (job->sizes[DEPTH] * job->sizes[HEIGHT]), .n = right - left};
    if (s.n)
        s.columns = lw_build_columns(work, &job->room, &axis, x + left, s.n, false);
    memset(work->scratch + job->tags_at, 0xFF, tables[DEPTH].taps * tables[HEIGHT].taps * sizeof(uint64_t));

    float *labels = (float *)(work->scratch + job->labels_at);
    for (size_t unit = begin; unit < end; unit++) {
        const size_t y = (unit % job->sizes[HEIGHT]) - tables[HEIGHT].before; /* in a margin, it wraps round */
        const size_t z = (unit / job->sizes[HEIGHT] % job->sizes[DEPTH]) - tables[DEPTH].before;
        const bool is_drawn = s.n && y < tables[HEIGHT].drawn && z < tables[DEPTH].drawn;
        if (is_drawn)
            label_row(&s, z, y, labels + left);
        for (size_t i = 0; i < left; i++)
            labels[i] = margin;
        for (size_t i = is_drawn ? right : left; i < n; i++)
            labels[i] = margin;
        store_labels(work, labels, (unit * job->sizes[WIDTH]) + x, n);
    }
}

void lw_drive_labels(const lw_work *work, size_t begin, size_t end)
{
    const lw_labels *job = work->parameters;
    const size_t rows = job->sizes[DEPTH] * job->sizes[HEIGHT];
    const float margin = label_of_margins(work);
    for (size_t unit = begin, stop; unit < end; unit = stop) {
        stop = lw_min(unit - (unit % rows) + rows, end);
        for (size_t x = 0; x < job->sizes[WIDTH]; x += job->strip)
            label_strip(work, unit, stop, x, lw_min(job->strip, job->sizes[WIDTH] - x), margin);
    }
}
