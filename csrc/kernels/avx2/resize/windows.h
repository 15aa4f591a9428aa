/* The loads and stores of the shared bodies that shuffle windows of 16 bytes. A vector has one block of the tables. */
#pragma once
#include "kernels/avx2/bytes.h"

/* 32 bytes for each of a vector's blocks. */
LW_INLINE vi load_table(const void *first, const void *second)
{
    (void)second;
    return load_32(first);
}

LW_INLINE vi load_sixteens(const char *row, const ptrdiff_t *offsets)
{
    return load_halves(row + offsets[0], row + offsets[1]);
}

/* In order, `apart` bytes from each to the next. */
LW_INLINE void store_sixteens(void *dst, size_t apart, vi x)
{
    store_halves(dst, (char *)dst + apart, x);
}
