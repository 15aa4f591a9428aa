#include "product_draws.h"

#include "kernels/portable/elements.h"

#include <math.h>

int product_type;

char *draw_floats(size_t n, bool has_specials)
{
    static const float specials[] = {NAN, INFINITY, -INFINITY};
    char *floats = buffer(product_type, n, product_type == LW_F16 ? TINY : PLAIN);
    for (size_t left = has_specials ? 1 + draw(2) : 0; left; left--) {
        const size_t place = draw(n);
        store_element(product_type, floats, place, specials[draw(3)]);
    }
    return floats;
}

matrix matrix_with_pitch(size_t rows, size_t columns, size_t pitch, bool has_specials)
{
    char *floats = draw_floats(((rows - 1) * pitch) + columns, has_specials);
    if (draw(5))
        return (matrix){floats, (ptrdiff_t)(pitch * ELEMENT)};
    return (matrix){floats + ((rows - 1) * pitch * ELEMENT), -(ptrdiff_t)(pitch * ELEMENT)};
}

matrix draw_matrix(size_t rows, size_t columns, bool has_specials)
{
    const size_t gap = draw(2) ? 0 : draw(4);
    return matrix_with_pitch(rows, columns, columns + gap, has_specials);
}

char *draw_row(matrix m, size_t rows)
{
    return m.first + ((ptrdiff_t)draw(rows) * m.pitch);
}

matrix draw_panel(size_t rows, size_t columns, bool has_specials)
{
    const size_t lanes = PRODUCT_LANES;
    const size_t readable = (columns + lanes - 1) / lanes * lanes;
    const matrix panel = draw_matrix(rows, readable, has_specials);
    for (ptrdiff_t r = 0; r < (ptrdiff_t)rows; r++)
        for (size_t n = columns; n < readable; n++)
            store_element(product_type, panel.first + (r * panel.pitch), n, NAN);
    return panel;
}

lw_sums draw_sums(size_t rows, size_t columns)
{
    const matrix dst = draw_matrix(rows, columns, !draw(4));
    tolerate(0, 1e-30); /* a zero may have either sign */
    lw_epilogue epilogue = draw_clamp();
    if (draw(3))
        epilogue.biases = (const float *)draw_floats(columns, !draw(8));
    if (draw(3)) {
        const matrix addend = draw(2) ? dst : draw_matrix(rows, columns, !draw(4));
        epilogue.addend = addend.first;
        epilogue.addend_pitch = addend.pitch;
    }
    return (lw_sums){.dst = dst.first, .pitch = dst.pitch, .rows = rows, .columns = columns, .epilogue = epilogue};
}
