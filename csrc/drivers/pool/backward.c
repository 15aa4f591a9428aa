/* The gradient of max pooling. A thread owns whole planes, or whole ranges of one, and adds in the gradient's order. */
#include "drivers/pool/windows.h"

static const int64_t *read_indices(const lw_work *work, const lw_view *view, size_t start, size_t n)
{
    if (view->type == LW_I64)
        return lw_view_read(work, view, LW_I64, start, n, work->scratch);
    double *converted = (double *)work->scratch;
    int64_t *indices = (int64_t *)work->scratch;
    lw_view_gather(work, view, LW_F64, start, n, converted);
    for (size_t i = 0; i < n; i++)
        indices[i] = converted[i] < 0x1p62 ? (int64_t)converted[i] : -1;
    return indices;
}

void lw_drive_check_indices(const lw_work *work, size_t begin, size_t end)
{
    const lw_index_check *job = work->parameters;
    for (size_t start = begin * LW_UNPOOL_CHUNK; start < end * LW_UNPOOL_CHUNK; start += LW_UNPOOL_CHUNK) {
        const size_t n = lw_min(job->count - start, LW_UNPOOL_CHUNK);
        if (work->kernels->pool.highest_index(read_indices(work, &job->indices, start, n), n) >= job->positions)
            *work->rejected = true;
    }
}

void lw_drive_unpool(const lw_work *work, size_t begin, size_t end)
{
    const lw_unpool *job = work->parameters;
    const size_t channels = job->channels;
    const size_t ranges = divide_up(job->positions, job->range);
    const size_t at_once = LW_UNPOOL_CHUNK / channels;
    const float zero = 0;
    float *converted = (float *)(work->scratch + (LW_UNPOOL_CHUNK * sizeof(int64_t)));
    for (size_t unit = begin; unit < end; unit++) {
        const size_t plane = unit / ranges;
        const size_t first = unit % ranges * job->range;
        const size_t length = lw_min(job->range, job->positions - first);
        const size_t start = ((plane * job->positions) + first) * channels;
        float *direct = work->chain->result.type == LW_F32 ? lw_chain_direct(work, start, length * channels) : NULL;
        float *sums = direct ? direct : converted + LW_UNPOOL_CHUNK;

        /* Indices mostly rise, so clearing just ahead of them leaves the sums in cache for the additions. */
        size_t cleared = 0;
        for (size_t done = 0; done < job->windows; done += at_once) {
            const size_t pixels = lw_min(at_once, job->windows - done);
            const size_t from = ((plane * job->windows) + done) * channels;
            const int64_t *indices = read_indices(work, &job->indices, from, pixels * channels);
            const uint64_t highest = work->kernels->pool.highest_index(indices, pixels * channels);
            if (highest < first)
                continue;
            const size_t reached = lw_max(lw_min(highest - first, length - 1) + 1, cleared);
            fill(work, sums + (cleared * channels), &zero, (reached - cleared) * channels, 2);
            cleared = reached;
            const float *grad = lw_view_read(work, &job->grad, LW_F32, from, pixels * channels, converted);
            work->kernels->pool.scatter(&(lw_scatter){sums, grad, indices, pixels, channels, first, cleared});
        }
        fill(work, sums + (cleared * channels), &zero, (length - cleared) * channels, 2);
        if (!direct)
            lw_chain_run(work, sums, start, length * channels);
    }
}
