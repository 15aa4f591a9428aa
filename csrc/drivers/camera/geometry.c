/* Reads and checks a call's boxes or matrices. */
#include "drivers/camera/image.h"

#include <math.h>

/* Elements [start, start + n) of the whole array. Returns whether they are finite. */
static bool read_numbers(const lw_work *work, const lw_view *array, size_t start, size_t n, double *numbers)
{
    lw_view own = *array;
    own.rank = work->signatures[array->slot].rank;
    own.dims = work->signatures[array->slot].dims;
    lw_view_gather(work, &own, LW_F64, start, n, numbers);
    bool are_finite = true;
    for (size_t i = 0; i < n; i++)
        are_finite &= isfinite(numbers[i]) != 0;
    return are_finite;
}

bool lw_read_box(const lw_work *work, const lw_view *boxes, size_t item, double *box)
{
    return read_numbers(work, boxes, 4 * item, 4, box);
}

bool lw_are_projective(const lw_work *work, const lw_view *matrices)
{
    const lw_array *array = &work->signatures[matrices->slot];
    return array->dims[array->rank - 2].size == 3;
}

/* Long doubles hold the products of any three doubles. A determinant that is only the rounding of its terms is 0. */
static bool invert(const double *m, double *inverse)
{
    long double cofactors[9];
    long double determinant = 0;
    long double magnitude = 0;
    for (size_t row = 0; row < 3; row++) {
        const double *next = m + (3 * ((row + 1) % 3));
        const double *after = m + (3 * ((row + 2) % 3));
        for (size_t column = 0; column < 3; column++) {
            const long double added = (long double)next[(column + 1) % 3] * after[(column + 2) % 3];
            const long double subtracted = (long double)next[(column + 2) % 3] * after[(column + 1) % 3];
            cofactors[(3 * column) + row] = added - subtracted;
            if (row == 2) {
                determinant += m[6 + column] * (added - subtracted);
                magnitude += fabs(m[6 + column]) * (fabsl(added) + fabsl(subtracted));
            }
        }
    }
    for (size_t i = 0; i < 9; i++)
        inverse[i] = (double)(cofactors[i] / determinant);
    return fabsl(determinant) > magnitude * 0x1p-51L;
}

bool lw_read_matrix(const lw_work *work, const lw_view *matrices, size_t item, bool inverts, double *matrix)
{
    const size_t count = lw_are_projective(work, matrices) ? 9 : 6;
    const bool is_shared = work->signatures[matrices->slot].rank == 2;
    double given[9] = {[8] = 1};
    const bool is_finite = read_numbers(work, matrices, is_shared ? 0 : count * item, count, given);
    const bool has_inverse = invert(given, matrix);
    if (!inverts)
        memcpy(matrix, given, sizeof given);
    return is_finite && has_inverse;
}

void lw_drive_check_geometry(const lw_work *work, size_t begin, size_t end)
{
    const lw_geometry_check *job = work->parameters;
    double numbers[9];
    for (size_t item = begin; item < end; item++)
        if (job->are_matrices ? !lw_read_matrix(work, &job->items, item, false, numbers)
                              : !lw_read_box(work, &job->items, item, numbers))
            *work->rejected = true;
}
