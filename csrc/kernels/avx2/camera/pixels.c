/* Planes of floats as pixels of bytes. */
#include "kernels/avx2/camera/lanes.h"

/* Each half of the result begins with four pixels. */
LW_INLINE __m256i packed(const float *planes, size_t pitch, size_t channels, size_t vl)
{
    __m256i lanes[QUAD];
    LW_EACH(c, channels) lanes[c] = to_lanes(LW_U8, v_load(LW_F32, planes, c * pitch, vl));
    const __m256i bytes =
        _mm256_packus_epi16(_mm256_packs_epi32(lanes[0], lanes[1]), _mm256_packs_epi32(lanes[2], lanes[channels - 1]));
    const __m128i threes = _mm_setr_epi8(0, 4, 8, 1, 5, 9, 2, 6, 10, 3, 7, 11, 0, 0, 0, 0);
    const __m128i fours = _mm_setr_epi8(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
    return _mm256_shuffle_epi8(bytes, _mm256_broadcastsi128_si256(channels == 3 ? threes : fours));
}

/* Three channels spill four bytes, which the next pixels overwrite. */
LW_INLINE void to_pixels(uint8_t *dst, const float *planes, size_t pitch, size_t channels, size_t n)
{
    size_t i = 0;
    for (; i + LANES + 2 <= n; i += LANES) {
        prefetch(dst + (i * channels), 1);
        store_halves(dst + (i * channels), dst + ((i + QUAD) * channels), packed(planes + i, pitch, channels, LANES));
    }
    for (; i < n; i += LANES) {
        uint8_t last[32];
        store_halves(last, last + (QUAD * channels), packed(planes + i, pitch, channels, lw_min(n - i, LANES)));
        copy_short(dst + (i * channels), last, lw_min(n - i, LANES) * channels);
    }
}

static void lw_to_pixels_avx2(uint8_t *dst, const float *planes, size_t pitch, size_t channels, size_t n)
{
    channels == 3 ? to_pixels(dst, planes, pitch, 3, n) : to_pixels(dst, planes, pitch, 4, n);
}

void lw_install_camera_pixels_avx2(lw_kernels *kernels)
{
    kernels->camera.to_pixels = lw_to_pixels_avx2;
}
