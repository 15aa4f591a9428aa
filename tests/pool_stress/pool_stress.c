/* Holds the thread pool, the scratch memory and the float mode to their contracts. Exits non-zero on a failure. */
#define _GNU_SOURCE
#include <fenv.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "interface/runtime.h"
#include "runtime/float_mode.h"
#include "runtime/threads.h"

#define CHECK(condition)                                                                                               \
    do {                                                                                                               \
        if (!(condition)) {                                                                                            \
            fprintf(stderr, "%s:%d: %s failed\n", __func__, __LINE__, #condition);                                     \
            _exit(1);                                                                                                  \
        }                                                                                                              \
    } while (0)

enum { MAX_UNITS = 300, CALLERS = 4, THREADS = 4, TIMEOUT_SECONDS = 120 };

static void parallel(lw_task task, const void *context, size_t units, size_t scratch_bytes, size_t max_threads)
{
    CHECK(lw_reserve_scratch(scratch_bytes));
    lw_parallel(task, context, units, scratch_bytes, max_threads);
}

struct coverage {
    int *visits; /* not atomic, so that ThreadSanitizer sees any missing order */
    size_t scratch_bytes;
};

static void visit(const void *context, size_t begin, size_t end, void *scratch)
{
    const struct coverage *coverage = context;
    CHECK(begin < end && (uintptr_t)scratch % 64 == 0);
    if (coverage->scratch_bytes)
        memset(scratch, 1, coverage->scratch_bytes);
    for (size_t unit = begin; unit < end; unit++)
        coverage->visits[unit]++;
}

static void cover_at_random(unsigned seed, int jobs)
{
    while (jobs--) {
        int visits[MAX_UNITS] = {0};
        size_t units = rand_r(&seed) % (jobs % 2 ? MAX_UNITS : 10);
        struct coverage coverage = {visits, (size_t)(rand_r(&seed) % 4) * (rand_r(&seed) % 3000)};
        parallel(visit, &coverage, units, coverage.scratch_bytes, rand_r(&seed) % 20);
        for (size_t unit = 0; unit < MAX_UNITS; unit++)
            CHECK(visits[unit] == (unit < units));
        if (jobs % 50 == 0) {
            usleep(rand_r(&seed) % 400); /* around the time the workers fall asleep */
            lw_set_num_threads(1 + rand_r(&seed) % 8);
        }
    }
}

static void *caller(void *seed)
{
    cover_at_random(*(unsigned *)seed, 3000);
    return NULL;
}

static void test_concurrent_callers_cover_every_unit_once(void)
{
    pthread_t callers[CALLERS];
    unsigned seeds[CALLERS];
    for (unsigned i = 0; i < CALLERS; i++) {
        seeds[i] = i;
        CHECK(pthread_create(&callers[i], NULL, caller, &seeds[i]) == 0);
    }
    for (unsigned i = 0; i < CALLERS; i++)
        pthread_join(callers[i], NULL);
}

static atomic_size_t counted;

static void count(const void *context, size_t begin, size_t end, void *scratch)
{
    (void)context, (void)scratch;
    CHECK(begin < end);
    counted += end - begin;
}

static void test_ranges_do_not_overflow(void)
{
    counted = 0;
    parallel(count, NULL, SIZE_MAX, 0, SIZE_MAX);
    CHECK(counted == SIZE_MAX);
}

static void test_failed_reservation_keeps_the_scratch(void)
{
    CHECK(lw_reserve_scratch(100));
    void *before = lw_scratch(100);
    CHECK(!lw_reserve_scratch(SIZE_MAX) && lw_scratch(100) == before);
}

static bool rounds_up(void)
{
    volatile float one = 1, tiny = 0x1p-30f, sum = one + tiny;
    return sum > 1;
}

static pthread_t attendees[THREADS];

/* Returns only once THREADS threads are in it together. */
static void meet(const void *context, size_t begin, size_t end, void *scratch)
{
    (void)scratch;
    CHECK(end == begin + 1);
    attendees[begin] = pthread_self();
    if (!pthread_equal(pthread_self(), *(const pthread_t *)context)) {
        sigset_t blocked;
        pthread_sigmask(SIG_BLOCK, NULL, &blocked);
        CHECK(sigismember(&blocked, SIGINT) && !rounds_up());
    }
    for (counted++; counted < THREADS;)
        usleep(100);
}

static void hold_a_meeting(void)
{
    pthread_t self = pthread_self();
    counted = 0;
    parallel(meet, &self, THREADS, 0, SIZE_MAX);
}

/* Runs first: the workers start from a caller whose rounding is not the default. */
static void test_workers_start_and_wake_in_the_default_mode(void)
{
    fesetround(FE_UPWARD);
    hold_a_meeting();
    usleep(20000);
    hold_a_meeting();
    fesetround(FE_TONEAREST);
}

static void test_float_mode_is_set_and_restored(void)
{
    fesetround(FE_UPWARD);
    lw_float_mode callers = lw_float_mode_enter();
    CHECK(!rounds_up());
    lw_float_mode_leave(callers);
    CHECK(rounds_up());
    fesetround(FE_TONEAREST);
}

/* ThreadSanitizer supports neither threads after a fork nor a handler that waits for another thread. */
#ifndef __SANITIZE_THREAD__

static atomic_int stalled;
static atomic_bool released;

static void stall(int signal)
{
    (void)signal;
    for (stalled++; !released;) {
    }
}

static void test_stalled_workers_delay_nobody(void)
{
    hold_a_meeting();
    usleep(20000);
    struct sigaction action = {.sa_handler = stall}, previous;
    sigaction(SIGILL, &action, &previous); /* one of the few that workers leave unblocked */
    for (int i = 0; i < THREADS; i++)
        if (!pthread_equal(attendees[i], pthread_self()))
            pthread_kill(attendees[i], SIGILL);
    while (stalled < THREADS - 1)
        usleep(100);
    counted = 0;
    parallel(count, NULL, 1000, 0, SIZE_MAX);
    CHECK(counted == 1000);
    released = true;
    sigaction(SIGILL, &previous, NULL);
}

static void expect_from_a_child(void (*test)(void))
{
    pid_t child = fork();
    if (child == 0) {
        alarm(TIMEOUT_SECONDS);
        test();
        _exit(0);
    }
    int status;
    CHECK(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}

static void fork_from_one_unit(const void *context, size_t begin, size_t end, void *scratch)
{
    (void)context, (void)end, (void)scratch;
    if (begin == 0)
        expect_from_a_child(hold_a_meeting);
}

static void test_fork_while_the_pool_is_busy(void)
{
    for (int i = 0; i < 5; i++)
        parallel(fork_from_one_unit, NULL, THREADS, 0, SIZE_MAX);
}

static void *nothing(void *argument)
{
    return argument;
}

static void work_where_no_thread_can_start(void)
{
    pthread_attr_t impossible;
    pthread_t thread;
    pthread_attr_init(&impossible);
    pthread_attr_setstacksize(&impossible, (size_t)1 << 60);
    CHECK(pthread_setattr_default_np(&impossible) == 0 && pthread_create(&thread, NULL, nothing, NULL) != 0);
    cover_at_random(1, 200);
}

static void test_failed_thread_starts(void)
{
    expect_from_a_child(work_where_no_thread_can_start);
}

#endif

int main(void)
{
    alarm(TIMEOUT_SECONDS); /* a hang is a failure */
    void (*const tests[])(void) = {
        test_workers_start_and_wake_in_the_default_mode,
        test_float_mode_is_set_and_restored,
        test_ranges_do_not_overflow,
        test_failed_reservation_keeps_the_scratch,
        test_concurrent_callers_cover_every_unit_once,
#ifndef __SANITIZE_THREAD__
        test_stalled_workers_delay_nobody,
        test_fork_while_the_pool_is_busy,
        test_failed_thread_starts,
#endif
    };
    for (size_t i = 0; i < sizeof tests / sizeof *tests; i++) {
        lw_set_num_threads(THREADS);
        tests[i]();
    }
    printf("pool_stress: %zu tests passed\n", sizeof tests / sizeof *tests);
    return 0;
}
