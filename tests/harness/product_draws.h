/* What the cases of products draw, in the type that is being checked. */
#pragma once
#include "harness.h"

extern int product_type;

#define ELEMENT ((size_t)1 << lw_type_shift(product_type))
#define PRODUCT product[product_type]
#define PRODUCT_LANES (tested_tuning.product_vector_bytes / ELEMENT)
#define PRODUCT_CASE(kernels, format, ...)                                                                             \
    CASE(kernels, "%s " format, product_type == LW_F16 ? "f16" : "f32", __VA_ARGS__)

/* Rows of elements, of which the first and the last in memory touch the ends of their buffer. */
typedef struct {
    char *first;
    ptrdiff_t pitch;
} matrix;

/* Their sums of products are exact, so that order does not show. Specials are few enough that most sums stay finite. */
char *draw_floats(size_t n, bool has_specials);
matrix matrix_with_pitch(size_t rows, size_t columns, size_t pitch, bool has_specials);
matrix draw_matrix(size_t rows, size_t columns, bool has_specials);
char *draw_row(matrix m, size_t rows);

/* What a kernel may read beyond the columns is NaN, which must reach no sum. */
matrix draw_panel(size_t rows, size_t columns, bool has_specials);
lw_sums draw_sums(size_t rows, size_t columns);

void check_winograd(void);
