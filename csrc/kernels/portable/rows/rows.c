/* The row kernels on one lane. */
#include "kernels/portable/chain/arithmetic.h"

enum { TAKES_PAIRS = true };

#define v_lanes() ((size_t)1)
#define load_floats(p, vl) (*(p))
#define store_floats(p, x, vl) (*(p) = (x))
#define v_first(fresh, old, vl) (fresh)
#define v_positions(vl) 0.0F
#define v_total(x) (x)
#define v_greatest(x) (x)
#define v_least(x) (x)

#define ROWS_TIER portable
#include "kernels/shared/rows/slots.h"
