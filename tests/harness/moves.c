/* The slots that copy, fill and transpose blocks. */
#include "harness.h"

#include <stdlib.h>

typedef enum { COPY, FILL, TRANSPOSE, ACROSS, STRIDED } move;

static const char *const NAMES[] = {"copy_rows", "fill_rows", "transpose", "transpose_across", "copy_strided"};
static const int TYPES[] = {LW_U8, LW_U16, LW_I32, LW_I64};
static const size_t SIDES[] = {1, 2, 3, 4, 5, 7, 8, 9, 16, 17, 24, 25, 31, 33, 70};

/* In elements. */
typedef struct {
    ptrdiff_t row, column;
} steps;

static ptrdiff_t either_way(ptrdiff_t step)
{
    return draw(4) ? step : -step;
}

/* Rows that are mostly adjacent, sometimes padded, and sometimes in reverse order. */
static steps by_rows(size_t columns, ptrdiff_t step)
{
    const size_t padding = draw(3) ? 0 : 1 + draw(5);
    return (steps){either_way((ptrdiff_t)((columns * labs(step)) + padding)), step};
}

static steps turned(steps s)
{
    return (steps){s.column, s.row};
}

static steps any_steps(size_t rows, size_t columns)
{
    const ptrdiff_t step = either_way(1 + (ptrdiff_t)draw(3));
    return draw(2) ? by_rows(columns, step) : turned(by_rows(rows, step));
}

/* The first element of a block in a buffer that holds no more than the block reaches. */
static char *place(int shift, size_t rows, size_t columns, steps s)
{
    const ptrdiff_t down = s.row * (ptrdiff_t)(rows - 1);
    const ptrdiff_t across = s.column * (ptrdiff_t)(columns - 1);
    char *start = buffer(TYPES[shift], labs(down) + labs(across) + 1, ANY);
    return start + (((down < 0 ? -down : 0) + (across < 0 ? -across : 0)) << shift);
}

static void check_steps(move kind, int shift, size_t rows, size_t columns, steps src, steps dst)
{
    CASE(kernels, "%s[%d] of %zu x %zu, from steps (%td, %td) to (%td, %td)", NAMES[kind], shift, rows, columns,
         src.row, src.column, dst.row, dst.column)
    {
        const lw_move_kernel slots[] = {kernels->copy_rows, kernels->fill_rows[shift], kernels->transpose[shift],
                                        kernels->transpose_across[shift], kernels->copy_strided[shift]};
        const ptrdiff_t size = (ptrdiff_t)1 << shift;
        char *target = place(shift, rows, columns, dst);
        slots[kind](&(lw_block){target, place(shift, rows, columns, src), rows, columns, dst.row * size,
                                dst.column * size, src.row * size, src.column * size});
    }
}

static void check_block(move kind, int shift, size_t rows, size_t columns)
{
    const steps dst = kind == STRIDED ? any_steps(rows, columns) : by_rows(columns, 1);
    const steps src = kind == COPY      ? by_rows(columns, 1)
                      : kind == FILL    ? (steps){either_way((ptrdiff_t)draw(3)), 0}
                      : kind == STRIDED ? any_steps(rows, columns)
                                        : turned(by_rows(rows, 1));
    check_steps(kind, shift, rows, columns, src, dst);
}

/* Narrow pixels at every pitch into a dense result, which tiers may do as byte shuffles. */
static void check_pixels(move kind, int shift)
{
    for (ptrdiff_t channels = 1; channels <= 6; channels++)
        for (ptrdiff_t pitch = -17; pitch <= 17; pitch++)
            for (ptrdiff_t step = kind == COPY ? 1 : -2; step <= 1; step++)
                check_steps(kind, shift, 48 + draw(40), channels, (steps){pitch, step}, (steps){channels, 1});
}

static void check_move(move kind, int shift)
{
    const size_t sides = sizeof SIDES / sizeof *SIDES;
    for (size_t i = 0; i < sides * sides; i++)
        check_block(kind, shift, SIDES[i / sides], SIDES[i % sides]);
    for (ptrdiff_t pitch = 288; kind == TRANSPOSE && pitch < 2048; pitch += 736) /* rows that start alike */
        for (size_t columns = 256; columns < 288; columns += 3)
            check_steps(kind, shift, 19, columns, (steps){1, 19}, (steps){pitch, 1});
    if (kind == COPY || kind == STRIDED)
        check_pixels(kind, shift);
    for (const size_t *n = LENGTHS; *n; n++) {
        for (size_t few = 1; few <= (*n < 300 ? 8 : 4); few++) {
            check_block(kind, shift, few, *n);
            check_block(kind, shift, *n, few);
        }
    }
}

void check_moves(void)
{
    if (CHECKS(copy_rows))
        check_move(COPY, 0);
    for (int shift = 0; shift < 4; shift++) {
        if (CHECKS(fill_rows[shift]))
            check_move(FILL, shift);
        if (CHECKS(transpose[shift]))
            check_move(TRANSPOSE, shift);
        if (CHECKS(transpose_across[shift]))
            check_move(ACROSS, shift);
        if (CHECKS(copy_strided[shift]))
            check_move(STRIDED, shift);
    }
}
