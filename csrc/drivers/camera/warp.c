/* Samples an image through matrices. Points beyond an edge take its value, and are then mixed with the fill. */
#include "drivers/camera/canvas.h"
#include "drivers/camera/image.h"

#include <math.h>

enum { ROWS_AHEAD = 3 }; /* of the result, whose pixels are prefetched */

typedef void (*sampler)(const lw_samples *samples);

/* One row of a patch. */
typedef struct {
    const lw_work *work;
    const lw_warp *job;
    const lw_painter *painter;
    size_t item, n;
    ptrdiff_t at; /* as for lw_plane_at */
    size_t height, width;
    ptrdiff_t ahead_x, ahead_y; /* pixels from this row's points to those of a later row */
} row;

/* Nearest has fractions of 0, or of 1 at the last pixel. */
static void fetch_nearest(const row *r, const lw_view *array, const lw_grid *grid, const lw_points *points, float *dst)
{
    int32_t xs[LW_WARP_STRIP];
    int32_t ys[LW_WARP_STRIP];
    for (size_t i = 0; i < r->n; i++) {
        xs[i] = points->xs[i] + (points->x_fractions[i] != 0);
        ys[i] = points->ys[i] + (points->y_fractions[i] != 0);
    }
    lw_fetch(r->work, array, grid, xs, ys, r->n, lw_drawn_type(r->work), dst);
}

/* `next` goes to the pixel on the right and to the one below, or nowhere if the axis has only one. */
static void fetch_linear(const row *r, const lw_view *array, const lw_grid *grid, const ptrdiff_t *next,
                         const lw_points *points, float *dst)
{
    float corners[4][LW_WARP_STRIP];
    for (size_t corner = 0; corner < 4; corner++) {
        lw_grid moved = *grid;
        moved.origin += (corner % 2 ? next[0] : 0) + (corner / 2 ? next[1] : 0);
        lw_fetch(r->work, array, &moved, points->xs, points->ys, r->n, LW_F32, corners[corner]);
    }
    const lw_camera_kernels *kernels = &r->work->kernels->camera;
    kernels->mix(corners[0], corners[0], corners[1], points->x_fractions, r->n);
    kernels->mix(corners[2], corners[2], corners[3], points->x_fractions, r->n);
    kernels->mix(dst, corners[0], corners[2], points->y_fractions, r->n);
}

static void scale_lane(const row *r, const lw_lanes *lanes, size_t lane)
{
    const lw_instruction program[] = {{.code = LW_LOAD_F32, .data = lanes->dst[lane]},
                                      {.code = LW_MUL_SCALAR, .value = lanes->scales[lane]},
                                      {.code = LW_ADD_SCALAR, .value = lanes->biases[lane]},
                                      {.code = LW_STORE_F32, .data = lanes->dst[lane]},
                                      {.code = LW_END}};
    if (lanes->scales[lane] != 1 || lanes->biases[lane] != 0)
        r->work->kernels->passes[LW_PASS_REGISTERS](program, r->n);
}

/* The kernel that takes the pixels straight from the image, if any does. */
static sampler direct_kernel(const row *r, const lw_open_plane *open, const lw_reading *reading,
                             const lw_samples *samples)
{
    const lw_plane *plane = open->plane;
    if (!plane->is_in_place || r->width >> reading->x_shift < 2 || open->rows < 2)
        return NULL;
    if (plane->array.type == LW_U8 && reading->step <= LW_READING_LANES && samples->row_bytes >= 8)
        return r->work->kernels->camera.sample_bytes;
    if (plane->array.type == LW_F32 && (reading->step == 1 || reading->step + samples->used >= 4))
        return r->work->kernels->camera.sample_floats;
    return NULL;
}

static void sample(const row *r, const lw_open_plane *open, const lw_reading *reading, const lw_points *points)
{
    const lw_plane *plane = open->plane;
    lw_samples samples = {.lanes = lw_lanes_at(r->painter, &r->painter->read, reading->channels, r->at),
                          .grid = lw_grid_of(open, reading, 0),
                          .used = lw_lanes_used(reading),
                          .row_bytes = lw_row_elements(open, reading),
                          .n = r->n,
                          .points = points};
    samples.ahead = (r->ahead_x / (1 << reading->x_shift) * samples.grid.step) +
                    (r->ahead_y / (1 << plane->y_shift) * samples.grid.pitch);
    const sampler kernel = direct_kernel(r, open, reading, &samples);
    if (kernel) {
        kernel(&samples);
        return;
    }
    const ptrdiff_t next[] = {r->width >> reading->x_shift > 1 ? samples.grid.step : 0, open->row_stride};
    for (size_t lane = 0; lane < samples.used; lane++) {
        float *dst = samples.lanes.dst[lane];
        const lw_grid grid = lw_grid_of(open, reading, lane);
        if (dst && r->job->is_nearest)
            fetch_nearest(r, &plane->array, &grid, points, dst);
        else if (dst)
            fetch_linear(r, &plane->array, &grid, next, points, dst);
        if (dst)
            scale_lane(r, &samples.lanes, lane);
    }
}

/* Luma comes first in every frame, so the points are halved in place when chroma is reached. */
static void sample_planes(const row *r, lw_points *points)
{
    const lw_image *image = &r->job->image;
    const lw_camera_kernels *kernels = &r->work->kernels->camera;
    bool is_halved = false;
    for (size_t p = 0; p < image->plane_count; p++) {
        const lw_open_plane open = lw_open(r->work, image, p, r->item);
        for (size_t i = 0; i < open.plane->reading_count; i++) {
            const lw_reading *reading = &open.plane->readings[i];
            if (reading->x_shift && !is_halved) {
                kernels->halve(points->xs, points->x_fractions, r->width / 2, r->n);
                if (open.plane->y_shift)
                    kernels->halve(points->ys, points->y_fractions, r->height / 2, r->n);
                is_halved = true;
            }
            sample(r, &open, reading, points);
        }
    }
    if (image->is_yuv)
        lw_paint_colors(r->painter, r->at, r->n);
}

/* A mix by 0 or 1 only selects, so it keeps the bits of integers. */
static void mix_with_fill(const row *r, const float *covers)
{
    float fills[LW_WARP_STRIP];
    for (size_t c = 0; c < r->job->canvas.channels; c++) {
        r->work->kernels->fill_rows[2](&(lw_block){.dst = (char *)fills,
                                                   .src = (const char *)(r->painter->fills + c),
                                                   .rows = 1,
                                                   .columns = r->n,
                                                   .dst_column = sizeof(float)});
        float *drawn = lw_plane_at(r->painter, c, r->at);
        r->work->kernels->camera.mix(drawn, fills, drawn, covers, r->n);
    }
}

/* How far a point moves along one axis in ROWS_AHEAD rows, if it is no farther than the image is long. */
static ptrdiff_t ahead_of(const double *matrix, size_t axis, size_t length)
{
    const double pixels = ROWS_AHEAD * matrix[(3 * axis) + 1] / matrix[8];
    return fabs(pixels) < (double)length ? (ptrdiff_t)pixels : 0;
}

static void draw_patch(lw_painter *painter, const double *matrix, lw_line line, lw_patch patch)
{
    const lw_work *work = painter->work;
    const lw_warp *job = work->parameters;
    row r = {.work = work,
             .job = job,
             .painter = painter,
             .item = patch.item,
             .n = patch.n,
             .height = line.height,
             .width = line.width};
    r.ahead_x = ahead_of(matrix, 0, line.width);
    r.ahead_y = ahead_of(matrix, 1, line.height);
    lw_begin_patch(painter, patch);
    line.first = patch.x;
    line.n = patch.n;
    for (size_t y = patch.y; y < patch.y + patch.rows; y++, r.at += painter->row) {
        for (size_t axis = 0; axis < 3; axis++) {
            line.slopes[axis] = matrix[3 * axis];
            line.starts[axis] = (matrix[(3 * axis) + 1] * (double)y) + matrix[(3 * axis) + 2];
        }
        lw_points points;
        const bool is_covered = work->kernels->camera.locate(&points, &line);
        sample_planes(&r, &points);
        if (!is_covered && !job->repeats_edge)
            mix_with_fill(&r, points.covers);
    }
    lw_end_patch(painter, patch);
}

void lw_drive_warp(const lw_work *work, size_t begin, size_t end)
{
    const lw_warp *job = work->parameters;
    const lw_canvas *canvas = &job->canvas;
    size_t lengths[2];
    lw_measure(work, &job->image, lengths);
    const lw_line line = {.height = lengths[0],
                          .width = lengths[1],
                          .is_projective = lw_are_projective(work, &job->matrices),
                          .is_nearest = job->is_nearest};
    lw_painter painter = lw_painter_for(work, canvas, &job->image);
    double matrix[9];
    for (size_t unit = begin; unit < end;) {
        lw_patch patch = {.item = unit / canvas->height, .y = unit % canvas->height};
        patch.rows = lw_min(lw_min(canvas->height - patch.y, end - unit), canvas->band);
        if (unit == begin || patch.y == 0)
            lw_read_matrix(work, &job->matrices, patch.item, !job->is_inverse, matrix);
        for (; patch.x < canvas->width; patch.x += patch.n) {
            patch.n = lw_min(canvas->strip, canvas->width - patch.x);
            draw_patch(&painter, matrix, line, patch);
        }
        unit += patch.rows;
    }
}
