#define LW_LMUL 2
#include "kernels/rvv/resize/blend.h"

void lw_blend_short_rvv(const lw_blend *b, enum lw_blend_id id)
{
    switch (id) {
        ALL_BLENDS(SHORT_CASE)
    default: __builtin_unreachable();
    }
}
