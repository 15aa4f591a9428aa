/* Planes of floats as pixels of bytes. */
#include "kernels/portable/elements.h"

static void lw_to_pixels_portable(uint8_t *dst, const float *planes, size_t pitch, size_t channels, size_t n)
{
    for (size_t c = 0; c < channels; c++)
        for (size_t i = 0; i < n; i++)
            store_element(LW_U8, dst, (i * channels) + c, planes[(c * pitch) + i]);
}

void lw_install_camera_pixels_portable(lw_kernels *kernels)
{
    kernels->camera.to_pixels = lw_to_pixels_portable;
}
