/* The thread pool. It runs one job at a time; a caller that finds it busy works alone.
 *
 * A job is cut into one share per thread, and each share into a few pieces, which halve so that threads end together. A
 * thread claims the pieces of its own share first, so repeated calls find their data in the same core's cache, and then
 * whatever is left of the others'. The caller does so too, and therefore only ever waits for pieces that are already
 * running. */
#include "runtime/threads.h"

#include <assert.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <time.h>

#include "interface/runtime.h"
#include "runtime/float_mode.h"

enum {
    CACHE_LINE = 64,
    MAX_PIECES = 6,      /* per share; tasks refill their row caches in each */
    TICKETS_PER_JOB = 8, /* a ticket is the job's number times this, plus the share's unclaimed pieces */
    POLLS_PER_CLOCK_READ = 32,
    SPIN_NANOSECONDS = 100000, /* bridges the Python between two calls */

    /* Waking a worker costs the caller up to 12 microseconds, and it arrives some 60 later (measured under KVM).
     * So sleepers are woken only for a job worth this many threads, or for a burst of calls that has lasted so long. */
    WAKE_WORTH = 12,
    WAKE_BURST_NANOSECONDS = 250000,
};

/* Before GCC 13, exchanging a single byte on RISC-V is a call into libatomic. */
typedef atomic_int atomic_flag_word;

/* One thread's place in the pool. Seat 0 is the caller's. */
struct seat {
    alignas(CACHE_LINE) _Atomic uint64_t ticket;
    atomic_flag_word asleep;
    sem_t alarm; /* unlike a condition variable, posting never waits for a descheduled thread */
};

static struct seat seats[LW_MAX_THREADS];

/* A claimed piece keeps the job from ending, so its plain fields are safe to read after a claim. The atomic ones are
 * needed before; if they already describe a later job, every claim fails. */
static struct {
    alignas(CACHE_LINE) lw_task task;
    const void *context;
    size_t units;
    size_t pieces_per_share;
    atomic_size_t shares;
    atomic_size_t scratch_bytes;
    alignas(CACHE_LINE) _Atomic uint64_t unfinished_pieces;
} job;

static struct {
    atomic_flag_word busy; /* its holder owns the plain fields */
    uint64_t jobs;
    size_t seated;
    int64_t burst_began, last_job_ended;
    atomic_size_t wanted;
    atomic_flag_word start_failed; /* stops every call from trying again */
} pool = {.wanted = 1};

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

static int64_t nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static void relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__riscv)
    __asm__ volatile(".insn i 0x0F, 0, zero, zero, 0x010"); /* Zihintpause's `pause`, a no-op elsewhere */
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

/* Spins, then sleeps, until `*word` is in [low, high]. Whoever makes it so must then wake the seat. */
static void await(struct seat *seat, _Atomic uint64_t *word, uint64_t low, uint64_t high)
{
    int64_t bedtime = 0;
    for (unsigned polls = 1; atomic_load(word) - low > high - low; polls++) {
        relax();
        if (polls % POLLS_PER_CLOCK_READ != 0)
            continue;
        if (bedtime == 0) {
            bedtime = nanoseconds() + SPIN_NANOSECONDS;
        } else if (nanoseconds() < bedtime) {
            if (seat != seats)
                sched_yield(); /* an idle worker may be sitting on the caller's core */
        } else {
            atomic_store(&seat->asleep, true);
            bool arrived = atomic_load(word) - low <= high - low;
            if (!arrived || !atomic_exchange(&seat->asleep, false))
                while (sem_wait(&seat->alarm) != 0) {
                } /* a signal interrupted the caller */
            bedtime = 0;
        }
    }
}

static void wake(struct seat *seat)
{
    if (atomic_load(&seat->asleep) && atomic_exchange(&seat->asleep, false))
        sem_post(&seat->alarm);
}

/* Takes the next piece of a share. Returns how many were unclaimed before, or 0 if job `number` has none left there. */
static size_t claim(struct seat *seat, uint64_t number)
{
    uint64_t ticket = atomic_load(&seat->ticket);
    while (ticket / TICKETS_PER_JOB == number && ticket % TICKETS_PER_JOB != 0)
        if (atomic_compare_exchange_weak(&seat->ticket, &ticket, ticket - 1))
            return ticket % TICKETS_PER_JOB;
    return 0;
}

static size_t first_unit(size_t share, size_t shares)
{
    return job.units / shares * share + job.units % shares * share / shares; /* units * share could overflow */
}

static void run_piece(size_t share, size_t shares, size_t unclaimed, void *scratch)
{
    size_t end = first_unit(share + 1, shares);
    size_t left = (end - first_unit(share, shares)) >> (job.pieces_per_share - unclaimed);
    if (left)
        job.task(job.context, end - left, unclaimed > 1 ? end - left / 2 : end, scratch);
}

static void run_unclaimed_pieces(size_t own_share, uint64_t number, void *scratch)
{
    size_t shares = atomic_load(&job.shares);
    for (size_t visited = 0; visited < shares; visited++) {
        size_t share = (own_share + visited) % shares;
        for (size_t unclaimed; (unclaimed = claim(&seats[share], number)) != 0;) {
            run_piece(share, shares, unclaimed, scratch);
            if (atomic_fetch_sub(&job.unfinished_pieces, 1) == 1)
                wake(&seats[0]);
        }
    }
}

static void *worker(void *own_seat)
{
    struct seat *seat = own_seat;
    lw_float_mode_enter(); /* for good: nothing else runs on this thread */
    for (uint64_t number = 0;;) {
        await(seat, &seat->ticket, (number + 1) * TICKETS_PER_JOB, UINT64_MAX);
        number = atomic_load(&seat->ticket) / TICKETS_PER_JOB;
        size_t scratch_bytes = atomic_load(&job.scratch_bytes);
        if (lw_reserve_scratch(scratch_bytes))
            run_unclaimed_pieces((size_t)(seat - seats), number, lw_scratch(scratch_bytes));
    }
    return NULL;
}

static bool start_worker(struct seat *seat)
{
    /* Workers inherit this mask. Signals then reach the application's threads, but faults still reach its handlers. */
    sigset_t blocked, callers;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    sigdelset(&blocked, SIGILL);
    pthread_sigmask(SIG_SETMASK, &blocked, &callers);
    pthread_t thread;
    bool started = pthread_create(&thread, NULL, worker, seat) == 0;
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
    if (started)
        pthread_detach(thread);
    return started;
}

/* Fills up to `count` seats and returns how many of those are filled. */
static size_t fill_seats(size_t count)
{
    while (pool.seated < count && !atomic_load(&pool.start_failed)) {
        struct seat *seat = &seats[pool.seated];
        atomic_store(&seat->ticket, 0); /* a forked child inherits its parent's */
        atomic_store(&seat->asleep, false);
        if (sem_init(&seat->alarm, 0, 0) == 0 && (seat == seats || start_worker(seat)))
            pool.seated++;
        else
            atomic_store(&pool.start_failed, true);
    }
    return smaller(count, pool.seated);
}

static bool waking_pays(size_t max_threads)
{
    int64_t now = nanoseconds();
    if (now - pool.last_job_ended > SPIN_NANOSECONDS)
        pool.burst_began = now;
    return max_threads >= WAKE_WORTH || now - pool.burst_began > WAKE_BURST_NANOSECONDS;
}

/* Returns false, having done nothing, if there is no second thread to be had. */
static bool run_on_pool(lw_task task, const void *context, size_t units, size_t scratch_bytes, size_t max_threads)
{
    size_t worth = smaller(max_threads, units);
    size_t wanted = smaller(worth, atomic_load(&pool.wanted));
    if (wanted < 2 || atomic_exchange(&pool.busy, true))
        return false;
    size_t shares = fill_seats(wanted);
    if (shares > 1) {
        uint64_t number = ++pool.jobs;
        size_t pieces_per_share = smaller(worth / shares, MAX_PIECES);
        job.task = task;
        job.context = context;
        job.units = units;
        job.pieces_per_share = pieces_per_share;
        atomic_store(&job.shares, shares);
        atomic_store(&job.scratch_bytes, scratch_bytes);
        atomic_store(&job.unfinished_pieces, shares * pieces_per_share);
        for (size_t share = 0; share < shares; share++)
            atomic_store(&seats[share].ticket, number * TICKETS_PER_JOB + pieces_per_share);
        if (waking_pays(max_threads))
            for (size_t share = 1; share < shares; share++)
                wake(&seats[share]);
        run_unclaimed_pieces(0, number, lw_scratch(scratch_bytes));
        await(&seats[0], &job.unfinished_pieces, 0, 0);
        pool.last_job_ended = nanoseconds();
    }
    atomic_store(&pool.busy, false);
    return shares > 1;
}

static _Thread_local size_t own_cap;

size_t lw_cap_own_threads(size_t count)
{
    const size_t before = own_cap;
    own_cap = count;
    return before;
}

void lw_parallel(lw_task task, const void *context, size_t units, size_t scratch_bytes, size_t max_threads)
{
    if (max_threads > 1 && own_cap)
        max_threads = smaller(max_threads, own_cap);
    if (max_threads > 1 && run_on_pool(task, context, units, scratch_bytes, max_threads))
        return;
    if (units > 0)
        task(context, 0, units, lw_scratch(scratch_bytes));
}

void lw_set_num_threads(size_t count)
{
    assert(count >= 1 && count <= LW_MAX_THREADS);
    atomic_store(&pool.wanted, count);
    atomic_store(&pool.start_failed, false);
}

/* Exported because threadpoolctl tells this library from others of the same file name by a symbol. */
__attribute__((visibility("default"))) size_t lw_get_num_threads(void)
{
    return atomic_load(&pool.wanted);
}

/* Only the forking thread lives on in a child: the workers, and any caller that held the pool, are gone. */
static void forget_workers(void)
{
    pool.seated = 0;
    atomic_store(&pool.start_failed, false);
    atomic_store(&pool.busy, false);
}

__attribute__((constructor)) static void watch_for_forks(void)
{
    pthread_atfork(NULL, NULL, forget_workers);
}
