/* One element of each type to and from float32, in plain C. */
#pragma once
#include "kernels/kernels.h"

#include <math.h>

LW_INLINE uint32_t bits_of(float x)
{
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

LW_INLINE float float_of(uint32_t bits)
{
    float x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

LW_INLINE float from_f16(uint16_t half)
{
    /* Moved into place, the bits are the value times 2^-112, subnormals included. */
    const uint32_t moved = (uint32_t)(half & 0x7FFF) << 13;
    const uint32_t magnitude = moved >= 0x0F800000 ? moved | 0x7F800000 : bits_of(float_of(moved) * 0x1p112F);
    return float_of(magnitude | (uint32_t)(half & 0x8000) << 16);
}

LW_INLINE uint16_t to_f16(float x)
{
    const uint32_t sign = bits_of(x) >> 16 & 0x8000;
    const uint32_t magnitude = bits_of(x) & 0x7FFFFFFF;
    if (magnitude >= 0x47800000) /* 65536 */
        return sign | (magnitude > 0x7F800000 ? 0x7E00 : 0x7C00);
    if (magnitude < 0x38800000) /* subnormal: the last bit of a sum near 0.5 is worth 2^-24 */
        return sign | (bits_of(float_of(magnitude) + 0.5F) - bits_of(0.5F));
    return sign | (magnitude - 0x38000000 + 0xFFF + (magnitude >> 13 & 1)) >> 13;
}

LW_INLINE uint16_t to_bf16(float x)
{
    return isnan(x) ? 0x7FC0 : (bits_of(x) + 0x7FFF + (bits_of(x) >> 16 & 1)) >> 16;
}

/* rintf is a library call on baseline x86-64. */
LW_INLINE float round_even(float x)
{
    return fabsf(x) < 0x1p23F ? copysignf((fabsf(x) + 0x1p23F) - 0x1p23F, x) : x;
}

LW_INLINE int32_t to_integer(float x, int32_t low, int32_t high)
{
    if (isnan(x))
        return 0;
    return x <= (float)low ? low : x >= (float)high ? high : (int32_t)round_even(x);
}

LW_INLINE float load_element(int type, const void *data, size_t i)
{
    switch (type) {
    case LW_F32: return ((const float *)data)[i];
    case LW_F16: return from_f16(((const uint16_t *)data)[i]);
    case LW_BF16: return float_of((uint32_t)((const uint16_t *)data)[i] << 16);
    case LW_I8: return ((const int8_t *)data)[i];
    case LW_U8: return ((const uint8_t *)data)[i];
    case LW_I16: return ((const int16_t *)data)[i];
    case LW_U16: return ((const uint16_t *)data)[i];
    case LW_I32: return (float)((const int32_t *)data)[i];
    default: return (float)(((const uint8_t *)data)[i] != 0);
    }
}

LW_INLINE void store_element(int type, void *data, size_t i, float x)
{
    switch (type) {
    case LW_F32: ((float *)data)[i] = x; break;
    case LW_F16: ((uint16_t *)data)[i] = to_f16(x); break;
    case LW_BF16: ((uint16_t *)data)[i] = to_bf16(x); break;
    case LW_I8: ((int8_t *)data)[i] = (int8_t)to_integer(x, INT8_MIN, INT8_MAX); break;
    case LW_U8: ((uint8_t *)data)[i] = (uint8_t)to_integer(x, 0, UINT8_MAX); break;
    case LW_I16: ((int16_t *)data)[i] = (int16_t)to_integer(x, INT16_MIN, INT16_MAX); break;
    case LW_U16: ((uint16_t *)data)[i] = (uint16_t)to_integer(x, 0, UINT16_MAX); break;
    case LW_I32: ((int32_t *)data)[i] = to_integer(x, INT32_MIN, INT32_MAX); break;
    default: ((uint8_t *)data)[i] = x != 0;
    }
}
