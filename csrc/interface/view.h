/* Element types, and how a stage sees an array. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum lw_type {
    LW_F32,
    LW_F16,
    LW_I8,
    LW_U8,
    LW_BF16,
    LW_I16,
    LW_U16,
    LW_I32,
    LW_BOOL,
    /* No result has the types below; they are converted as they are read. */
    LW_F64,
    LW_I64,
    LW_U32,
    LW_U64,
    LW_TYPE_COUNT
};

/* A number is the sum of the two. Only an integer beyond 2^53 has a remainder, which is below the value's last bit. */
typedef struct {
    double value, remainder;
} lw_number;

/* The slot of the call's Python numbers, which arrive as one array of lw_number. */
enum { LW_SCALARS_SLOT = -1, LW_MAX_VIEW_RANK = 40 };

typedef struct {
    size_t size;
    ptrdiff_t stride; /* bytes */
} lw_dim;

/* A stage numbers its elements 0, 1, 2... in the order it works in. A view maps that flat index to an address in one
 * of the call's arrays: its dims, outermost first, are the digits of the index. Each view merges dims on its own. */
typedef struct {
    int32_t slot;
    enum lw_type type;
    bool swapped;     /* the bytes of each element are in the foreign order */
    bool unaligned;   /* some element's address may not be a multiple of its size */
    int32_t rank;     /* at least 1, or 0 for a view that is left out */
    ptrdiff_t offset; /* bytes */
    const lw_dim *dims;
} lw_view;
