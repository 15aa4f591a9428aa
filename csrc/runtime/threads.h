/* How drivers get threads and scratch memory. */
#pragma once

#include "runtime/scratch.h"

/* Does units [begin, end). `scratch` is the running thread's own, 64-byte aligned, and holds leftovers. */
typedef void (*lw_task)(const void *context, size_t begin, size_t end, void *scratch);

/* Covers [0, units) exactly once with a few contiguous, non-empty ranges, and returns when all are done.
 * `max_threads` is the most threads the work is worth, however many there are: 1 runs it here as a single range, and a
 * figure well above the thread count lets the work be cut finer, to balance it.
 * Needs a successful lw_reserve_scratch of at least `scratch_bytes` on this thread. Tasks must not call it. */
void lw_parallel(lw_task task, const void *context, size_t units, size_t scratch_bytes, size_t max_threads);
