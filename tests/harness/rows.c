/* The slots of reductions, softmax and normalisations, against their formulas in float64. */
#include "harness.h"

#include <math.h>

enum { FLOAT = sizeof(float) };

static double term_of(int kernel, float x, float centre, float factor, size_t position)
{
    const float difference = x - centre;
    switch (kernel) {
    case LW_ROW_SUM: return difference;
    case LW_ROW_SQUARES: return difference * difference;
    case LW_ROW_FIND: return x == centre || isnan(x) ? (double)position : INFINITY;
    case LW_ROW_TIES: return difference == 0;
    case LW_ROW_TAIL: return difference == 0 || difference < -80 ? 0 : exp((double)difference);
    case LW_ROW_EXP: return difference < -80 ? 0 : exp((double)difference);
    case LW_ROW_SCALE: return difference * factor;
    case LW_ROW_SHIFT: return difference - factor;
    default: return x;
    }
}

static double joined(int kernel, double total, double term)
{
    if (kernel == LW_ROW_MAX)
        return term > total || isnan(term) ? term : total;
    if (kernel == LW_ROW_MIN || kernel == LW_ROW_FIND)
        return term < total || isnan(term) ? term : total;
    return total + term;
}

static void by_formula(int kernel, bool runs_along, const lw_row_block *block)
{
    for (size_t row = 0; row < (runs_along ? block->lines : block->n); row++) {
        double total = 0;
        for (size_t position = 0; position < (runs_along ? block->n : block->lines); position++) {
            const ptrdiff_t line = (ptrdiff_t)(runs_along ? row : position);
            const size_t column = runs_along ? position : row;
            const float x = ((const float *)(block->src + (line * block->src_pitch)))[column];
            const double term = term_of(kernel, x, block->centres[row], block->factors[row], position);
            total = position ? joined(kernel, total, term) : term;
            if (kernel >= LW_ROW_EXP)
                ((float *)(block->dst + (line * block->dst_pitch)))[column] = (float)term;
        }
        if (kernel <= LW_ROW_EXP)
            block->statistics[row] = (float)total;
    }
}

static bool has_powers(int kernel)
{
    return kernel == LW_ROW_TAIL || kernel == LW_ROW_EXP;
}

static float *draw_results(int kernel, size_t n)
{
    float *results = buffer(LW_F32, n, PLAIN);
    tolerate(has_powers(kernel) || kernel == LW_ROW_SQUARES ? 2e-6 : 0, 1e-40); /* either zero may be the greatest */
    return results;
}

static void check_block(int kernel, bool runs_along, size_t lines, size_t n)
{
    CASE(kernels, "row kernel %d %s, %zu x %zu", kernel, runs_along ? "along" : "across", lines, n)
    {
        const size_t rows = runs_along ? lines : n, pitch = n + draw(3), count = ((lines - 1) * pitch) + n;
        float *src = draw_results(kernel, count), *centres = buffer(LW_F32, rows, PLAIN);
        for (size_t left = draw(4); left; left--) {
            const size_t place = draw(count);
            src[place] = (float[]){NAN, -INFINITY, -70, INFINITY}[draw(has_powers(kernel) ? 3 : 4)];
        }
        for (size_t row = 0; has_powers(kernel) && row < rows; row++)
            centres[row] = 16 + fmaxf(centres[row] / 8, 0);
        lw_row_block block = {.src = (char *)src, .dst = (char *)src, .lines = lines, .n = n, .centres = centres};
        block.src_pitch = block.dst_pitch = (ptrdiff_t)(pitch * FLOAT);
        block.factors = buffer(LW_F32, rows, PLAIN);
        block.statistics = draw_results(kernel, rows);
        if (draw(2)) {
            block.dst = (char *)draw_results(kernel, lines * n);
            block.dst_pitch = (ptrdiff_t)(n * FLOAT);
        }
        if (kernels == tested)
            (runs_along ? kernels->rows.along : kernels->rows.across)[kernel](&block);
        else
            by_formula(kernel, runs_along, &block);
    }
}

void check_rows(void)
{
    for (int kernel = 0; kernel < LW_ROW_COUNT; kernel++) {
        for (const size_t *n = LENGTHS; *n; n++) {
            if (CHECKS(rows.along[kernel]))
                check_block(kernel, true, 1 + draw(*n < 300 ? 10 : 3), *n);
            if (CHECKS(rows.across[kernel]))
                check_block(kernel, false, 1 + draw(*n < 300 ? 20 : 3), *n);
        }
        if (CHECKS(rows.along[kernel]))
            check_block(kernel, true, 2, 8300); /* several pieces at any vector length */
    }
}
