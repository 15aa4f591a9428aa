/* Pooling by square windows, with a kernel that makes the borders itself. */
#include "drivers/pool/windows.h"

static void run_kernel(const lw_pool_kernels *kernels, const lw_pool_planes *job, const lw_planes *planes)
{
    const lw_pool *pool = &job->pool;
    if (job->is_centred)
        kernels->centred[pool->type](planes);
    else if (pool->channels == 1)
        kernels->planes[pool->type](planes);
    else if (pool->operation == LW_POOL_AVERAGE)
        kernels->pixel_average[pool->type](planes);
    else
        kernels->pixel_max[pool->type](planes);
}

void lw_drive_pool_planes(const lw_work *work, size_t begin, size_t end)
{
    const lw_pool_planes *job = work->parameters;
    const lw_pool *pool = &job->pool;
    const size_t bands = divide_up(pool->height.count, job->band);
    const size_t groups = divide_up(job->run.size, job->group);
    lw_planes planes = {
        .src_plane = job->run.stride,
        .src_row = pool->height.source_stride,
        .src_pixel = pool->width.source_stride,
        .channels = pool->channels,
        .height = pool->height.length,
        .width = pool->width.length,
        .columns = pool->width.count,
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
        planes.src = lw_view_locate(work, &pool->source, plane * planes.height * planes.width * planes.channels);
        const size_t start = ((plane * pool->height.count) + planes.top) * planes.columns * planes.channels;
        const size_t n = planes.planes * planes.rows * planes.columns * planes.channels;
        char *direct = lw_chain_direct(work, start, n);
        planes.dst = direct ? direct : work->scratch;
        run_kernel(&work->kernels->pool, job, &planes);
        if (!direct)
            lw_chain_run(work, work->scratch, start, n);
    }
}
