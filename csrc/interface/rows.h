/* Reductions, softmax and normalisations. A row is the elements that share one statistic.
 *
 * The source's elements are numbered by outer index, then position in the row, then column. With one column, a row's
 * elements follow each other. With more, rows lie side by side, and vectors run across them.
 * The chain of a reduction numbers its results by outer index and column; any other numbers them as the source does. */
#pragma once
#include "interface/view.h"

enum lw_row_operation {
    LW_ROWS_SUM,
    LW_ROWS_MEAN,
    LW_ROWS_MAX,
    LW_ROWS_MIN,
    LW_ROWS_ARGMAX,
    LW_ROWS_ARGMIN,
    LW_ROWS_SOFTMAX,
    LW_ROWS_LOG_SOFTMAX,
    LW_ROWS_STANDARDIZE, /* (x - mean) / sqrt(variance + epsilon) */
    LW_ROWS_RMS_NORM
};

/* LW_DRIVER_ROWS, in float32. A unit is `block` rows, which are read `chunk` positions at a time. If there is one
 * column and a row has several chunks, the block is 1.
 * LW_DRIVER_WIDE_ROWS, for reductions of one column in the source's own type, or in float64. It has no chunks. */
typedef struct {
    enum lw_row_operation operation;
    lw_view source;
    size_t outer, length, columns;
    size_t group; /* so many adjacent columns are one row; a block holds whole groups */
    size_t block, chunk;
    /* The bytes between positions, where kernels can take a block of some of the columns in place; else 0. */
    ptrdiff_t source_pitch, result_pitch;
    bool skips_chain; /* there are no post-ops, so a reduction may store more bits than float32 has */
    float epsilon;
} lw_rows;

/* Scratch holds so many times 8 bytes for each row of a block, rounded up to 16, and then two chunks of float32. */
enum { LW_ROW_STATISTICS = 3 };
