/* Reads the programs of the shortcuts, for a tier that has defined their loops:
 *   quantize(from, src, to, dst, divisor, zero_point, n)   for n >= SHORTEST_SHORTCUT;
 *   add_bytes(type, dst, a, b, scales, bounds, n)          likewise, and in place for multiples of that. */
#pragma once
#include "kernels/kernels.h"

#include <math.h>

/* LW_PASS_QUANTIZE, unless the row is short, the zero point is no small integer or the divisor is out of range. */
static bool try_to_quantize(const lw_instruction *program, size_t n)
{
    const bool shifts = program[2].code == LW_ROUND;
    const float zero_point = shifts ? program[3].value : 0;
    const lw_instruction *store = program + (shifts ? 4 : 2);
    const bool is_small_integer = zero_point >= -255 && zero_point <= 255 && zero_point == (float)(int)zero_point;
    if (n < SHORTEST_SHORTCUT || !is_small_integer || program[1].code != LW_QUANTIZE_SCALAR)
        return false;
#define FROM_TO(from, to) quantize(from, program->data, to, store->data, program[1].value, zero_point, n)
    if (program->code == LW_LOAD_F32)
        store->code == LW_STORE_I8 ? FROM_TO(LW_F32, LW_I8) : FROM_TO(LW_F32, LW_U8);
    else
        store->code == LW_STORE_I8 ? FROM_TO(LW_F16, LW_I8) : FROM_TO(LW_F16, LW_U8);
    return true;
}

/* Within these, no product underflows and no sum overflows the conversion. */
LW_INLINE bool is_moderate(float scale)
{
    return __builtin_fabsf(scale) >= 0x1p-60F && __builtin_fabsf(scale) <= 0x1p20F;
}

/* Rounding keeps the order of values, so bytes may be clamped to rounded bounds. */
LW_INLINE int as_byte(float bound, int type)
{
    const float least = type == LW_I8 ? INT8_MIN : 0;
    const float most = type == LW_I8 ? INT8_MAX : UINT8_MAX;
    return (int)rintf(bound < least ? least : bound > most ? most : bound);
}

/* LW_PASS_ADD_BYTES, unless the row is short, a scale is extreme, or a bound is NaN and so has become a load. */
static bool try_to_add_bytes(const lw_instruction *program, size_t n)
{
    const int type = program->code == LW_LOAD_I8 ? LW_I8 : LW_U8;
    const bool is_scaled = program[1].code == LW_MUL_SCALAR;
    const lw_instruction *add = is_scaled ? program + 2 : program + 1;
    const float scales[] = {is_scaled ? program[1].value : 1, add->value};
    const lw_instruction *step = add + 1;
    const float low = step->code == LW_MAX_SCALAR ? step++->value : -__builtin_inff();
    const float high = step->code == LW_MIN_SCALAR ? step++->value : __builtin_inff();
    const bool is_in_place = step->data == program->data || step->data == add->data;
    if (n < SHORTEST_SHORTCUT || step->code == LW_LOAD_SCALAR || !is_moderate(scales[0]) || !is_moderate(scales[1]) ||
        (is_in_place && n % SHORTEST_SHORTCUT))
        return false;
    const int bounds[] = {as_byte(low, type), as_byte(high, type)};
    if (type == LW_I8)
        add_bytes(LW_I8, step->data, program->data, add->data, scales, bounds, n);
    else
        add_bytes(LW_U8, step->data, program->data, add->data, scales, bounds, n);
    return true;
}
