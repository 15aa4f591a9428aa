/* The table of micro-kernels. Each tier overwrites the slots that it does better than its parent. Portable C fills all
 * but those that pay only with vectors, which lowering takes only from a tier that has them.
 * Kernels never allocate, fail or touch bytes outside their rows. Counts are elements and strides are signed bytes.
 * Pointers and strides are multiples of the element size unless a slot says otherwise. */
#pragma once
#include "kernels/epilogue.h"
#include "kernels/product.h"
#include "kernels/resize.h"
#include "kernels/rows.h"
#include "lanewise.h"

#include <assert.h>
#include <stdbool.h>
#include <string.h>

#define LW_INLINE static inline __attribute__((always_inline))
#define LW_UNROLL _Pragma("GCC unroll 16")
#define LW_EACH(i, count) LW_UNROLL for (size_t i = 0; i < (count); i++) /* NOLINT(bugprone-macro-parentheses) */
#define LW_ASSUME(condition) (assert(condition), (condition) ? (void)0 : __builtin_unreachable())
#define PASTE_NOW(a, b, c) a##b##c
#define PASTE(a, b, c) PASTE_NOW(a, b, c)

/* Defines a kernel as one call of a body that several share. The call has the kernel's `arguments`. */
#define LW_KERNEL(name, Arguments, ...)                                                                                \
    static void name(const Arguments *arguments)                                                                       \
    {                                                                                                                  \
        __VA_ARGS__;                                                                                                   \
    }

LW_INLINE size_t lw_min(size_t a, size_t b)
{
    return a < b ? a : b;
}
LW_INLINE size_t lw_max(size_t a, size_t b)
{
    return a > b ? a : b;
}

/* log2 of the element size. */
LW_INLINE int lw_type_shift(int type)
{
    static const uint8_t shifts[LW_TYPE_COUNT] = {
        [LW_F32] = 2, [LW_F16] = 1, [LW_BF16] = 1, [LW_I16] = 1, [LW_U16] = 1,
        [LW_I32] = 2, [LW_F64] = 3, [LW_I64] = 3,  [LW_U32] = 2, [LW_U64] = 3,
    };
    return shifts[type];
}

/* One pass over n elements; interface/chain.h gives each one's instructions. A result may be exactly one of the
 * sources, and overlaps them in no other way. */
typedef void (*lw_pass_kernel)(const lw_instruction *program, size_t n);

/* Dense rows of n elements through an epilogue without an addend, each step rounded. It has scales, biases or both:
 * one for each row, or for each column. dst may be exactly src. */
typedef struct {
    char *dst;
    const char *src;
    size_t rows, n;
    bool by_rows;
    lw_epilogue epilogue;
} lw_scaled_rows;

/* A block of rows x columns elements to copy; the two sides do not overlap. */
typedef struct {
    char *dst;
    const char *src;
    size_t rows, columns;
    ptrdiff_t dst_row, dst_column, src_row, src_column;
} lw_block;

/* The same copy with rows and columns exchanged. */
LW_INLINE lw_block lw_block_turned(lw_block b)
{
    return (lw_block){b.dst, b.src, b.columns, b.rows, b.dst_column, b.dst_row, b.src_column, b.src_row};
}

typedef void (*lw_move_kernel)(const lw_block *block);

#include "kernels/camera.h"
#include "kernels/pool.h"

typedef struct lw_kernels {
    lw_pass_kernel passes[LW_PASS_COUNT]; /* portable C has neither the shortcuts nor LW_PASS_BINARY_F16 */
    void (*scale[LW_F16 + 1])(const lw_scaled_rows *rows); /* not in portable C */

    /* Columns are single bytes, adjacent on both sides. Any alignment. */
    lw_move_kernel copy_rows;
    /* By log2 of the element size. */
    lw_move_kernel fill_rows[4];        /* dst_column is one element, src_column is 0 */
    lw_move_kernel transpose[4];        /* dst_column and src_row are one element */
    lw_move_kernel transpose_across[4]; /* the same, finishing a few rows of the result at a time */
    lw_move_kernel copy_strided[4];     /* any strides */

    lw_pool_kernels pool;

    lw_resize_kernels resize;

    lw_product_kernels product[LW_F16 + 1]; /* by type; float16 is not in portable C */

    lw_row_kernels rows;

    lw_camera_kernels camera;
} lw_kernels;

/* Each file of a tier has a function that puts its kernels in their slots. The tier's tier.c calls it with this. */
#define LW_INSTALL(installer)                                                                                          \
    void installer(lw_kernels *kernels);                                                                               \
    installer(kernels)

/* Likewise for a file that declares what lowering must know of its kernels. */
#define LW_TUNE(tuner)                                                                                                 \
    void tuner(lw_tuning *tuning);                                                                                     \
    tuner(tuning)
