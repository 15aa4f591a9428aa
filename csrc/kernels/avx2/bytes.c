#include "kernels/avx2/bytes.h"

/* Joins the first and last `piece` bytes in registers: a vector load of freshly copied pieces would stall. */
LW_INLINE uint64_t load_ends(const char *p, size_t bytes, size_t piece)
{
    uint64_t first = 0;
    uint64_t last = 0;
    memcpy(&first, p, piece);
    memcpy(&last, p + bytes - piece, piece);
    return first | last << (8 * (bytes - piece));
}

LW_INLINE __m128i load_up_to_16(const char *p, size_t bytes)
{
    if (bytes > 8) {
        uint64_t last;
        memcpy(&last, p + bytes - 8, 8);
        return _mm_insert_epi64(load_8(p), (int64_t)(last >> (8 * (16 - bytes))), 1);
    }
    const uint64_t low = bytes >= 4   ? load_ends(p, bytes, 4)
                         : bytes >= 2 ? load_ends(p, bytes, 2)
                         : bytes      ? (uint8_t)*p
                                      : 0;
    return _mm_cvtsi64_si128((int64_t)low);
}

__m256i lw_load_partial_avx2(const void *p, size_t bytes)
{
    if (bytes <= 16)
        return _mm256_zextsi128_si256(load_up_to_16(p, bytes));
    return _mm256_set_m128i(load_up_to_16((const char *)p + 16, bytes - 16), load_16(p));
}

void lw_store_partial_avx2(void *p, __m256i v, size_t bytes)
{
    copy_short(p, &v, bytes);
}
