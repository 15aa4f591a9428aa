/* The camera's arithmetic on one lane. */
#include "kernels/portable/chain/arithmetic.h"

#define EACH_VECTOR(i, vl, n, ...)                                                                                     \
    for (size_t i = 0, vl = 1; i < (n); i += vl) {                                                                     \
        __VA_ARGS__;                                                                                                   \
    }
#define v_block(n) ((size_t)1)
#define v_greater(a, b, vl) ((a) > (b) ? (a) : (b))
#define v_has_nan(x, vl) isnan(x)
#define load_floats(p, vl) (*(p))
#define store_floats(p, x, vl) (*(p) = (x))
#define v_within(x, low, high, vl) v_at_most(v_at_least(x, low, vl), high, vl)
#define v_beats(x, best, vl) (!((x) <= (best)) && !isnan(best))

#define CAMERA_TIER portable
#include "kernels/shared/camera/floats.h"
