/* Where a stage finds the operands of its lw_epilogue, which kernels/epilogue.h describes. */
#pragma once
#include "interface/chain.h"

/* One of the steps that make up the scale and the bias. The driver says what the operand is a view over. */
typedef struct {
    enum lw_operator code; /* add, sub, mul or div */
    lw_view operand;
} lw_affine_step;

/* A number of the call, which is not NaN, or else a constant. That of an open side is infinite. */
typedef struct {
    lw_view number;
    float constant;
} lw_bound;

typedef struct {
    size_t affine_count;
    const lw_affine_step *affine;
    lw_view addend;
    bool clamps;
    lw_bound low, high;
} lw_epilogue_operands;
