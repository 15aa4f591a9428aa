/* Those of vector.h's operations that products need, on single floats, for a baseline that has no vectors. */
#pragma once
#include "kernels/kernels.h"

typedef float vf;

enum { LANES = 1 };

#define v_splat(value, vl) ((float)(value))
#define v_add(a, b, vl) ((a) + (b))
#define v_sub(a, b, vl) ((a) - (b))
#define v_mul(a, b, vl) ((a) * (b))
#define v_multiply_add(sum, a, b) ((sum) + ((a) * (b)))
#define v_total(x) (x)
#define v_at_least(x, low, vl) ((x) < (low) ? (low) : (x))
#define v_at_most(x, high, vl) ((x) > (high) ? (high) : (x))
#define v_clamp(x, epilogue, vl) v_at_most(v_at_least(x, (epilogue)->low, vl), (epilogue)->high, vl)
#define v_load(type, data, at, vl) ((void)(vl), ((const float *)(data))[at])
#define v_store(type, data, at, x, vl) (((float *)(data))[at] = (x))
