/* Pooling in plain C. Each tap is one loop over a block of the run, which compilers can pipeline. */
#include "kernels/portable/vector.h"

enum { BLOCK = 64 };

#define FOR_BLOCKS(w, type)                                                                                            \
    for (size_t r = 0; r < (w).rows; r++)                                                                              \
        for (size_t p = 0; p < (w).pixels; p++)                                                                        \
            for (size_t i = 0, n; n = lw_min((w).run - i, BLOCK), i < (w).run; i += n)
#define TAP(t)                                                                                                         \
    (w.src + ((ptrdiff_t)r * w.src_row) + ((ptrdiff_t)p * w.src_pixel) + w.taps[t] + (i << lw_type_shift(type)))
#define AT ((r * w.dst_row) + (p * w.dst_pixel) + i)

#define MAX_OF(Type, larger)                                                                                           \
    FOR_BLOCKS (w, type) {                                                                                             \
        Type *restrict best = (Type *)w.dst + AT;                                                                      \
        const Type *first = (const Type *)TAP(0);                                                                      \
        for (size_t j = 0; j < n; j++)                                                                                 \
            best[j] =                                                                                                  \
                type == LW_F32 && w.epilogue.clamps ? (Type)v_at_least((float)first[j], w.epilogue.low, 1) : first[j]; \
        for (size_t t = 1; t < w.tap_count; t++) {                                                                     \
            const Type *restrict tap = (const Type *)TAP(t);                                                           \
            for (size_t j = 0; j < n; j++)                                                                             \
                best[j] = larger(best[j], tap[j]);                                                                     \
        }                                                                                                              \
        for (size_t j = 0; j < n && clamps_above; j++)                                                                 \
            best[j] = (Type)v_at_most((float)best[j], w.epilogue.high, 1);                                             \
    }                                                                                                                  \
    break;

/* 16-bit floats order as sign and magnitude; NaN of either sign is put on top. */
LW_INLINE int16_t rank_of(uint16_t bits, int infinity)
{
    const int16_t magnitude = (int16_t)(bits & 0x7FFF);
    return (int16_t)(bits >= 0x8000 && magnitude <= infinity ? ~magnitude : magnitude);
}

#define LARGER(a, b) ((b) > (a) ? (b) : (a))
#define LARGER_F16(a, b) (rank_of(b, 0x7C00) > rank_of(a, 0x7C00) ? (b) : (a))
#define LARGER_BF16(a, b) (rank_of(b, 0x7F80) > rank_of(a, 0x7F80) ? (b) : (a))

LW_INLINE bool reduce_max(const lw_windows *windows, int type)
{
    const lw_windows w = *windows;
    const bool clamps_above = type == LW_F32 && lw_clamps_above(&w.epilogue);
    switch (type) {
    case LW_F32: MAX_OF(float, max_or_nan)
    case LW_F16: MAX_OF(uint16_t, LARGER_F16)
    case LW_BF16: MAX_OF(uint16_t, LARGER_BF16)
    case LW_I8: MAX_OF(int8_t, LARGER)
    case LW_U8: MAX_OF(uint8_t, LARGER)
    case LW_I16: MAX_OF(int16_t, LARGER)
    case LW_U16: MAX_OF(uint16_t, LARGER)
    default: MAX_OF(int32_t, LARGER)
    }
    return true;
}

LW_INLINE double load_exactly(int type, const void *data, size_t i)
{
    return type == LW_I32 ? (double)((const int32_t *)data)[i] : (double)load_element(type, data, i);
}

LW_INLINE bool reduce_argmax(const lw_windows *windows, int type)
{
    const lw_windows w = *windows;
    const size_t size = (size_t)1 << lw_type_shift(type);
    FOR_BLOCKS (w, type) {
        for (size_t j = 0; j < n; j++) {
            size_t winner = 0;
            double best = load_exactly(type, TAP(0), j);
            for (size_t t = 1; t < w.tap_count; t++) {
                const double value = load_exactly(type, TAP(t), j);
                const bool wins = value > best || isnan(value);
                winner = wins ? t : winner;
                best = wins ? value : best;
            }
            memcpy((char *)w.dst + ((AT + j) * size), TAP(winner) + (j * size), size);
            w.winners[AT + j] = w.positions[winner];
        }
    }
    return true;
}

/* A loop for each type, so that compilers can vectorise them. */
#define STORE_SUMS(suffix, type)                                                                                       \
    case type:                                                                                                         \
        for (size_t j = 0; j < n; j++)                                                                                 \
            store_element(type, w.dst, AT + j, sums[j]);                                                               \
        break;

LW_INLINE void average(lw_windows w, size_t run, enum lw_type type)
{
    w.run = run;
    FOR_BLOCKS (w, type) {
        float sums[BLOCK];
        for (size_t j = 0; j < n; j++)
            sums[j] = load_element(type, TAP(0), j);
        for (size_t t = 1; t < w.tap_count; t++) {
            const char *tap = TAP(t);
            for (size_t j = 0; j < n; j++)
                sums[j] += load_element(type, tap, j);
        }
        for (size_t j = 0; j < n && (w.divisors || w.divisor != 1); j++)
            sums[j] /= w.divisors ? w.divisors[i + j] : w.divisor;
        for (size_t j = 0; j < n && w.epilogue.clamps; j++)
            sums[j] = v_clamp(sums[j], &w.epilogue, 1);
        if (w.dst_type == LW_F32) {
            memcpy((float *)w.dst + AT, sums, n * sizeof *sums);
            continue;
        }
        switch (type == LW_F32 ? w.dst_type : type) {
            LW_AVERAGED_TYPES(STORE_SUMS)
        default: __builtin_unreachable();
        }
    }
}

LW_INLINE bool reduce_average(const lw_windows *w, enum lw_type type)
{
    if (type == LW_F32 && w->run == 1) /* setting up the loops over a block would cost more than the sum */
        average(*w, 1, type);
    else
        average(*w, w->run, type);
    return true;
}

LW_INLINE void add_to_totals(void *totals, const char *src, size_t pixels, ptrdiff_t step, size_t run, int type)
{
    for (size_t p = 0; p < pixels; p++, src += step) {
        for (size_t i = 0; i < run; i++) {
            if (type == LW_I32)
                ((int64_t *)totals)[i] += ((const int32_t *)src)[i];
            else
                ((double *)totals)[i] += load_element(type, src, i);
        }
    }
}

#define SLOT(operation, suffix) lw_##operation##_##suffix##_portable
#include "kernels/shared/pool/slots.h"

#define PICK(name, size)                                                                                               \
    static void name(const lw_block *block)                                                                            \
    {                                                                                                                  \
        const lw_block b = *block;                                                                                     \
        for (ptrdiff_t r = 0; r < (ptrdiff_t)b.rows; r++)                                                              \
            for (ptrdiff_t byte = 0; byte < b.dst_column; byte += (size))                                              \
                for (ptrdiff_t c = 0; c < (ptrdiff_t)b.columns; c++)                                                   \
                    memcpy(b.dst + (r * b.dst_row) + (c * b.dst_column) + byte,                                        \
                           b.src + (r * b.src_row) + (c * b.src_column) + byte, size);                                 \
    }
PICK(lw_pick_8_portable, 1)
PICK(lw_pick_16_portable, 2)
PICK(lw_pick_32_portable, 4)

static void lw_indices_portable(int64_t *dst, const int64_t *origins, const int32_t *winners, int64_t base, size_t n)
{
    for (size_t i = 0; i < n; i++)
        dst[i] = base + origins[i] + winners[i];
}

static uint64_t lw_highest_index_portable(const int64_t *indices, size_t n)
{
    uint64_t highest = 0;
    for (size_t i = 0; i < n; i++)
        highest = lw_max(highest, indices[i]);
    return highest;
}

LW_KERNEL(lw_scatter_portable, lw_scatter, lw_scatter_in_turn(*arguments))

void lw_install_pool_portable(lw_kernels *kernels)
{
    install_pool_slots(&kernels->pool);
    kernels->pool.pick[0] = lw_pick_8_portable;
    kernels->pool.pick[1] = lw_pick_16_portable;
    kernels->pool.pick[2] = lw_pick_32_portable;
    kernels->pool.indices = lw_indices_portable;
    kernels->pool.highest_index = lw_highest_index_portable;
    kernels->pool.scatter = lw_scatter_portable;
}
