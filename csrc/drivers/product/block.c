/* A depthwise convolution and its neighbours, a band of lines at a time, so that what one passes to the next never
 * leaves the cache. Each layer runs its own stage unchanged: its array is only placed so that the band's lines fall in
 * the thread's buffer. Lines that the next band also needs are moved to the buffer's start. */
#include "drivers/product/product.h"
#include "runtime/float_mode.h"
#include "runtime/threads.h"

enum { RESULT_SLOT, SOURCE_SLOT };

typedef struct {
    size_t first, end;
} lines;

typedef struct {
    lw_work work;
    char *arrays[LW_MOST_BLOCK_ARRAYS];
    const lw_product *product;
    enum lw_driver_id driver;
    char *buffer;
    size_t line_bytes;
    lines held; /* of its result, in the buffer */
} layer;

typedef struct {
    const lw_depthwise_block *block;
    const lw_call *calls;
} block_call;

static void begin_layer(layer *l, const lw_call *call, const lw_block_layer *place, char *scratch)
{
    const lw_program *program = call->program;
    const lw_stage *stage = &program->stages[program->stage_count - 1];
    assert(program->array_count < LW_MOST_BLOCK_ARRAYS);
    *l = (layer){.work = lw_work_of(program, stage, l->arrays, call->scalars),
                 .product = stage->parameters, /* with which each kind of stage begins */
                 .driver = stage->driver,
                 .buffer = scratch + place->buffer_offset,
                 .line_bytes = place->line_bytes};
    memcpy((void *)l->arrays, (const void *)call->arrays, (program->array_count + 1) * sizeof(char *));
    lw_begin_work(&l->work, scratch + place->scratch_offset);
}

static size_t within(ptrdiff_t position, size_t length)
{
    return position < 0 ? 0 : lw_min(position, length);
}

/* The lines of its source that some lines of a layer's result read. */
static lines lines_read(const lw_product *product, lines result)
{
    const lw_product_axis *height = &product->height;
    if (result.first == result.end)
        return (lines){0, 0};
    return (lines){within(tap_position(height, result.first, 0), height->length),
                   within(tap_position(height, result.end - 1, height->taps - 1) + 1, height->length)};
}

/* Makes the buffer begin with the first of the lines needed, and returns those that it lacks. */
static lines make_room(layer *l, lines needed)
{
    lines missing = needed;
    if (l->held.first <= needed.first && needed.first < l->held.end) {
        missing.first = lw_min(l->held.end, needed.end);
        for (size_t line = needed.first; line < missing.first && l->held.first < needed.first; line++) {
            const lw_block one_line = {.dst = l->buffer + ((line - needed.first) * l->line_bytes),
                                       .src = l->buffer + ((line - l->held.first) * l->line_bytes),
                                       .rows = 1,
                                       .columns = l->line_bytes,
                                       .dst_column = 1,
                                       .src_column = 1};
            l->work.kernels->copy_rows(&one_line);
        }
    }
    l->held = needed;
    return missing;
}

static lw_pixel_range pixels_of(const layer *l, size_t image, lines some, size_t steps)
{
    const size_t width = l->product->width.count;
    const size_t first = ((image * l->product->height.count) + some.first) * width;
    return (lw_pixel_range){first, (some.end - some.first) * width, steps};
}

/* Only the first layer's source and the last one's result are in memory. */
static void expect_band(const lw_depthwise_block *block, const layer *layers, size_t image, lines band,
                        lw_lookahead *ahead)
{
    const layer *last = &layers[block->layer_count - 1];
    lw_expect_result(&last->work, last->product, pixels_of(last, image, band, block->band_steps), ahead);
    for (const layer *l = last; l > layers; l--)
        band = lines_read(l->product, band);
    lw_expect_source(&layers->work, layers->product, pixels_of(layers, image, band, block->band_steps), ahead);
}

static void run_band(const lw_depthwise_block *block, layer *layers, size_t image, lines band, lw_lookahead *ahead)
{
    const size_t count = block->layer_count;
    lines needed[LW_MOST_BLOCK_LAYERS];
    needed[count - 1] = band;
    for (size_t i = count - 1; i > 0; i--)
        needed[i - 1] = lines_read(layers[i].product, needed[i]);

    for (size_t i = 0; i < count; i++) {
        layer *l = &layers[i];
        lines missing = needed[i];
        if (i + 1 < count) {
            missing = make_room(l, needed[i]);
            const size_t lines_before = (image * l->product->height.count) + needed[i].first;
            char *array = (char *)((uintptr_t)l->buffer - (lines_before * l->line_bytes));
            l->arrays[RESULT_SLOT] = layers[i + 1].arrays[SOURCE_SLOT] = array;
        }
        const lw_pixel_range pixels = pixels_of(l, image, missing, 0);
        if (l->driver == LW_DRIVER_GEMM)
            lw_gemm_lines(&l->work, pixels.first, pixels.first + pixels.count, ahead);
        else
            lw_tap_lines(&l->work, image, missing.first, missing.end, ahead);
    }
}

static void run_units(const void *context, size_t begin, size_t end, void *scratch)
{
    const lw_depthwise_block *block = ((const block_call *)context)->block;
    layer layers[LW_MOST_BLOCK_LAYERS];
    for (size_t i = 0; i < block->layer_count; i++)
        begin_layer(&layers[i], &((const block_call *)context)->calls[i], &block->layers[i], scratch);
    const size_t height = layers[block->layer_count - 1].product->height.count, down = block->units_in_an_image;

    for (size_t unit = begin, units; unit < end; unit += units) {
        units = lw_min(end - unit, down - (unit % down));
        const size_t image = unit / down, bottom = ((unit % down) + units) * height / down;
        for (size_t i = 0; i < block->layer_count; i++)
            layers[i].held = (lines){0, 0};
        for (size_t top = unit % down * height / down; top < bottom; top += block->band_lines) {
            const lines band = {top, lw_min(top + block->band_lines, bottom)};
            lw_lookahead ahead = {0};
            expect_band(block, layers, image, (lines){band.end, lw_min(band.end + block->band_lines, height)}, &ahead);
            run_band(block, layers, image, band, ahead.count ? &ahead : NULL);
        }
    }
}

int lw_run_block(const lw_depthwise_block *block, const lw_call *calls)
{
    for (const lw_call *call = calls; call < calls + block->layer_count; call++) {
        const int status = lw_run_stages(call->program, 0, call->program->stage_count - 1, call->arrays, call->scalars);
        if (status != LW_DONE)
            return status;
    }
    if (!lw_reserve_scratch(block->scratch_bytes))
        return LW_NO_MEMORY;
    const lw_float_mode callers_mode = lw_float_mode_enter();
    lw_parallel(run_units, &(block_call){block, calls}, block->units, block->scratch_bytes, block->threads);
    lw_float_mode_leave(callers_mode);
    return LW_DONE;
}
