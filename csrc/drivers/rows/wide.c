/* Reduces, one element at a time, the types of which float32 does not hold every value. */
#include "drivers/rows/rows.h"

enum { RUN = 512 }; /* elements that are read at once */

typedef union {
    double real;
    int64_t whole;
    uint64_t natural;
} wide_value;

/* Float64 holds every value of the other types. */
static enum lw_type read_as(const lw_rows *job)
{
    const bool is_long = job->source.type == LW_I64 || job->source.type == LW_U64;
    return is_long && !is_sum(job->operation) ? job->source.type : LW_F64;
}

/* The first NaN beats everything. */
static bool beats(wide_value x, wide_value best, enum lw_type type, bool is_greatest)
{
    if (type == LW_I64)
        return is_greatest ? x.whole > best.whole : x.whole < best.whole;
    if (type == LW_U64)
        return is_greatest ? x.natural > best.natural : x.natural < best.natural;
    return best.real == best.real && !(is_greatest ? x.real <= best.real : x.real >= best.real);
}

static double statistic_of(const lw_work *work, size_t row)
{
    const lw_rows *job = work->parameters;
    const enum lw_type type = read_as(job);
    wide_value buffer[RUN], best = {0};
    size_t best_position = 0;
    double total = 0;
    for (size_t at = 0; at < job->length; at += RUN) {
        const size_t n = lw_min(RUN, job->length - at);
        const wide_value *values = lw_view_read(work, &job->source, type, (row * job->length) + at, n, buffer);
        for (size_t i = 0; i < n; i++) {
            if (is_sum(job->operation)) {
                total += values[i].real;
            } else if (at + i == 0 || beats(values[i], best, type, seeks_greatest(job->operation))) {
                best = values[i];
                best_position = at + i;
            }
        }
    }
    if (gives_positions(job->operation))
        return (double)best_position;
    if (!is_sum(job->operation))
        lw_convert(work->kernels, &total, LW_F64, &best, type, 1);
    return total;
}

void lw_drive_wide_rows(const lw_work *work, size_t begin, size_t end)
{
    const lw_rows *job = work->parameters;
    double *totals = (double *)work->scratch;
    int64_t *spare = (int64_t *)(totals + job->block);
    for (size_t first = begin * job->block; first < lw_min(end * job->block, job->outer); first += job->block) {
        const size_t count = lw_min(job->block, job->outer - first);
        for (size_t i = 0; i < count; i++)
            totals[i] = statistic_of(work, first + i);
        if (!gives_positions(job->operation)) {
            store_totals(work, totals, first, count, (float *)spare);
            continue;
        }
        for (size_t i = 0; i < count; i++)
            spare[i] = (int64_t)totals[i];
        lw_view_write(work, &work->chain->result, LW_I64, first, count, spare);
    }
}
