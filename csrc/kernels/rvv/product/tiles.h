/* The strips of matrix products, first layers and depthwise layers.
 * The compiler is told to keep the order written here: with no register to spare, a load that moved up would spill. */
#pragma once
#include "kernels/rvv/product/sums.h"

enum { UNROLLED = 8 };

/* Hides that each tile has the same, or the compiler would keep them between tiles, on the stack. */
LW_INLINE vf fresh_zeros(size_t vl)
{
    if (LW_LMUL == WIDEST_LMUL)
        __asm__ volatile("" : "+r"(vl));
    return v_zeros(vl);
}

/* Adds the products of `length` adjacent values of each row, from a[r] on, with as many rows of weights, from `b` on,
 * and moves `b` past those. Each value is loaded a step ahead of its use, which an in-order core would otherwise wait
 * for. The last few steps each look for the end, so that none needs an address of its own. The steps are written out,
 * since Clang moves the products of an unrolled loop below all its loads. */
#define ADD_PRODUCTS(length)                                                                                           \
    do {                                                                                                               \
        element values[TILE_ROWS];                                                                                     \
        EACH_ROW(values[r] = *a[r]++);                                                                                 \
        for (size_t left = ((length) - 1) / UNROLLED; left; left--) {                                                  \
            STEPS_AHEAD(UNROLLED);                                                                                     \
            ADD_STEP(values[r] = a[r][UNROLLED - 1]);                                                                  \
            EACH_ROW(a[r] += UNROLLED);                                                                                \
        }                                                                                                              \
        const size_t rest = ((length) - 1) % UNROLLED;                                                                 \
        do {                                                                                                           \
            STEPS_AHEAD(rest);                                                                                         \
        } while (0);                                                                                                   \
        ADD_STEP();                                                                                                    \
    } while (0)
#define STEPS_AHEAD(count)                                                                                             \
    if ((count) < 1)                                                                                                   \
        break;                                                                                                         \
    ADD_STEP(values[r] = a[r][0]);                                                                                     \
    if ((count) < 2)                                                                                                   \
        break;                                                                                                         \
    ADD_STEP(values[r] = a[r][1]);                                                                                     \
    if ((count) < 3)                                                                                                   \
        break;                                                                                                         \
    ADD_STEP(values[r] = a[r][2]);                                                                                     \
    if ((count) < 4)                                                                                                   \
        break;                                                                                                         \
    ADD_STEP(values[r] = a[r][3]);                                                                                     \
    if ((count) < 5)                                                                                                   \
        break;                                                                                                         \
    ADD_STEP(values[r] = a[r][4]);                                                                                     \
    if ((count) < 6)                                                                                                   \
        break;                                                                                                         \
    ADD_STEP(values[r] = a[r][5]);                                                                                     \
    if ((count) < 7)                                                                                                   \
        break;                                                                                                         \
    ADD_STEP(values[r] = a[r][6])
#define ADD_STEP(...)                                                                                                  \
    do {                                                                                                               \
        const vf weights = load_part(b, vl);                                                                           \
        b += b_pitch;                                                                                                  \
        EACH_ROW(sum = v_plus_scaled(sum, values[r], weights, vl); __VA_ARGS__);                                       \
    } while (0)

LW_INLINE void gemm_tile(const lw_gemm *g, size_t column, size_t vl, size_t row, size_t rows)
{
    DECLARE_SUMS(fresh_zeros(vl));
    const char *b = g->b + (column * sizeof(element));
    const ptrdiff_t b_pitch = g->b_pitch;
    const size_t channels = g->channels;
    const char *const *pointers = g->a + row;
    LW_ASSUME(g->taps > 0);
    for (size_t taps = g->taps; taps; taps--, pointers += g->a_pitch) {
        if (is_all_padding(pointers, rows, g->zeros)) {
            b += (ptrdiff_t)channels * b_pitch;
            continue;
        }
        const element *a[TILE_ROWS];
        LW_EACH(r, rows) a[r] = (const element *)(pointers[r] + g->a_offset);
        ADD_PRODUCTS(channels);
    }
    finish_tile(&g->sums, row, rows, column, vl, SUMS);
}

static void gemm_strip(const lw_gemm *g, size_t column, size_t vl)
{
    FOR_TILES(g->sums.rows, TILE_ROWS, gemm_tile, g, column, vl);
}

LW_INLINE void few_channels_tile(const lw_tap_sums *run, ptrdiff_t pitch, size_t length, size_t vl, size_t row,
                                 size_t rows)
{
    DECLARE_SUMS(fresh_zeros(vl));
    const ptrdiff_t b_pitch = run->weights_pitch;
    const char *src = row_of(run->src, pitch, row), *panel = run->weights;
    for (const lw_tap *tap = run->taps, *end = tap + run->tap_count; tap < end; tap++) {
        const char *b = panel + tap->weights;
        const element *a[TILE_ROWS];
        LW_EACH(r, rows) a[r] = (const element *)row_of(src + tap->source, pitch, r);
        ADD_PRODUCTS(length);
    }
    finish_tile(&run->sums, row, rows, 0, vl, SUMS);
}

/* Most first layers take three pixels of three channels at a stride of 2. With that known, a tile needs one address
 * for each line, and loads once what two of its rows share. */
static void few_channels_strip(const lw_tap_sums *run, size_t vl)
{
    enum { USUAL_LENGTH = 9, USUAL_PITCH = 6 * sizeof(element) };
    if (run->length == USUAL_LENGTH && run->src_pitch == USUAL_PITCH) {
        FOR_TILES(run->sums.rows, TILE_ROWS, few_channels_tile, run, USUAL_PITCH, USUAL_LENGTH, vl);
    } else if (run->length == 1) {
        FOR_TILES(run->sums.rows, TILE_ROWS, few_channels_tile, run, run->src_pitch, 1, vl);
    } else {
        FOR_TILES(run->sums.rows, TILE_ROWS, few_channels_tile, run, run->src_pitch, run->length, vl);
    }
}

LW_INLINE void depthwise_tile(const lw_tap_sums *run, size_t column, size_t vl, size_t row, size_t rows)
{
    DECLARE_SUMS(fresh_zeros(vl));
    const ptrdiff_t pitch = run->src_pitch;
    const char *src = row_of(run->src, pitch, row) + (column * sizeof(element));
    const char *panel = run->weights + (column * sizeof(element));
    for (const lw_tap *tap = run->taps, *end = tap + run->tap_count; tap < end; tap++) {
        const vf weights = load_part(panel + tap->weights, vl);
        const char *pixel = src + tap->source;
        EACH_ROW(sum = __riscv_vfmacc(sum, weights, load_part(pixel, vl), vl); pixel += pitch);
    }
    finish_tile(&run->sums, row, rows, column, vl, SUMS);
}

static void depthwise_strip(const lw_tap_sums *run, size_t column, size_t vl)
{
    FOR_TILES(run->sums.rows, DEPTHWISE_ROWS, depthwise_tile, run, column, vl);
}
