/* The list of tiers, and the table that each makes out of its ancestors'. */
#include "kernels/kernels.h"

#include <stdlib.h>

extern const lw_tier lw_tier_portable, lw_tier_avx2, lw_tier_avx512, lw_tier_rvv, lw_tier_rvv_zvfhmin, lw_tier_rvv_zvfh;

static const lw_tier *const TIERS[] = {
    &lw_tier_portable,
#ifdef LW_HAVE_AVX2
    &lw_tier_avx2,     &lw_tier_avx512,
#endif
#ifdef LW_HAVE_RVV
    &lw_tier_rvv,      &lw_tier_rvv_zvfhmin, &lw_tier_rvv_zvfh,
#endif
};

const lw_tier *lw_find_tier(const char *name)
{
    for (size_t i = 0; i < sizeof TIERS / sizeof(void *); i++)
        if (strcmp(TIERS[i]->name, name) == 0)
            return TIERS[i];
    return NULL;
}

lw_kernels *lw_new_kernels(const lw_tier *tier)
{
    lw_kernels *kernels = tier->parent ? lw_new_kernels(tier->parent) : calloc(1, sizeof *kernels);
    if (kernels)
        tier->install(kernels);
    return kernels;
}

lw_tuning lw_tuning_of(const lw_tier *tier)
{
    lw_tuning tuning = tier->parent ? lw_tuning_of(tier->parent) : (lw_tuning){0};
    if (tier->tune)
        tier->tune(&tuning);
    return tuning;
}
