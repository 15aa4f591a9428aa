/* Runs a case three times between guard pages, and compares what it leaves in its buffers. */
#include "harness.h"

#include <math.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { GUARD = 1 << 16, MARGIN = 128, MARGIN_BYTE = 0xA5, MAX_REPORTS = 20, TIMED_REPEATS = 10 };
enum run { PORTABLE, AT_END, AT_START, RUNS };

typedef struct {
    char *arena;    /* MAX_BYTES between two guards */
    char *expected; /* what portable left */
    char *data, *margin;
    int type;
    size_t n;
    double relative, absolute;
} slot_buffer;

const size_t LENGTHS[] = {1,  2,  3,  4,  5,   7,   8,   9,   15,  16,  17,  24,  31,  32,   33,   47,   63,
                          64, 65, 96, 99, 127, 128, 129, 200, 255, 256, 257, 511, 513, 1023, 1025, 2051, 0};

static slot_buffer buffers[MAX_BUFFERS];
static size_t buffer_count, case_count, failure_count;
static const lw_kernels *tables[RUNS];
static const char *tier_name;
static enum run run;
static uint64_t case_seed;
static char label[256];
static const char *chosen = "";
static bool is_timed;
static size_t repeats; /* of the present run */

static void report_crash(int signal_number)
{
    static const char message[] = ": crashed\n";
    _exit(write(STDOUT_FILENO, label, strlen(label)) + write(STDOUT_FILENO, message, sizeof message - 1) < 0
              ? 1
              : 128 + signal_number);
}

void choose_cases(const char *pattern, bool are_timed)
{
    chosen = pattern;
    is_timed = are_timed;
}

void begin_tier(const char *name, const lw_kernels *portable, const lw_kernels *tier)
{
    const int crashes[] = {SIGSEGV, SIGBUS, SIGILL, SIGABRT};
    for (size_t i = 0; i < sizeof crashes / sizeof *crashes; i++)
        (void)signal(crashes[i], report_crash);
    tier_name = name;
    tables[PORTABLE] = portable;
    tables[AT_END] = tables[AT_START] = tier;
    case_count = failure_count = 0;
}

size_t cases_run(void)
{
    return case_count;
}

size_t cases_failed(void)
{
    return failure_count;
}

static const lw_kernels *begin_run(void)
{
    random_state = case_seed;
    buffer_count = 0;
    if (is_timed)
        start_clock();
    return tables[run];
}

const lw_kernels *begin_case(const char *format, ...)
{
    const int used = snprintf(label, sizeof label, "%s: ", tier_name);
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(label + used, sizeof label - used, format, arguments);
    va_end(arguments);
    if (!strstr(label, chosen))
        return NULL;
    case_count++;
    case_seed = random_state;
    run = PORTABLE;
    repeats = 0;
    begin_timed_case();
    return begin_run();
}

static void map_arena(slot_buffer *b)
{
    char *mapped = mmap(NULL, MAX_BYTES + (2 * GUARD), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    b->expected = malloc(MAX_BYTES);
    if (mapped == MAP_FAILED || !b->expected || mprotect(mapped + GUARD, MAX_BYTES, PROT_READ | PROT_WRITE))
        abort();
    b->arena = mapped + GUARD;
}

void *buffer(int type, size_t n, values kind)
{
    if (is_timed)
        stop_clock();
    const size_t bytes = n << lw_type_shift(type);
    if (buffer_count == MAX_BUFFERS || bytes + MARGIN > MAX_BYTES)
        abort();
    slot_buffer *b = &buffers[buffer_count++];
    if (!b->arena)
        map_arena(b);
    b->data = run == AT_END ? b->arena + MAX_BYTES - bytes : b->arena;
    b->margin = run == AT_END ? b->data - MARGIN : b->data + bytes;
    b->type = type;
    b->n = n;
    tolerate(0, 0);
    fill(b->data, type, n, kind);
    memset(b->margin, MARGIN_BYTE, MARGIN);
    if (is_timed)
        start_clock();
    return b->data;
}

void tolerate(double relative, double absolute)
{
    buffers[buffer_count - 1].relative = relative;
    buffers[buffer_count - 1].absolute = absolute;
}

static bool agrees(const slot_buffer *b, size_t i)
{
    const int shift = lw_type_shift(b->type);
    if (memcmp(b->data + (i << shift), b->expected + (i << shift), (size_t)1 << shift) == 0)
        return true;
    const double got = element_at(b->type, b->data, i);
    const double expected = element_at(b->type, b->expected, i);
    if (isnan(got) && isnan(expected))
        return true;
    const double allowed = (b->relative * fabs(expected)) + b->absolute;
    return (b->relative || b->absolute) && isfinite(expected) && fabs(got - expected) <= allowed;
}

/* Describes the buffer's first fault, if it has one. */
static bool find_fault(const slot_buffer *b, char *text, size_t size)
{
    if ((uint8_t)*b->margin != MARGIN_BYTE || memcmp(b->margin, b->margin + 1, MARGIN - 1) != 0)
        return snprintf(text, size, "was written outside its bounds");
    if (memcmp(b->data, b->expected, b->n << lw_type_shift(b->type)) == 0)
        return false;
    for (size_t i = 0; i < b->n; i++)
        if (!agrees(b, i))
            return snprintf(text, size, "has %.9g at %zu, where portable has %.9g", element_at(b->type, b->data, i), i,
                            element_at(b->type, b->expected, i));
    return false;
}

const lw_kernels *next_run(void)
{
    if (is_timed) {
        stop_clock();
        end_timed_run(run != PORTABLE);
        if (++repeats < TIMED_REPEATS)
            return begin_run();
        repeats = 0;
    }
    for (size_t i = 0; i < buffer_count; i++) {
        const slot_buffer *b = &buffers[i];
        char fault[128];
        if (run == PORTABLE)
            memcpy(b->expected, b->data, b->n << lw_type_shift(b->type));
        if (find_fault(b, fault, sizeof fault)) {
            if (failure_count++ < MAX_REPORTS)
                printf("%s: buffer %zu %s\n", label, i, fault);
            return NULL;
        }
    }
    if (++run < RUNS)
        return begin_run();
    if (is_timed)
        print_case_time(label);
    return NULL;
}
