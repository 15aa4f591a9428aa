/* Memory that a driver will need for its next unit. Kernels fetch a little of it with each tile, so that it arrives
 * while they compute: the hardware's prefetchers lose track of rows that are visited a few at a time. */
#pragma once
#include <stddef.h>
#include <stdint.h>

enum { LW_LINE_BYTES = 64, LW_MOST_STREAMS = 6 };

/* What is left of some evenly spaced rows. */
typedef struct {
    uintptr_t next, row_end;
    size_t rows, row_bytes;
    ptrdiff_t pitch;
    size_t lines_in_a_step;
} lw_stream;

typedef struct {
    size_t count;
    lw_stream streams[LW_MOST_STREAMS];
} lw_lookahead;

/* Takes one step. Any address may be fetched. */
void lw_look_ahead(lw_lookahead *ahead);
