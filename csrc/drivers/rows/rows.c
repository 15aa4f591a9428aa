/* Works through blocks of rows in float32. A block of one chunk is read once and stays in the cache for all its passes;
 * the statistics of a longer one are joined in float64. */
#include "drivers/rows/rows.h"

#include <math.h>

/* One unit. Each array has an entry for each of its `count` rows. */
typedef struct {
    const lw_work *work;
    const lw_rows *job;
    size_t first_row, count;
    size_t start; /* the source's element at position 0 of its first row */
    float *centres, *factors, *partial, *spare;
    double *totals;
    float *read_buffer, *write_buffer;
    lw_row_block block; /* the chunk that was read last */
    size_t position;    /* of that chunk, or SIZE_MAX */
} row_unit;

static bool runs_along(const lw_rows *job)
{
    return job->columns == 1;
}

static bool is_one_chunk(const lw_rows *job)
{
    return job->chunk >= job->length;
}

/* The elements from one line of a block to the next. */
static size_t line_step(const lw_rows *job)
{
    return runs_along(job) ? job->length : job->columns;
}

static bool lines_are_adjacent(const row_unit *unit)
{
    return unit->block.lines == 1 || unit->block.n == line_step(unit->job);
}

static size_t chunk_start(const row_unit *unit)
{
    return unit->start + (unit->position * unit->job->columns);
}

static void read_chunk(row_unit *unit, size_t position)
{
    if (unit->position == position)
        return;
    const lw_rows *job = unit->job;
    const size_t positions = lw_min(job->chunk, job->length - position);
    lw_row_block *block = &unit->block;
    unit->position = position;
    block->lines = runs_along(job) ? unit->count : positions;
    block->n = runs_along(job) ? positions : unit->count;
    block->src_pitch = (ptrdiff_t)(block->n * sizeof(float));

    const size_t start = chunk_start(unit);
    if (lines_are_adjacent(unit)) {
        block->src = lw_view_read(unit->work, &job->source, LW_F32, start, block->lines * block->n, unit->read_buffer);
    } else if (job->source_pitch) {
        block->src = lw_view_locate(unit->work, &job->source, start);
        block->src_pitch = job->source_pitch;
    } else {
        block->src = (const char *)unit->read_buffer;
        for (size_t line = 0; line < block->lines; line++)
            lw_view_gather(unit->work, &job->source, LW_F32, start + (line * job->columns), block->n,
                           unit->read_buffer + (line * block->n));
    }
}

static void run_kernel(const row_unit *unit, enum lw_row_kernel kernel, const lw_row_block *block)
{
    const lw_row_kernels *kernels = &unit->work->kernels->rows;
    (runs_along(unit->job) ? kernels->along : kernels->across)[kernel](block);
}

/* The chunk that was read last, with the write buffer as its dst. */
static lw_row_block into_buffer(const row_unit *unit, float *statistics)
{
    lw_row_block block = unit->block;
    block.dst = (char *)unit->write_buffer;
    block.dst_pitch = (ptrdiff_t)(block.n * sizeof(float));
    block.centres = unit->centres;
    block.factors = unit->factors;
    block.statistics = statistics;
    return block;
}

static void join_chunk(const row_unit *unit, enum lw_row_kernel kernel)
{
    double *totals = unit->totals;
    for (size_t i = 0; i < unit->count; i++) {
        const double part = unit->partial[i] + (kernel == LW_ROW_FIND ? (double)unit->position : 0);
        if (unit->position == 0)
            totals[i] = part;
        else if (kernel == LW_ROW_MAX)
            totals[i] = part > totals[i] || isnan(part) ? part : totals[i];
        else if (kernel == LW_ROW_MIN || kernel == LW_ROW_FIND)
            totals[i] = part < totals[i] || isnan(part) ? part : totals[i];
        else
            totals[i] += part;
    }
}

static void sum_groups(float *sums, size_t count, size_t group)
{
    for (float *first = sums; first < sums + count; first += group) {
        double total = 0;
        for (size_t i = 0; i < group; i++)
            total += first[i];
        for (size_t i = 0; i < group; i++)
            first[i] = (float)total;
    }
}

/* A statistic of each whole row. With several chunks, `totals` has it too, unrounded. */
static void fold(row_unit *unit, enum lw_row_kernel kernel, float *statistics)
{
    const lw_rows *job = unit->job;
    for (size_t position = 0; position < job->length; position += job->chunk) {
        read_chunk(unit, position);
        const lw_row_block block = into_buffer(unit, is_one_chunk(job) ? statistics : unit->partial);
        run_kernel(unit, kernel, &block);
        if (!is_one_chunk(job))
            join_chunk(unit, kernel);
    }
    for (size_t i = 0; !is_one_chunk(job) && i < unit->count; i++)
        statistics[i] = (float)unit->totals[i];
    if (job->group > 1)
        sum_groups(statistics, unit->count, job->group);
}

/* Runs instructions of the registers' pass over statistics. */
#define COMPUTE(unit, dst, src, ...)                                                                                   \
    (unit)->work->kernels->passes[LW_PASS_REGISTERS](                                                                  \
        (lw_instruction[]){{LW_LOAD_F32, 0, src}, __VA_ARGS__, {LW_STORE_F32, 0, dst}, {LW_END, 0, NULL}},             \
        (unit)->count)

/* Takes a block through its last kernel and the post-ops into the result. */
static void store_chunk(const row_unit *unit, enum lw_row_kernel kernel, lw_row_block block)
{
    const lw_work *work = unit->work;
    const size_t start = chunk_start(unit);
    char *direct = NULL;
    if (lines_are_adjacent(unit)) {
        direct = lw_chain_direct(work, start, block.lines * block.n);
    } else if (unit->job->result_pitch && work->chain->is_bare) {
        direct = lw_view_locate(work, &work->chain->result, start);
        block.dst_pitch = unit->job->result_pitch;
    }
    if (direct)
        block.dst = direct;
    run_kernel(unit, kernel, &block);
    if (!direct)
        lw_chain_run_rows(work,
                          (lw_produced){block.dst, block.dst_pitch, start, line_step(unit->job), block.lines, block.n});
}

static void store_rows(row_unit *unit, enum lw_row_kernel kernel)
{
    for (size_t position = 0; position < unit->job->length; position += unit->job->chunk) {
        read_chunk(unit, position);
        store_chunk(unit, kernel, into_buffer(unit, NULL));
    }
}

static void softmax(row_unit *unit)
{
    fold(unit, LW_ROW_MAX, unit->centres);
    fold(unit, LW_ROW_EXP, unit->factors);
    COMPUTE(unit, unit->factors, unit->factors, {LW_RDIV_SCALAR, 1, NULL});
    for (size_t position = 0; position < unit->job->length; position += unit->job->chunk) {
        read_chunk(unit, position);
        lw_row_block block = into_buffer(unit, unit->partial);
        if (!is_one_chunk(unit->job)) /* else the buffer still holds the powers */
            run_kernel(unit, LW_ROW_EXP, &block);
        block.src = block.dst;
        block.src_pitch = block.dst_pitch;
        block.centres = memset(unit->partial, 0, unit->count * sizeof(float));
        store_chunk(unit, LW_ROW_SCALE, block);
    }
}

/* The sum is 1 + rest. Its logarithm is corrected by what rounding that sum lost, which may be all of the rest. */
static void log_softmax(row_unit *unit)
{
    float *rest = unit->spare, *sums = unit->partial;
    fold(unit, LW_ROW_MAX, unit->centres);
    fold(unit, LW_ROW_TAIL, rest);
    fold(unit, LW_ROW_TIES, unit->factors);
    COMPUTE(unit, rest, unit->factors, {LW_SUB_SCALAR, 1, NULL}, {LW_ADD_SCALED_F32, 1, rest});
    COMPUTE(unit, sums, rest, {LW_ADD_SCALAR, 1, NULL});
    unit->work->kernels->passes[LW_PASS_LOG]((lw_instruction[]){{.data = sums}, {.data = unit->factors}}, unit->count);
    COMPUTE(unit, unit->factors, sums, {LW_SUB_SCALAR, 1, NULL}, {LW_RSUB, 0, rest}, {LW_DIV, 0, sums},
            {LW_ADD_SCALED_F32, 1, unit->factors});
    store_rows(unit, LW_ROW_SHIFT);
}

/* The mean is taken about a row's first element, so that it is right to its last bit however large it is. */
static void centre_on_means(row_unit *unit, float elements)
{
    const lw_rows *job = unit->job;
    read_chunk(unit, 0);
    if (!runs_along(job) && job->group == 1) {
        memcpy(unit->centres, unit->block.src, unit->count * sizeof(float));
    } else {
        const ptrdiff_t stride = runs_along(job) ? unit->block.src_pitch : (ptrdiff_t)sizeof(float);
        for (size_t first = 0; first < unit->count; first += job->group)
            for (size_t i = first; i < first + job->group; i++)
                unit->centres[i] = *(const float *)(unit->block.src + ((ptrdiff_t)first * stride));
    }
    fold(unit, LW_ROW_SUM, unit->factors);
    COMPUTE(unit, unit->centres, unit->factors, {LW_DIV_SCALAR, elements, NULL}, {LW_ADD_SCALED_F32, 1, unit->centres});
}

static void normalize(row_unit *unit)
{
    const lw_rows *job = unit->job;
    const float elements = (float)(job->length * job->group);
    if (job->operation == LW_ROWS_STANDARDIZE)
        centre_on_means(unit, elements);
    fold(unit, LW_ROW_SQUARES, unit->factors);
    COMPUTE(unit, unit->factors, unit->factors, {LW_MUL_SCALAR, 1 / elements, NULL},
            {LW_ADD_SCALAR, job->epsilon, NULL}, {LW_SQRT, 0, NULL}, {LW_RDIV_SCALAR, 1, NULL});
    store_rows(unit, LW_ROW_SCALE);
}

static void find_statistics(row_unit *unit)
{
    const enum lw_row_operation operation = unit->job->operation;
    if (is_sum(operation)) {
        fold(unit, LW_ROW_SUM, unit->factors);
        return;
    }
    fold(unit, seeks_greatest(operation) ? LW_ROW_MAX : LW_ROW_MIN,
         gives_positions(operation) ? unit->centres : unit->factors);
    if (gives_positions(operation))
        fold(unit, LW_ROW_FIND, unit->factors);
}

static void reduce(row_unit *unit)
{
    const lw_rows *job = unit->job;
    const lw_view *result = &unit->work->chain->result;
    find_statistics(unit);
    if (result->type == LW_I64) {
        int64_t *positions = (int64_t *)unit->centres; /* and `partial`, which follows it */
        for (size_t i = 0; i < unit->count; i++)
            positions[i] = is_one_chunk(job) ? (int32_t)unit->factors[i] : (int64_t)unit->totals[i];
        lw_view_write(unit->work, result, LW_I64, unit->first_row, unit->count, positions);
    } else if (!is_one_chunk(job)) {
        store_totals(unit->work, unit->totals, unit->first_row, unit->count, unit->factors);
    } else {
        if (job->operation == LW_ROWS_MEAN)
            COMPUTE(unit, unit->factors, unit->factors, {LW_DIV_SCALAR, (float)job->length, NULL});
        lw_chain_run(unit->work, unit->factors, unit->first_row, unit->count);
    }
}

static row_unit unit_at(const lw_work *work, size_t index)
{
    const lw_rows *job = work->parameters;
    row_unit unit = {.work = work, .job = job, .position = SIZE_MAX};
    const size_t rows = runs_along(job) ? job->outer : job->columns, blocks = divide_up(rows, job->block);
    const size_t outer = index / blocks, first = index % blocks * job->block;
    unit.first_row = (outer * rows) + first;
    unit.count = lw_min(job->block, rows - first);
    unit.start = runs_along(job) ? first * job->length : (outer * job->length * rows) + first;

    const size_t room = divide_up(job->block, 16) * 16; /* whole cache lines */
    double *arrays = (double *)work->scratch;
    unit.totals = arrays;
    unit.factors = (float *)(arrays + room);
    unit.spare = unit.factors + room;
    unit.centres = unit.spare + room;
    unit.partial = unit.centres + room;
    unit.write_buffer = (float *)(arrays + (LW_ROW_STATISTICS * room));
    unit.read_buffer = unit.write_buffer + (job->block * job->chunk);
    memset(unit.centres, 0, unit.count * sizeof(float));
    return unit;
}

void lw_drive_rows(const lw_work *work, size_t begin, size_t end)
{
    for (size_t index = begin; index < end; index++) {
        row_unit unit = unit_at(work, index);
        switch (unit.job->operation) {
        case LW_ROWS_SOFTMAX: softmax(&unit); break;
        case LW_ROWS_LOG_SOFTMAX: log_softmax(&unit); break;
        case LW_ROWS_STANDARDIZE:
        case LW_ROWS_RMS_NORM: normalize(&unit); break;
        default: reduce(&unit);
        }
    }
}
