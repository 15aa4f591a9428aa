/* One kernel of pixel_max or pixel_average, at groupings of 2 and 4. For each inclusion, define
 *   KERNEL                its name;
 *   Element, BITS, KIND   the source's type, as in `float`, 32 and `f`;
 *   and one of AVERAGES, FLOAT_MAXIMA, or LOWEST and LARGER for maxima of integers. */
#include "kernels/kernels.h"

#include <riscv_vector.h>

#ifdef AVERAGES
#define RESULT_BITS 32
#else
#define RESULT_BITS BITS
#endif

#define GROUP m2
#define HALF_GROUP m1
#include "kernels/rvv/pool/pixels_body.h"

#define GROUP m4
#define HALF_GROUP m2
#include "kernels/rvv/pool/pixels_body.h"

/* Time goes with the grouping, so the smaller one pays where the larger would leave half of one of a few strips idle.
 */
static void KERNEL(const lw_planes *planes)
{
    assert(planes->columns >= planes->size);
    assert(((uintptr_t)planes->src | (uintptr_t)planes->dst | planes->src_row | planes->src_pixel) % (BITS / 8) == 0);
    const size_t short_strips = ((planes->channels - 1) / PASTE(__riscv_vsetvlmax_e, RESULT_BITS, m2)()) + 1;
    (short_strips % 2 && short_strips <= 5 ? PASTE(KERNEL, _, m2) : PASTE(KERNEL, _, m4))(planes);
}

#undef KERNEL
#undef Element
#undef BITS
#undef RESULT_BITS
#undef KIND
#undef AVERAGES
#undef FLOAT_MAXIMA
#undef LOWEST
#undef LARGER
