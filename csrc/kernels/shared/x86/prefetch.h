/* Requests for cache lines that a loop will need. */
#pragma once
#include "kernels/kernels.h"

/* Asks for the line that is `ahead` bytes on from p, wherever that is. */
LW_INLINE void prefetch_line(const void *p, ptrdiff_t ahead)
{
    __builtin_prefetch((const void *)((uintptr_t)p + (uintptr_t)ahead));
}

/* Asks for the lines that a loop will reach a little after p. A prefetch past the end of an array is harmless. */
LW_INLINE void prefetch(const void *p, size_t bytes)
{
    LW_UNROLL for (size_t i = 0; i < bytes; i += 64) prefetch_line(p, 1024 + (ptrdiff_t)i);
}
