/* Times the runs of a case. Its body both makes buffers and calls a kernel, so the clock stops while a buffer is
 * filled, and the longest stretch that is left is taken as the kernel's. */
#include "harness.h"

#include <math.h>
#include <stdio.h>
#include <time.h>

/* In nanoseconds. */
static double started, longest_stretch, quickest[2], totals[2];

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return ((double)time.tv_sec * 1e9) + (double)time.tv_nsec;
}

void start_clock(void)
{
    started = now();
}

void stop_clock(void)
{
    longest_stretch = fmax(longest_stretch, now() - started);
}

void begin_timed_case(void)
{
    quickest[0] = quickest[1] = INFINITY;
    longest_stretch = 0;
}

void end_timed_run(bool is_tier)
{
    quickest[is_tier] = fmin(quickest[is_tier], longest_stretch);
    longest_stretch = 0;
}

static void print_times(const double *times, const char *label)
{
    printf("%12.0f %12.0f %8.2fx  %s\n", times[1], times[0], times[0] / fmax(times[1], 1), label);
}

void print_time_header(void)
{
    printf("%12s %12s %9s  %s\n", "tier, ns", "plain C, ns", "ratio", "case");
}

void print_case_time(const char *label)
{
    print_times(quickest, label);
    totals[0] += quickest[0];
    totals[1] += quickest[1];
}

void print_total_time(void)
{
    print_times(totals, "all of those");
    totals[0] = totals[1] = 0;
}
