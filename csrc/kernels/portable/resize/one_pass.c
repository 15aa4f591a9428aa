/* Cells and corners. Only AVX2 chooses them; these are what its kernels are held against. */
#include "kernels/portable/elements.h"

LW_INLINE float in_cell(const lw_cells *b, int type, size_t row, size_t pixel, size_t i)
{
    float sum = b->addend[0] ? load_element(type, b->addend[row], (pixel * b->n) + i) : -0.0F;
    for (size_t s = 0; s < b->source_rows; s++)
        for (int32_t k = b->taps.starts[pixel]; k < b->taps.starts[pixel + 1]; k++)
            sum += b->row_weights[row][s] * ((const float *)b->taps.weights)[k] *
                   load_element(type, b->src[s], (b->taps.indices[k] * b->n) + i);
    return b->relu && sum < 0 ? 0 : sum;
}

#define CELLS(name, type)                                                                                              \
    static void name(const lw_cells *b)                                                                                \
    {                                                                                                                  \
        for (size_t r = 0; r < b->rows; r++)                                                                           \
            for (size_t i = 0; i < b->pixels * b->n; i++)                                                              \
                store_element(type, b->dst[r], i, in_cell(b, type, r, i / b->n, i % b->n));                            \
    }
CELLS(lw_cells_f32_portable, LW_F32)
CELLS(lw_cells_f16_portable, LW_F16)
CELLS(lw_cells_i8_portable, LW_I8)
CELLS(lw_cells_u8_portable, LW_U8)

LW_INLINE int between_columns(const lw_filter_tables *w, const char *row, size_t pixel, size_t channel)
{
    const size_t block = pixel / LW_CORNERS_BLOCK;
    const size_t lane = (pixel / 4 % 2 * 8) + (pixel / 8 % 2 * 4) + (pixel % 4);
    const uint8_t *picks =
        w->picks + (128 * block) + (lane / 2 % 4 * 32) + (lane / 8 * 16) + (4 * channel) + (lane % 2 * 2);
    const int8_t *weights = (const int8_t *)w->weights + (64 * block) + (2 * lane);
    int sum = 0;
    for (size_t tap = 0; tap < 2; tap++) {
        const size_t first = (block * LW_CORNERS_BLOCK) + (lane & ~(size_t)1);
        const size_t at = w->group == 2 ? w->offsets[first / 2] + picks[tap]
                                        : w->offsets[first + (picks[tap] / 8)] + (picks[tap] % 8);
        sum += ((weights[tap] * (1 << LW_ROW_BITS)) + weights[32 + tap]) * (uint8_t)row[at];
    }
    return sum >> LW_ROW_BITS;
}

LW_INLINE void corners(const lw_corners *k, int type)
{
    for (size_t i = 0; i < k->pixels; i++) {
        for (size_t c = 0; c < k->channels; c++) {
            const int upper = between_columns(&k->tables, k->rows[0], i, c);
            const int lower = between_columns(&k->tables, k->rows[1], i, c);
            const int value = upper + ((((lower - upper) * k->lower_weight) + (1 << 14)) >> 15);
            if (type == LW_U8)
                k->dst[(i * k->channels) + c] = (char)((value + (1 << (LW_ROW_BITS - 1))) >> LW_ROW_BITS);
            else
                store_element(type, k->dst + ((ptrdiff_t)c * k->plane_pitch), i,
                              ((float)value * k->scales[c]) + k->shifts[c]);
        }
    }
}

#define CORNERS(name, type)                                                                                            \
    static void name(const lw_corners *k)                                                                              \
    {                                                                                                                  \
        corners(k, type);                                                                                              \
    }
CORNERS(lw_corners_u8_portable, LW_U8)
CORNERS(lw_corners_f32_portable, LW_F32)
CORNERS(lw_corners_f16_portable, LW_F16)

void lw_install_resize_one_pass_portable(lw_kernels *kernels)
{
    kernels->resize.cells[LW_CELLS_F32] = lw_cells_f32_portable;
    kernels->resize.cells[LW_CELLS_F16] = lw_cells_f16_portable;
    kernels->resize.cells[LW_CELLS_I8] = lw_cells_i8_portable;
    kernels->resize.cells[LW_CELLS_U8] = lw_cells_u8_portable;
    kernels->resize.corners[LW_CORNERS_U8] = lw_corners_u8_portable;
    kernels->resize.corners[LW_CORNERS_F32] = lw_corners_f32_portable;
    kernels->resize.corners[LW_CORNERS_F16] = lw_corners_f16_portable;
}
