/* The post-ops that no producer applies itself: passes over a tile, each a kernel and its instructions. */
#pragma once
#include "interface/view.h"

/* LW_PASS_REGISTERS keeps a few vectors of float32, `x`, in registers and runs these over them. `b` is the
 * instruction's data, float32 unless the name says otherwise, or its `value` for the _SCALAR forms. */
enum lw_opcode {
    LW_END,
    /* x = b, in the order of lw_type. */
    LW_LOAD_F32,
    LW_LOAD_F16,
    LW_LOAD_I8,
    LW_LOAD_U8,
    LW_LOAD_BF16,
    LW_LOAD_I16,
    LW_LOAD_U16,
    LW_LOAD_I32,
    LW_LOAD_BOOL,
    LW_LOAD_SCALAR,
    /* b = x, in the order of lw_type: to nearest even; integers saturate and take NaN as 0; bool is x != 0. */
    LW_STORE_F32,
    LW_STORE_F16,
    LW_STORE_I8,
    LW_STORE_U8,
    LW_STORE_BF16,
    LW_STORE_I16,
    LW_STORE_U16,
    LW_STORE_I32,
    LW_STORE_BOOL,
    /* x += value * b; vector tiers fuse the two. */
    LW_ADD_SCALED_F32,
    LW_ADD_SCALED_F16,
    LW_ADD_SCALED_I8,
    LW_ADD_SCALED_U8,
    LW_ADD_SCALAR,
    LW_SUB_SCALAR,
    LW_MUL_F16,
    LW_MUL,
    LW_MUL_SCALAR,
    LW_DIV,
    LW_DIV_SCALAR,
    /* LW_DIV_SCALAR for a divisor from 2^-60 to 2^6 and a quotient on its way into 8 or 16 bits: one below 2^-30 or
     * above 2^17 may be a little off. That lets vector tiers do without a division. */
    LW_QUANTIZE_SCALAR,
    LW_RSUB,
    LW_RSUB_SCALAR,
    LW_RDIV,
    LW_RDIV_SCALAR,
    /* NaN propagates, and x wins a tie. The scalar is never NaN. */
    LW_MAX_F16,
    LW_MAX,
    LW_MAX_SCALAR,
    LW_MIN_F16,
    LW_MIN,
    LW_MIN_SCALAR,
    /* x < 0 ? x * b : x. */
    LW_PRELU,
    LW_PRELU_SCALAR,
    /* x = 1 or 0. */
    LW_EQ,
    LW_EQ_SCALAR,
    LW_NE,
    LW_NE_SCALAR,
    LW_LT,
    LW_LT_SCALAR,
    LW_LE,
    LW_LE_SCALAR,
    LW_GT,
    LW_GT_SCALAR,
    LW_GE,
    LW_GE_SCALAR,
    /* x = condition ? x : b. Takes two instructions: the second only carries the condition, as bool data. */
    LW_SELECT,
    LW_SELECT_SCALAR,
    LW_ABS,
    LW_SQUARE,
    LW_SQRT,
    LW_ROUND,
    LW_OPCODE_COUNT
};

enum lw_operator {
    LW_OP_ADD,
    LW_OP_SUB,
    LW_OP_MAX,
    LW_OP_MIN,
    LW_OP_MUL,
    LW_OP_DIV,
    LW_OP_EQ,
    LW_OP_NE,
    LW_OP_LT,
    LW_OP_LE,
    LW_OP_GT,
    LW_OP_GE,
    LW_OP_COUNT
};

enum { LW_SUM_TERMS = 8 }; /* the most in LW_PASS_WEIGHTED_SUM */

enum lw_pass_kernel_id {
    LW_PASS_REGISTERS,
    /* Shortcuts: the same as LW_PASS_REGISTERS, for programs that have just these steps. [Some] are optional. */
    LW_PASS_QUANTIZE,     /* LOAD_F32 or _F16, QUANTIZE_SCALAR, [ROUND, ADD_SCALAR], STORE_I8 or _U8 */
    LW_PASS_ADD_BYTES,    /* LOAD, [MUL_SCALAR], ADD_SCALED, [MAX_SCALAR], [MIN_SCALAR], STORE; all I8 or all U8 */
    LW_PASS_EXTREME_F16,  /* LOAD_F16, MAX_F16 or MIN_F16, STORE_F16 */
    LW_PASS_WEIGHTED_SUM, /* LOAD_F32, [MUL_SCALAR], ADD_SCALED_F32 for each later term, STORE_F32 */
    /* Instructions (source, result), both float32; the source's `value` is the parameter, if there is one. */
    LW_PASS_EXP,
    LW_PASS_LOG,
    LW_PASS_TANH,
    LW_PASS_SIGMOID,
    LW_PASS_SILU,
    LW_PASS_GELU,
    LW_PASS_GELU_TANH,
    LW_PASS_ERF,
    LW_PASS_ELU,      /* alpha */
    LW_PASS_SOFTPLUS, /* beta, positive and finite */
    LW_PASS_MISH,
    LW_PASS_HARD_SWISH,
    LW_PASS_POW, /* the exponent; special cases as C's powf */
    /* Instructions (a, b, result), all of one type; the first `code` is an lw_operator. Integers saturate.
     * Floats have add, sub and mul; 8- and 16-bit integers add, sub, max and min; int32 all but div; float64 all.
     * Comparisons give 1 or 0 in the same type. */
    LW_PASS_BINARY_F32,
    LW_PASS_BINARY_F16,
    LW_PASS_BINARY_I8,
    LW_PASS_BINARY_U8,
    LW_PASS_BINARY_I16,
    LW_PASS_BINARY_U16,
    LW_PASS_BINARY_I32,
    LW_PASS_BINARY_F64,
    /* Instructions (a, b, result). A source's `code` is its type: int64, uint64, or float64, to each element of which
     * `value` is added as an lw_number's remainder. One source is finite. The result's `code` is an lw_operator: a
     * comparison, which is exact and gives bool, or add or sub, which give float64 and are exact for integers whose
     * result is below 2^52. The result overlaps no source. */
    LW_PASS_BINARY_WIDE,
    /* Instructions (bool condition, a, b, result), by element size in bits. */
    LW_PASS_SELECT_8,
    LW_PASS_SELECT_16,
    LW_PASS_SELECT_32,
    /* Instructions (float64 source, float32 result). */
    LW_PASS_NARROW,
    /* Instructions (source, result): no kernel, only the conversion and scatter of the result's binding. */
    LW_PASS_MOVE,
    LW_PASS_COUNT
};

typedef struct {
    int32_t code;
    float value;
    void *data;
} lw_instruction;

enum lw_access {
    LW_ACCESS_PRODUCED, /* data = the producer's tile */
    LW_ACCESS_BUFFER,   /* data = the buffer */
    LW_ACCESS_READ,     /* data = the view's elements, in place or gathered into the buffer */
    LW_ACCESS_PERIODIC, /* the view repeats every `period` elements, and is expanded into the buffer once */
    LW_ACCESS_CONSTANT, /* value = the view's one element */
    LW_ACCESS_PER_ROW,  /* value = the view's element, which is the same along a row of the chain */
    LW_ACCESS_WRITE     /* data = the view's elements, in place or scattered from the buffer after the pass */
};

/* Fills in one instruction before its pass runs. */
typedef struct {
    enum lw_access access;
    int32_t instruction;
    enum lw_type type; /* of the data, as the kernel sees it */
    bool may_invert;   /* a division may become a product with the reciprocal */
    bool is_exact;     /* a comparison sees the whole of its number, not the nearest float */
    size_t buffer;     /* byte offset into the chain's scratch */
    size_t period;
    lw_view view;
} lw_binding;

typedef struct {
    enum lw_pass_kernel_id kernel;
    int32_t first_instruction;
    int32_t first_binding;
    int32_t binding_count; /* those that change from tile to tile; an LW_ACCESS_WRITE comes last */
} lw_pass;

typedef struct {
    size_t tile;          /* the most elements in one run of the passes */
    size_t row;           /* no run crosses a multiple of this; 0 for no such rule */
    size_t scratch_bytes; /* the thread's own copy of the instructions, then the buffers */
    int32_t pass_count;
    int32_t instruction_count;
    int32_t fixed_count; /* the first bindings, made once by each thread */
    enum lw_type produced_type;
    bool is_bare; /* the produced values are the result's, so they may be written in place */
    const lw_pass *passes;
    const lw_instruction *instructions;
    const lw_binding *bindings;
    lw_view result;
} lw_chain;
