/* Conversion between any two element types, with one rounding. */
#include "drivers/driver.h"
#include "kernels/shared/chain/wide.h"

#include <math.h>

enum { CHUNK = 256 };

static void convert_through_f32(const lw_kernels *kernels, void *dst, int dst_type, const void *src, int src_type,
                                size_t n)
{
    const lw_instruction program[] = {
        {.code = LW_LOAD_F32 + src_type, .data = (void *)src},
        {.code = LW_STORE_F32 + dst_type, .data = dst},
        {.code = LW_END},
    };
    kernels->passes[LW_PASS_REGISTERS](program, n);
}

#define CAST_EACH(dst, To, From)                                                                                       \
    for (size_t i = 0; i < n; i++)                                                                                     \
        (dst)[i] = (To)((const From *)src)[i];

LW_INLINE void widen_64_bits(double *dst, const uint64_t *src, int src_type, size_t n)
{
    const uint64_t half_range = src_type == LW_I64 ? 1ULL << 52 : 0;
    uint64_t bits = 0;
    for (size_t i = 0; i < n; i++) {
        bits |= src[i] + half_range;
        dst[i] = (double)(int64_t)src[i];
    }
    if (bits >> 53) /* some may be inexact */
        for (size_t i = 0; i < n; i++)
            dst[i] = lw_rounded_to_odd(lw_load_wide(src_type, src, i)).value;
}

static void widen(const lw_kernels *kernels, double *dst, const void *src, int src_type, size_t n)
{
    float narrow[CHUNK];
    switch (src_type) {
    case LW_I32: CAST_EACH(dst, double, int32_t) break;
    case LW_U32: CAST_EACH(dst, double, uint32_t) break;
    case LW_I64: widen_64_bits(dst, src, LW_I64, n); break;
    case LW_U64: widen_64_bits(dst, src, LW_U64, n); break;
    case LW_F64: CAST_EACH(dst, double, double) break;
    default:
        convert_through_f32(kernels, narrow, LW_F32, src, src_type, n);
        src = narrow;
        CAST_EACH(dst, double, float)
    }
}

/* An inexact result gets an odd last bit, so that rounding it again to fewer bits gives what one rounding would. */
static float round_to_odd(double x)
{
    float nearest = (float)x;
    uint32_t bits;
    memcpy(&bits, &nearest, sizeof bits);
    if ((double)nearest != x && !isnan(x))
        bits = (bits - (fabs((double)nearest) > fabs(x))) | 1U;
    memcpy(&nearest, &bits, sizeof bits);
    return nearest;
}

static int32_t round_to_i32(double x)
{
    const double shifter = 0x1.8p52; /* adding it leaves no bits for a fraction */
    if (isnan(x))
        return 0;
    return x >= INT32_MAX ? INT32_MAX : x <= INT32_MIN ? INT32_MIN : (int32_t)((x + shifter) - shifter);
}

static void narrow(const lw_kernels *kernels, void *dst, int dst_type, const double *src, size_t n)
{
    float odd[CHUNK];
    switch (dst_type) {
    case LW_F64: CAST_EACH((double *)dst, double, double) break;
    case LW_F32: CAST_EACH((float *)dst, float, double) break;
    case LW_I32:
        for (size_t i = 0; i < n; i++)
            ((int32_t *)dst)[i] = round_to_i32(src[i]);
        break;
    default:
        for (size_t i = 0; i < n; i++)
            odd[i] = round_to_odd(src[i]);
        convert_through_f32(kernels, dst, dst_type, odd, LW_F32, n);
    }
}

void lw_convert(const lw_kernels *kernels, void *dst, int dst_type, const void *src, int src_type, size_t n)
{
    /* float32 loses only int32's low bits, which every other type but these two would saturate or round away. */
    const bool loses_bits = src_type == LW_I32 && (dst_type == LW_I32 || dst_type == LW_BF16);
    if (src_type < LW_F64 && dst_type < LW_F64 && !loses_bits) {
        convert_through_f32(kernels, dst, dst_type, src, src_type, n);
        return;
    }
    double wide[CHUNK];
    for (size_t done = 0, count; done < n; done += count) {
        count = lw_min(n - done, CHUNK);
        const void *part = (const char *)src + (done << lw_type_shift(src_type));
        if (src_type != LW_F64) {
            widen(kernels, wide, part, src_type, count);
            part = wide;
        }
        narrow(kernels, (char *)dst + (done << lw_type_shift(dst_type)), dst_type, part, count);
    }
}
