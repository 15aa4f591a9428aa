/* How drivers get threads and scratch memory. */
#pragma once

#include "runtime/scratch.h"

/* Does units [begin, end). `scratch` is the running thread's own, 64-byte aligned, and holds leftovers. */
typedef void (*lw_task)(const void *context, size_t begin, size_t end, void *scratch);

/* Covers [0, units) exactly once with a few contiguous, non-empty ranges, and returns when all are done.
 * `max_threads` is the most threads the work is worth, at about one for every 10 microseconds it would take alone.
 * 1 runs it here as a single range. Do not cap it: it also decides how finely to cut, and whether to wake sleepers.
 * Needs a successful lw_reserve_scratch of at least `scratch_bytes` on this thread. Tasks must not call it. */
void lw_parallel(lw_task task, const void *context, size_t units, size_t scratch_bytes, size_t max_threads);
