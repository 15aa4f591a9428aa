/* The kernels to which the avx512 tier hands what is too narrow for its vectors, or too rare to have twice. */
#pragma once
#include "kernels/kernels.h"

void lw_copy_rows_avx2(const lw_block *block);
void lw_transpose_32_avx2(const lw_block *block);
void lw_blend_fixed_i16_i8_avx2(const lw_blend *b);
void lw_blend_fixed_i16_u8_avx2(const lw_blend *b);
void lw_filter_split_u8_avx2(const lw_filter *f);
void lw_channels_f32_avx2(const lw_channels *channels);
void lw_channels_f16_avx2(const lw_channels *channels);
bool lw_max_avx2(const lw_windows *windows, enum lw_type type);
bool lw_average_avx2(const lw_windows *windows, enum lw_type type);
