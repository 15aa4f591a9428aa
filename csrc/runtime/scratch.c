#include "runtime/scratch.h"

#include <assert.h>
#include <pthread.h>
#include <stdalign.h>
#include <stdint.h>
#include <stdlib.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

enum { ALIGNMENT = 64, GRANULE = 4096 };

struct block {
    size_t capacity;
    alignas(ALIGNMENT) unsigned char bytes[];
};

static pthread_key_t block_key;
static bool has_key;

__attribute__((constructor)) static void create_key(void)
{
    has_key = pthread_key_create(&block_key, free) == 0;
}

bool lw_reserve_scratch(size_t bytes)
{
    if (bytes == 0)
        return true;
    if (!has_key || bytes > PTRDIFF_MAX / 2)
        return false;
    struct block *old = pthread_getspecific(block_key);
    if (old && old->capacity >= bytes)
        return true;

    size_t capacity = (bytes + GRANULE - 1) / GRANULE * GRANULE;
    struct block *grown = aligned_alloc(ALIGNMENT, sizeof *grown + capacity);
    if (!grown || pthread_setspecific(block_key, grown) != 0) {
        free(grown);
        return false;
    }
    grown->capacity = capacity;
    free(old);
    return true;
}

void *lw_scratch(size_t bytes)
{
    if (bytes == 0)
        return NULL;
    struct block *block = pthread_getspecific(block_key);
    assert(block && block->capacity >= bytes);
#ifdef __SANITIZE_ADDRESS__ /* or a block left large by an earlier call would hide overruns */
    ASAN_UNPOISON_MEMORY_REGION(block->bytes, bytes);
    ASAN_POISON_MEMORY_REGION(block->bytes + bytes, block->capacity - bytes);
#endif
    return block->bytes;
}
