/* table[indices]. The scratch holds a chunk's offsets, and then its entries if they cannot be written in place. */
#include "drivers/driver.h"

/* Returns whether all the indices are in range. Those that int32 does not hold saturate, and so are not. */
static bool find_offsets(const lw_work *work, size_t start, size_t n)
{
    const lw_lookup *job = work->parameters;
    const void *wide = job->indices.type == LW_I64 ? lw_view_run(work, &job->indices, start, n) : NULL;
    const void *indices = wide ? wide : lw_view_read(work, &job->indices, LW_I32, start, n, work->scratch);
    return work->kernels->camera.entry_offsets[wide != NULL]((int32_t *)work->scratch, indices, n, job);
}

void lw_drive_check_lookup(const lw_work *work, size_t begin, size_t end)
{
    const lw_lookup *job = work->parameters;
    for (size_t start = begin * job->chunk; start < end * job->chunk; start += job->chunk)
        if (!find_offsets(work, start, lw_min(job->count - start, job->chunk)))
            *work->rejected = true;
}

void lw_drive_lookup(const lw_work *work, size_t begin, size_t end)
{
    const lw_lookup *job = work->parameters;
    const int32_t *offsets = (const int32_t *)work->scratch;
    const char *table = lw_view_base(work, &job->table);
    const size_t elements = job->entry_bytes >> lw_type_shift(job->table.type);
    for (size_t start = begin * job->chunk; start < end * job->chunk; start += job->chunk) {
        const size_t n = lw_min(job->count - start, job->chunk);
        find_offsets(work, start, n);
        char *direct = lw_chain_direct(work, start * elements, n * elements);
        char *dst = direct ? direct : work->scratch + (LW_LOOKUP_CHUNK * sizeof *offsets);
        if (job->entry_bytes <= LW_SMALL_ENTRY)
            work->kernels->camera.small_entries(dst, table, offsets, n, job->entry_bytes);
        else
            work->kernels->resize.filter[LW_PICK_PIXELS](
                &(lw_filter){.dst = &dst,
                             .src = &table,
                             .rows = 1,
                             .n = n,
                             .windows = {.group = job->entry_bytes, .offsets = offsets}});
        if (!direct)
            lw_chain_run(work, dst, start * elements, n * elements);
    }
}
