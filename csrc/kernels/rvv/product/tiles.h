/* The bodies of lw_strip_kernels, at the including file's LW_LMUL. Each row's sums are one register group.
 * The compiler is told to keep the order written here: with no register to spare, a load that moved up would spill. */
#pragma once
#include "kernels/rvv/product/strips.h"
#include "kernels/rvv/vector.h"
#include "kernels/shared/product/rows.h"

enum { UNROLLED = 8 };

/* Vectors cannot be elements of an array, so each row has a variable of its own, sum0 to sum6. */
#define DECLARE_SUMS(start)                                                                                            \
    vf sum0 = (start), sum1 = sum0, sum2 = sum0, sum3 = sum0, sum4 = sum0, sum5 = sum0, sum6 = sum0
#define SUMS sum0, sum1, sum2, sum3, sum4, sum5, sum6

/* Runs a statement for each of the tile's `rows`, with `r` as its index and `sum` as its sums. */
#define ONE_ROW(index, ...)                                                                                            \
    if (rows > (index)) {                                                                                              \
        const size_t r = index;                                                                                        \
        vf sum = sum##index;                                                                                           \
        __VA_ARGS__;                                                                                                   \
        sum##index = sum;                                                                                              \
        (void)r;                                                                                                       \
    }
#define EACH_ROW(...)                                                                                                  \
    do {                                                                                                               \
        ONE_ROW(0, __VA_ARGS__)                                                                                        \
        ONE_ROW(1, __VA_ARGS__)                                                                                        \
        ONE_ROW(2, __VA_ARGS__)                                                                                        \
        ONE_ROW(3, __VA_ARGS__)                                                                                        \
        ONE_ROW(4, __VA_ARGS__)                                                                                        \
        ONE_ROW(5, __VA_ARGS__)                                                                                        \
        ONE_ROW(6, __VA_ARGS__)                                                                                        \
    } while (0)

LW_INLINE vf load_floats(const void *p, size_t vl)
{
    return v_load(LW_F32, p, 0, vl);
}

LW_INLINE void finish_tile(const lw_sums *sums, size_t row, size_t rows, size_t column, size_t vl, vf sum0, vf sum1,
                           vf sum2, vf sum3, vf sum4, vf sum5, vf sum6)
{
    const lw_epilogue epilogue = sums->epilogue;
    if (epilogue.biases) {
        const vf biases = load_floats(epilogue.biases + column, vl);
        EACH_ROW(sum = v_add(sum, biases, vl));
    }
    if (epilogue.addend) {
        const char *addend = (const char *)(row_of(epilogue.addend, epilogue.addend_pitch, row) + column);
        EACH_ROW(sum = v_add(sum, load_floats(addend, vl), vl); addend += epilogue.addend_pitch);
    }
    if (epilogue.clamps) {
        EACH_ROW(sum = v_at_least(sum, epilogue.low, vl));
        if (LW_HAS_UPPER_BOUND(epilogue))
            EACH_ROW(sum = v_at_most(sum, epilogue.high, vl));
    }
    const ptrdiff_t pitch = sums->pitch;
    char *dst = (char *)(row_of(sums->dst, pitch, row) + column);
    EACH_ROW(v_store(LW_F32, dst, 0, sum, vl); dst += pitch);
}

/* Each scalar is loaded a step ahead of its use, which an in-order core would otherwise wait for. */
LW_INLINE void gemm_tile(const lw_gemm *g, size_t column, size_t vl, size_t row, size_t rows)
{
    DECLARE_SUMS(v_splat(0, vl));
    const char *b = g->b + (column * sizeof(float));
    const ptrdiff_t b_pitch = g->b_pitch;
    const size_t channels = g->channels;
    const char *const *pointers = g->a + row;
    for (size_t taps = g->taps; taps; taps--, pointers += g->a_pitch) {
        if (is_all_padding(pointers, rows, g->zeros)) {
            b += (ptrdiff_t)channels * b_pitch;
            continue;
        }
        const float *a[TILE_ROWS];
        LW_EACH(r, rows) a[r] = (const float *)(pointers[r] + g->a_offset);
        for (size_t left = channels / UNROLLED; left; left--) {
            float values[TILE_ROWS];
            LW_EACH(r, rows) values[r] = a[r][0];
            LW_EACH(k, UNROLLED)
            {
                const vf weights = load_floats(b, vl);
                b += b_pitch;
                EACH_ROW(sum = v_add_scaled(sum, values[r], weights, vl);
                         if (k + 1 < UNROLLED) values[r] = a[r][k + 1]);
            }
            LW_EACH(r, rows) a[r] += UNROLLED;
        }
        for (size_t k = 0; k < channels % UNROLLED; k++, b += b_pitch) {
            const vf weights = load_floats(b, vl);
            EACH_ROW(sum = v_add_scaled(sum, a[r][k], weights, vl));
        }
    }
    finish_tile(&g->sums, row, rows, column, vl, SUMS);
}

static void gemm_strip(const lw_gemm *g, size_t column,
                       size_t vl){FOR_TILES(g -> sums.rows, TILE_ROWS, gemm_tile, g, column, vl)}

LW_INLINE void few_channels_tile(const lw_tap_sums *run, size_t vl, size_t row, size_t rows)
{
    DECLARE_SUMS(v_splat(0, vl));
    const ptrdiff_t pitch = run->src_pitch;
    const char *src = (const char *)row_of(run->src, pitch, row);
    const char *panel = run->weights;
    for (const lw_tap *tap = run->taps, *end = tap + run->tap_count; tap < end; tap++) {
        const vf weights = load_floats(panel + tap->weights, vl);
        float values[TILE_ROWS];
        LW_EACH(r, rows) values[r] = *row_of(src + tap->source, pitch, r);
        EACH_ROW(sum = v_add_scaled(sum, values[r], weights, vl));
    }
    finish_tile(&run->sums, row, rows, 0, vl, SUMS);
}

static void few_channels_strip(const lw_tap_sums *run,
                               size_t vl){FOR_TILES(run -> sums.rows, TILE_ROWS, few_channels_tile, run, vl)}

LW_INLINE void depthwise_tile(const lw_tap_sums *run, size_t column, size_t vl, size_t row, size_t rows)
{
    DECLARE_SUMS(v_splat(0, vl));
    const ptrdiff_t pitch = run->src_pitch;
    const char *src = (const char *)(row_of(run->src, pitch, row) + column);
    const char *panel = run->weights + (column * sizeof(float));
    for (const lw_tap *tap = run->taps, *end = tap + run->tap_count; tap < end; tap++) {
        const vf weights = load_floats(panel + tap->weights, vl);
        const char *pixel = src + tap->source;
        EACH_ROW(sum = __riscv_vfmacc(sum, weights, load_floats(pixel, vl), vl); pixel += pitch);
    }
    finish_tile(&run->sums, row, rows, column, vl, SUMS);
}

static void depthwise_strip(const lw_tap_sums *run, size_t column, size_t vl)
{
    FOR_TILES(run->sums.rows, DEPTHWISE_ROWS, depthwise_tile, run, column, vl)
}
