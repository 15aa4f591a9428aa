/* A row of a YUV frame as bytes of colour. */
#include "kernels/kernels.h"

LW_INLINE int term(int chroma, int16_t factor)
{
    return (((chroma - 128) * 256 * factor) + (1 << 14)) >> 15;
}

LW_INLINE uint8_t level(int sum)
{
    return sum < 0 ? 0 : (uint8_t)lw_min((size_t)sum >> 6, 255);
}

/* The steps are from one luma to the next, and from one chroma to the next of its kind. */
LW_INLINE void decode(const lw_yuv_row *arguments, const uint8_t *luma, size_t luma_step, const uint8_t *first,
                      const uint8_t *second, size_t chroma_step)
{
    const lw_yuv_row k = *arguments;
    const size_t step = k.plane_pitch ? 1 : 3;
    const ptrdiff_t pitch = k.plane_pitch ? k.plane_pitch : 1;
    uint8_t *green = k.dst + pitch;
    const ptrdiff_t to_first = k.is_swapped ? pitch : -pitch;
    for (size_t pair = 0; pair < k.n / 2; pair++) {
        const int a = first[pair * chroma_step];
        const int b = second[pair * chroma_step];
        const int terms[] = {term(a, k.own[0]), term(a, k.green[0]) + term(b, k.green[1]), term(b, k.own[1])};
        for (size_t i = 2 * pair; i < (2 * pair) + 2; i++, green += step) {
            const int above_floor = (int)lw_max(luma[i * luma_step], k.floor) - k.floor;
            const int y = ((above_floor * 256 * k.scale) >> 16) + 32;
            green[to_first] = level(y + terms[0]);
            green[0] = level(y + terms[1]);
            green[-to_first] = level(y + terms[2]);
        }
    }
}

static void lw_decode_portable(const lw_yuv_row *k)
{
    const uint8_t *const *rows = k->rows;
    switch (k->packing) {
    case LW_YUV_PLANAR: decode(k, rows[0], 1, rows[1], rows[2], 1); break;
    case LW_YUV_SEMI_PLANAR: decode(k, rows[0], 1, rows[1], rows[1] + 1, 2); break;
    case LW_YUV_LUMA_FIRST: decode(k, rows[0], 2, rows[0] + 1, rows[0] + 3, 4); break;
    default: decode(k, rows[0] + 1, 2, rows[0], rows[0] + 2, 4);
    }
}

void lw_install_camera_decode_portable(lw_kernels *kernels)
{
    kernels->camera.decode = lw_decode_portable;
}
