/* usage: harness [--only PATTERN | --time PATTERN] TIER...   The caller knows which tiers this CPU can run.
 * Either option takes just the cases whose label holds the pattern; --time also prints their times. */
#include "harness.h"

#include <stdio.h>
#include <stdlib.h>

static void (*const FAMILIES[])(void) = {
    check_passes,        check_moves,   check_pooling, check_pooling_scans, check_resize, check_resize_one_pass,
    check_resize_shrink, check_product, check_rows,    check_crops,         check_warps,  check_camera,
};

/* The table is read as an array of words, so that a new slot cannot escape. */
enum { WORD = sizeof(void *), SLOTS = sizeof(lw_kernels) / WORD };

const lw_kernels *tested;
lw_tuning tested_tuning;
static lw_kernels *previous;
static bool claimed[SLOTS];

static bool differs(const lw_kernels *other, size_t slot)
{
    return memcmp((const char *)tested + (slot * WORD), (const char *)other + (slot * WORD), WORD) != 0;
}

bool claim_slot(const void *slot)
{
    const size_t index = (size_t)((const char *)slot - (const char *)tested) / WORD;
    claimed[index] = true;
    return differs(previous, index);
}

static size_t report_unclaimed(const char *name, const lw_kernels *portable)
{
    size_t count = 0;
    for (size_t slot = 0; slot < SLOTS; slot++) {
        if (differs(portable, slot) && !claimed[slot]) {
            printf("%s: no check covers the slot at byte %zu of lw_kernels\n", name, slot * WORD);
            count++;
        }
    }
    return count;
}

static lw_kernels *table_of(const char *name)
{
    const lw_tier *tier = lw_find_tier(name);
    if (tier) {
        lw_kernels *table = lw_new_kernels(tier);
        install_chain_references(table);
        install_pooling_references(table);
        install_resize_references(table);
        install_crop_references(table);
        return table;
    }
    printf("this build has no tier %s\n", name);
    _Exit(2);
}

int main(int argc, char **argv)
{
    const bool is_timed = argc > 1 && strcmp(argv[1], "--time") == 0;
    const bool has_pattern = is_timed || (argc > 1 && strcmp(argv[1], "--only") == 0);
    const int first_tier = has_pattern ? 3 : 1;
    if (argc <= first_tier) {
        puts("usage: harness [--only PATTERN | --time PATTERN] TIER...");
        return 2;
    }
    choose_cases(has_pattern ? argv[2] : "", is_timed);
    (void)setvbuf(stdout, NULL, _IOLBF, 0);
    lw_kernels *portable = table_of("portable");
    install_product_references(portable);
    size_t faults = 0;
    size_t cases = 0;
    if (is_timed)
        print_time_header();
    previous = calloc(1, sizeof *previous);
    for (int i = first_tier; i < argc; i++) {
        lw_kernels *table = table_of(argv[i]);
        tested = table;
        tested_tuning = lw_tuning_of(lw_find_tier(argv[i]));
        begin_tier(argv[i], portable, table);
        for (size_t family = 0; family < sizeof FAMILIES / sizeof *FAMILIES; family++)
            FAMILIES[family]();
        if (is_timed && cases_run())
            print_total_time();
        cases += cases_run();
        faults += cases_failed() + report_unclaimed(argv[i], portable);
        printf("%s: %zu of %zu cases failed\n", argv[i], cases_failed(), cases_run());
        free(previous);
        previous = table;
    }
    free(previous);
    free(portable);
    if (has_pattern && !cases) {
        printf("no case's label holds \"%s\"\n", argv[2]);
        return 2;
    }
    return faults != 0;
}
