/* Pooling of planes by a kernel that makes their borders itself. */
#include "drivers/pool/windows.h"

void lw_drive_pool_planes(const lw_work *work, size_t begin, size_t end)
{
    const lw_pool_planes *job = work->parameters;
    const lw_pool *pool = &job->pool;
    const size_t bands = divide_up(pool->height.count, job->band);
    const size_t groups = divide_up(job->run.size, job->group);
    const size_t line = pool->width.count * pool->channels;
    const lw_pool_kernels *kernels = &work->kernels->pool;
    lw_planes planes = {
        .src_plane = job->run.stride,
        .src_row = pool->height.source_stride,
        .height = pool->height.length,
        .width = pool->width.length,
        .columns = pool->width.count,
        .channels = pool->channels,
        .size = pool->width.kernel,
        .stride = pool->width.stride,
        .pad_top = pool->height.before,
        .pad_left = pool->width.before,
        .row_divisors = job->row_divisors,
        .column_divisors = job->column_divisors,
        .epilogue = lw_epilogue_begin(work),
    };
    for (size_t unit = begin; unit < end; unit++) {
        const size_t in_run = unit / bands % groups * job->group;
        const size_t plane = (unit / bands / groups * job->run.size) + in_run;
        planes.planes = lw_min(job->group, job->run.size - in_run);
        planes.top = unit % bands * job->band;
        planes.rows = lw_min(job->band, pool->height.count - planes.top);
        planes.src = lw_view_locate(work, &pool->source, plane * planes.height * planes.width * pool->channels);
        const size_t start = ((plane * pool->height.count) + planes.top) * line;
        const size_t n = planes.planes * planes.rows * line;
        char *direct = lw_chain_direct(work, start, n);
        planes.dst = direct ? direct : work->scratch;
        (pool->channels > 1 ? kernels->pixels : kernels->planes)[pool->type](&planes);
        if (!direct)
            lw_chain_run(work, work->scratch, start, n);
    }
}
