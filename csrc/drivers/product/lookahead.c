/* Works out what the next pixels of a product will touch, and fetches it step by step. */
#include "drivers/product/product.h"

void lw_look_ahead(lw_lookahead *ahead)
{
    for (lw_stream *stream = ahead->streams, *end = stream + ahead->count; stream < end; stream++) {
        uintptr_t next = stream->next;
        for (size_t lines = stream->lines_in_a_step; lines && stream->rows;) {
            for (const uintptr_t row_end = stream->row_end; lines && next < row_end; lines--, next += LW_LINE_BYTES)
                __builtin_prefetch((const void *)next, 0, 2);
            if (next >= stream->row_end) {
                stream->rows--;
                stream->row_end += stream->pitch;
                next = (stream->row_end - stream->row_bytes) & -(uintptr_t)LW_LINE_BYTES;
            }
        }
        stream->next = next;
    }
}

/* Adds rows, to be fetched in about so many steps. */
static void expect_rows(lw_lookahead *ahead, size_t steps, uintptr_t first, ptrdiff_t pitch, size_t rows,
                        size_t row_bytes)
{
    assert(ahead->count < LW_MOST_STREAMS);
    if (pitch >= 0 && (size_t)pitch < row_bytes + LW_LINE_BYTES) { /* no line lies between two rows */
        row_bytes += (rows - 1) * pitch;
        rows = 1;
    }
    const size_t lines = rows * divide_up((first % LW_LINE_BYTES) + row_bytes, LW_LINE_BYTES);
    ahead->streams[ahead->count++] = (lw_stream){.next = first & -(uintptr_t)LW_LINE_BYTES,
                                                 .row_end = first + row_bytes,
                                                 .rows = rows,
                                                 .row_bytes = row_bytes,
                                                 .pitch = pitch,
                                                 .lines_in_a_step = divide_up(lines, steps)};
}

/* The source's pixel, counted through an image, that the last tap of a pixel of the result reads or is nearest to. */
static size_t last_pixel_read(const lw_product *product, size_t pixel)
{
    const lw_product_axis *height = &product->height, *width = &product->width;
    const ptrdiff_t y = tap_position(height, pixel / width->count, height->taps - 1);
    const ptrdiff_t x = tap_position(width, pixel % width->count, width->taps - 1);
    return y < 0 ? 0 : (y * width->length) + lw_min(x < 0 ? 0 : x, width->length - 1);
}

void lw_expect_source(const lw_work *work, const lw_product *product, lw_pixel_range range, lw_lookahead *ahead)
{
    const lw_fetches *fetches = &product->fetches;
    if (!range.count || !fetches->planes)
        return;
    const lw_product_axis *height = &product->height, *width = &product->width;
    const size_t pixels = height->count * width->count, first = range.first % pixels;
    const size_t begin = first ? last_pixel_read(product, first - 1) + 1 : 0;
    const size_t last = last_pixel_read(product, lw_min(first + range.count, pixels) - 1);
    const size_t end = lw_min(last + 1, height->length * width->length);
    if (begin >= end)
        return;
    const ptrdiff_t pitch = width->source_stride;
    const uintptr_t start = (uintptr_t)lw_view_locate(work, &product->source, range.first / pixels) + (begin * pitch);
    for (size_t plane = 0; plane < fetches->planes; plane++)
        expect_rows(ahead, range.steps, start + (plane * fetches->plane_stride), pitch, end - begin,
                    fetches->pixel_bytes);
}

static void expect_view(const lw_work *work, const lw_view *view, ptrdiff_t pitch, size_t columns, lw_pixel_range range,
                        lw_lookahead *ahead)
{
    const uintptr_t first = (uintptr_t)lw_view_locate(work, view, range.first * columns);
    expect_rows(ahead, range.steps, first, pitch, range.count, columns << lw_type_shift(view->type));
}

void lw_expect_result(const lw_work *work, const lw_product *product, lw_pixel_range range, lw_lookahead *ahead)
{
    const lw_fetches *fetches = &product->fetches;
    if (range.count && fetches->result_pitch)
        expect_view(work, &work->chain->result, fetches->result_pitch, product->columns, range, ahead);
    if (range.count && fetches->addend_pitch)
        expect_view(work, &work->epilogue->addend, fetches->addend_pitch, product->columns, range, ahead);
}
