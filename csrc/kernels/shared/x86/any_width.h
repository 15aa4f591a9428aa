/* The bodies in this folder are written for vectors of any width. Before it includes this, a tier defines
 *   vf, vi            vectors of floats and of integers;
 *   MM(name)          the intrinsic of that width, such as MM(add_ps).
 * Its headers also give the v_ operations, and functions of the same names for what differs between the widths. */
#pragma once
#include "kernels/shared/x86/prefetch.h"

#include <immintrin.h>

enum { VECTOR_BYTES = sizeof(vi) };

typedef vi unaligned_vi __attribute__((aligned(1)));

#define NONE MM(set1_epi32)(0)

/* Keeps a value in its register. GCC would load it again for each use, and loads are what is scarce. */
#define HOLD(vector) __asm__("" : "+v"(vector))

LW_INLINE vi load_whole(const void *p)
{
    return *(const unaligned_vi *)p;
}
LW_INLINE void store_whole(void *p, vi v)
{
    *(unaligned_vi *)p = v;
}

/* The same sum as an addition gives, from the other pair of Zen's ports. */
LW_INLINE vf add_by_multiplier(vf sum, vf x)
{
    vf one = MM(set1_ps)(1);
    HOLD(one);
    return MM(fmadd_ps)(x, one, sum);
}

/* For an x that was loaded as `type`: conversions share their ports with additions. */
LW_INLINE vf add_loaded(vf sum, vf x, int type)
{
    return type == LW_F32 ? MM(add_ps)(sum, x) : add_by_multiplier(sum, x);
}
