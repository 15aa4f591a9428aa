/* The slots of full-size YUV, label maps, look-ups and suppression. */
#include "harness.h"

#include <math.h>

static void check_decode(enum lw_yuv_packing packing, size_t pairs)
{
    CASE(kernels, "decode, packing %d, %zu pairs", (int)packing, pairs)
    {
        lw_yuv_row k = {.n = 2 * pairs, .packing = packing, .is_swapped = draw(2), .floor = 16, .scale = 19077};
        memcpy(k.own, (int16_t[]){17305, 14686}, sizeof k.own);
        memcpy(k.green, (int16_t[]){-1747, -4366}, sizeof k.green);
        for (size_t plane = 0; plane < 3 && lw_yuv_pair_bytes(packing, plane); plane++)
            k.rows[plane] = buffer(LW_U8, pairs * lw_yuv_pair_bytes(packing, plane), ANY);
        const size_t pitch = draw(2) ? k.n + draw(3) : 0;
        k.dst = buffer(LW_U8, pitch ? (2 * pitch) + k.n : 3 * k.n, ANY);
        k.plane_pitch = (ptrdiff_t)pitch;
        kernels->camera.decode(&k);
    }
}

static void check_argmax(size_t taps, size_t n)
{
    CASE(kernels, "argmax, %zu taps, n = %zu", taps, n)
    {
        const size_t channels = 1 + draw(6), pitch = (n + LW_OUTPUT_BLOCK - 1) / LW_OUTPUT_BLOCK * LW_OUTPUT_BLOCK;
        static float labels[2064];
        const float *rows[3];
        for (size_t tap = 0; tap < taps; tap++) {
            float *row = buffer(LW_F32, channels * pitch, PLAIN);
            for (size_t left = draw(5); left; left--)
                row[draw(channels * pitch)] = (float[]){NAN, INFINITY, -INFINITY}[left % 3];
            rows[tap] = row;
        }
        kernels->camera.argmax(&(lw_blended_argmax){.dst = labels,
                                                    .rows = rows,
                                                    .weights = (float[]){0.75F, 0.5F, -0.25F},
                                                    .labels = (float[]){0, 1, 2, 3, 4, 5},
                                                    .taps = taps,
                                                    .channels = channels,
                                                    .pitch = pitch,
                                                    .n = n});
        memcpy(buffer(LW_F32, n, PLAIN), labels, n * sizeof(float));
    }
}

static void check_entry_offsets(bool is_wide, size_t n)
{
    CASE(kernels, "entry_offsets of %d bits, n = %zu", is_wide ? 64 : 32, n)
    {
        const lw_lookup table = {.entries = 1 + draw(300), .entry_bytes = 1 + draw(9)};
        const int64_t entries = (int64_t)table.entries;
        const int64_t bad[] = {entries, -entries - 1, INT32_MIN, INT32_MAX, 1LL << 32, -(1LL << 32), INT64_MIN};
        const size_t bad_place = draw(2 * n);
        void *indices = buffer(is_wide ? LW_I64 : LW_I32, n, ANY);
        for (size_t i = 0; i < n; i++) {
            const int64_t index =
                i == bad_place ? bad[draw(is_wide ? 7 : 4)] : (int64_t)draw(2 * table.entries) - entries;
            if (is_wide)
                ((int64_t *)indices)[i] = index;
            else
                ((int32_t *)indices)[i] = (int32_t)index;
        }
        int32_t *offsets = is_wide || draw(2) ? buffer(LW_I32, n, ANY) : indices;
        const bool is_in_range = kernels->camera.entry_offsets[is_wide](offsets, indices, n, &table);
        *(uint8_t *)buffer(LW_U8, 1, ANY) = is_in_range;
    }
}

static void check_small_entries(size_t bytes, size_t n)
{
    CASE(kernels, "small_entries of %zu bytes, n = %zu", bytes, n)
    {
        const char *table = buffer(LW_I32, (2 * bytes) + 1, ANY); /* nine entries, and what may be read of the last */
        int32_t *offsets = buffer(LW_I32, n, ANY);
        for (size_t i = 0; i < n; i++)
            offsets[i] = (int32_t)(draw(9) * bytes);
        kernels->camera.small_entries(buffer(LW_U8, n * bytes, ANY), table, offsets, n, bytes);
    }
}

/* Whole coordinates, so that ratios tie with the thresholds. */
static void draw_box(double *box, size_t room)
{
    for (size_t axis = 0; axis < 2; axis++) {
        box[axis] = (double)draw(room);
        box[2 + axis] = box[axis] + (double)draw(8) - 1;
    }
    box[4] = (double)draw(2);
    box[5] = (box[2] - box[0]) * (box[3] - box[1]);
}

static void check_overlaps(size_t n)
{
    CASE(kernels, "overlaps, n = %zu", n)
    {
        const size_t capacity = (n + LW_OUTPUT_BLOCK - 1) / LW_OUTPUT_BLOCK * LW_OUTPUT_BLOCK;
        const size_t room = 2 + (size_t)sqrt((double)n);
        double *columns[6];
        double box[6];
        for (size_t column = 0; column < 6; column++)
            columns[column] = memset(buffer(LW_F64, capacity, PLAIN), 0, capacity * sizeof(double));
        for (size_t i = 0; i < n; i++) {
            draw_box(box, room);
            for (size_t column = 0; column < 6; column++)
                columns[column][i] = box[column];
        }
        const lw_kept_boxes kept = {n, columns[0], columns[1], columns[2], columns[3], columns[5], columns[4]};
        uint8_t *verdicts = buffer(LW_U8, 20, ANY);
        for (size_t turn = 0; turn < 20; turn++) {
            draw_box(box, room);
            verdicts[turn] = kernels->camera.overlaps(&kept, box, (double)(turn % 5) / 5);
        }
    }
}

void check_camera(void)
{
    for (const size_t *n = LENGTHS; *n; n++) {
        for (size_t turn = 0; turn < 4; turn++) {
            if (CHECKS(camera.decode))
                check_decode((enum lw_yuv_packing)turn, *n);
            if (CHECKS(camera.entry_offsets[turn % 2]))
                check_entry_offsets(turn % 2, *n);
            if (CHECKS(camera.small_entries))
                check_small_entries(1 + turn, *n);
            if (CHECKS(camera.argmax) && turn)
                check_argmax(turn, *n);
        }
        if (CHECKS(camera.overlaps))
            check_overlaps(*n);
    }
}
