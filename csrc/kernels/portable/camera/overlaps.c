/* The test of non-maximum suppression. */
#include "kernels/kernels.h"

LW_INLINE double shared_length(double low, double high, double other_low, double other_high)
{
    return (high < other_high ? high : other_high) - (low > other_low ? low : other_low);
}

static bool lw_overlaps_portable(const lw_kept_boxes *kept, const double *box, double threshold)
{
    for (size_t i = 0; i < kept->count; i++) {
        const double width = shared_length(box[0], box[2], kept->x1[i], kept->x2[i]);
        const double height = shared_length(box[1], box[3], kept->y1[i], kept->y2[i]);
        if (width > 0 && height > 0 && box[4] == kept->classes[i]) {
            const double shared = width * height;
            if (shared / ((kept->areas[i] + box[5]) - shared) > threshold)
                return true;
        }
    }
    return false;
}

void lw_install_camera_overlaps_portable(lw_kernels *kernels)
{
    kernels->camera.overlaps = lw_overlaps_portable;
}
