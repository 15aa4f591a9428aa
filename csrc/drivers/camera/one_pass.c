/* A row of a crop with up to two taps each way, straight from the source. */
#include "drivers/camera/strip.h"

enum { HALF_BLOCK = LW_OUTPUT_BLOCK / 2, NO_BYTE = 128, LEAST_ROWS_AHEAD = 2 };

/* The bytes of a row that a reading has. */
typedef struct {
    size_t step, used, length;
} row_bytes;

/* Of output i: the pixel of its second tap, which is that of its first if it has no weight. */
LW_INLINE size_t second_of(const lw_column_table *table, size_t i)
{
    return (size_t)table->firsts[i] + (table->taps > 1 && table->weights[table->pitch + i] != 0);
}

/* The fewest for which the taps of each part's outputs fit one window. */
static size_t count_parts(const lw_column_table *table, row_bytes row)
{
    size_t parts = 1;
    for (size_t i = 0; i < table->pitch && parts < HALF_BLOCK;) {
        const size_t leader = i & -(HALF_BLOCK / parts);
        if (((second_of(table, i) - (size_t)table->firsts[leader]) * row.step) + row.used > LW_PAIR_WINDOW)
            parts *= 2;
        else
            i++;
    }
    return parts;
}

/* `first` is the pixel that the table counts from. */
static lw_pairs build_tables(const lw_column_table *table, size_t first, row_bytes row, char *room)
{
    const size_t parts = count_parts(table, row);
    const size_t outputs = HALF_BLOCK / parts; /* of one window */
    uint32_t *picks = (uint32_t *)room;
    int32_t *begins = (int32_t *)(picks + (table->pitch * HALF_BLOCK));
    int16_t *weights = (int16_t *)(begins + table->pitch);
    memset(picks, NO_BYTE, table->pitch * parts * sizeof *picks);
    for (size_t half = 0; half < table->pitch / HALF_BLOCK; half++) {
        for (size_t part = 0, i = half * HALF_BLOCK; part < parts; part++) {
            const size_t window = (half / 2 * parts) + part;
            const size_t begin = lw_min((first + (size_t)table->firsts[i]) * row.step, row.length - LW_PAIR_WINDOW);
            begins[(2 * window) + (half % 2)] = (int32_t)begin;
            for (const size_t end = i + outputs; i < end; i++) {
                const size_t a = ((first + (size_t)table->firsts[i]) * row.step) - begin;
                const size_t b = ((first + second_of(table, i)) * row.step) - begin;
                picks[(window * LW_OUTPUT_BLOCK) + (i % LW_OUTPUT_BLOCK)] =
                    (uint32_t)(a | (b << 16)) | (NO_BYTE * 0x01000100U);
                weights[2 * i] = (int16_t)((table->weights[i] * (1 << LW_WEIGHT_BITS)) + 0.5F);
                weights[(2 * i) + 1] = (int16_t)((1 << LW_WEIGHT_BITS) - weights[2 * i]);
            }
        }
    }
    return (lw_pairs){.parts = parts, .begins = begins, .picks = (const uint8_t *)picks, .weights = weights};
}

/* The readings of one resolution have the same bytes in their rows, and so share tables. */
void lw_prepare_pairs(lw_crop_strip *strip)
{
    const lw_crops *job = strip->job;
    if (!job->takes_pairs || strip->columns.at[0].taps > 2)
        return;
    lw_pairs calls[2] = {0};
    size_t count = 0;
    for (size_t p = 0; p < job->image.plane_count; p++) {
        const lw_open_plane open = lw_open(strip->work, &job->image, p, strip->item);
        const lw_plane *plane = open.plane;
        for (const lw_reading *reading = plane->readings; reading < plane->readings + plane->reading_count; reading++) {
            const row_bytes row = {reading->step, lw_lanes_used(reading), lw_row_elements(&open, reading)};
            const int32_t shift = reading->x_shift;
            if (row.length < LW_PAIR_WINDOW)
                return;
            if (!calls[shift].parts)
                calls[shift] = build_tables(&strip->columns.at[shift], strip->columns.begin >> shift, row,
                                            strip->work->scratch + job->pairs_at[shift]);
            lw_pairs *call = &strip->paired[count].call;
            *call = calls[shift];
            call->n = strip->n;
            call->ahead = open.row_stride * (ptrdiff_t)lw_max(strip->rows_apart >> plane->y_shift, LEAST_ROWS_AHEAD);
            strip->paired[count].origin = (const uint8_t *)open.origin + reading->first;
            strip->paired[count].row_stride = open.row_stride;
            strip->paired[count].y_shift = plane->y_shift;
            strip->paired[count++].channels = reading->channels;
        }
    }
    strip->paired_count = count;
}

void lw_draw_pairs(lw_crop_strip *strip, const lw_window *rows, ptrdiff_t at)
{
    for (lw_paired_reading *paired = strip->paired; paired < strip->paired + strip->paired_count; paired++) {
        const lw_window *window = &rows[paired->y_shift];
        lw_pairs *call = &paired->call;
        call->lanes = lw_lanes_at(strip->painter, &strip->painter->read, paired->channels, at);
        call->rows[0] = paired->origin + ((ptrdiff_t)window->first * paired->row_stride);
        call->rows[1] = call->rows[0] + (window->count > 1 ? paired->row_stride : 0);
        call->lower_weight =
            (int16_t)(window->count > 1 ? lw_min((size_t)(int32_t)((window->weights[1] * 0x1p15F) + 0.5F), INT16_MAX)
                                        : 0);
        strip->work->kernels->camera.pairs(call);
    }
}

void lw_pick_integers(lw_crop_strip *strip, const lw_window *rows, ptrdiff_t at)
{
    static const int32_t zeros[LW_WARP_STRIP];
    for (size_t p = 0; p < strip->job->image.plane_count; p++) {
        const lw_open_plane open = lw_open(strip->work, &strip->job->image, p, strip->item);
        const lw_plane *plane = open.plane;
        for (const lw_reading *reading = plane->readings; reading < plane->readings + plane->reading_count; reading++) {
            for (size_t lane = 0; lane < lw_lanes_used(reading); lane++) {
                float *dst = lw_plane_at(strip->painter, (size_t)reading->channels[lane], at);
                lw_grid grid = lw_grid_of(&open, reading, lane);
                grid.origin += ((ptrdiff_t)rows->first * grid.pitch) + ((ptrdiff_t)strip->columns.begin * grid.step);
                for (size_t i = 0; i < strip->n; i += LW_WARP_STRIP)
                    lw_fetch(strip->work, &plane->array, &grid, strip->columns.at[0].firsts + i, zeros,
                             lw_min(strip->n - i, LW_WARP_STRIP), LW_I32, dst + i);
            }
        }
    }
}
