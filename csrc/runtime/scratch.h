/* One block of working memory per thread, reused between calls and freed when the thread exits. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Grows the calling thread's block to at least `bytes`, losing its contents; false if that cannot be allocated.
 * A call reserves before it writes anything, so that running out of memory leaves the result untouched. */
bool lw_reserve_scratch(size_t bytes);

/* The first `bytes` of the calling thread's block, which must have been reserved. 64-byte aligned; NULL for none. */
void *lw_scratch(size_t bytes);
