/* Greedy non-maximum suppression. Each box is tested only against those that were kept. */
#include "kernels/kernels.h"
#include "runtime/float_mode.h"

void lw_suppress(const lw_kernels *kernels, lw_kept_boxes *kept, const double *boxes, size_t count, double threshold,
                 size_t limit, bool *is_kept)
{
    const lw_float_mode callers_mode = lw_float_mode_enter();
    for (size_t i = 0; i < count && kept->count < limit; i++) {
        double box[6];
        memcpy(box, boxes + (5 * i), 5 * sizeof *box);
        box[5] = (box[2] - box[0]) * (box[3] - box[1]);
        is_kept[i] = !kernels->camera.overlaps(kept, box, threshold);
        if (is_kept[i]) {
            double *const columns[] = {kept->x1, kept->y1, kept->x2, kept->y2, kept->classes, kept->areas};
            LW_EACH(column, 6) columns[column][kept->count] = box[column];
            kept->count++;
        }
    }
    lw_float_mode_leave(callers_mode);
}
