/* Folds a chain of affine post-ops into one scale and one bias for each channel. */
#include "drivers/resize/strips.h"

#include <math.h>

/* Within this range, no step of the chain overflows or underflows on a byte. */
static bool is_ordinary(double scale, double bias)
{
    return fabs(scale) > 0x1p-64 && fabs(scale) < 0x1p64 && fabs(bias) < 0x1p64;
}

bool lw_resize_fold(const lw_work *work, size_t channels, lw_affine_table *table)
{
    double scales[] = {1, 1, 1, 1};
    double biases[] = {0, 0, 0, 0};
    for (size_t s = 0; s < work->epilogue->affine_count; s++) {
        const lw_affine_step *step = &work->epilogue->affine[s];
        float operands[4];
        lw_view_gather(work, &step->operand, LW_F32, 0, channels, operands);
        for (size_t c = 0; c < channels; c++) {
            if (step->code == LW_OP_ADD || step->code == LW_OP_SUB) {
                biases[c] += step->code == LW_OP_ADD ? operands[c] : -operands[c];
            } else {
                const double factor = step->code == LW_OP_MUL ? operands[c] : 1.0 / operands[c];
                scales[c] *= factor;
                biases[c] *= factor;
            }
            if (!is_ordinary(scales[c], biases[c]))
                return false;
        }
    }
    for (size_t c = 0; c < channels; c++) {
        for (size_t i = c; i < LW_AFFINE_PERIOD + LW_AFFINE_RUN; i += channels) {
            table->scales[i] = (float)scales[c];
            table->biases[i] = (float)biases[c];
        }
    }
    return true;
}
