/* The buffers' contents. They are copied from pools, since drawing each element would take most of an emulator's time.
 */
#include "harness.h"
#include "kernels/portable/elements.h"

#include <math.h>
#include <float.h>

enum { POOL = 4099, KINDS = RARE + 1 };

static const float SPECIAL[] = {
    0,        NAN,      INFINITY,   FLT_MAX,    FLT_MIN,   FLT_TRUE_MIN, 0x1p-130F,  0x1p-14F,       0x1p-24F,
    0x1p-25F, 0x3p-25F, 0.5F,       1,          1.5F,      2.5F,         127.5F,     128.5F,         254.5F,
    255.5F,   32767.5F, 32768.5F,   65504,      65519,     65520,        65535.5F,   0x1p23F,        0x1p31F,
    0x1p32F,  87.5F,    0x1.002p0F, 0x1.006p0F, 0x1.01p0F, 0x1.03p0F,    8388607.5F, 0x1.FFFFFEp30F,
};

uint64_t random_state = 1;

static uint64_t next_bits(uint64_t *state)
{
    *state = (*state * 6364136223846793005U) + 1442695040888963407U;
    return *state >> 32;
}

size_t draw(size_t limit)
{
    return next_bits(&random_state) % limit;
}

double element_at(int type, const void *data, size_t i)
{
    switch (type) {
    case LW_F64: return ((const double *)data)[i];
    case LW_I64:
    case LW_U64: return (double)((const int64_t *)data)[i];
    case LW_I32:
    case LW_U32: return ((const int32_t *)data)[i];
    default: return load_element(type == LW_BOOL ? LW_U8 : type, data, i);
    }
}

static void make_element(char *pool, int type, size_t i, values kind, uint64_t *state)
{
    const bool is_float = type == LW_F32 || type == LW_F16 || type == LW_BF16 || type == LW_F64;
    const bool is_plain = is_float && (kind == PLAIN || kind == TINY || (kind == RARE && next_bits(state) % 60));
    const uint64_t choice = next_bits(state) % 4;
    const uint64_t bits = next_bits(state) << 32 | next_bits(state);
    float value = (float)((int)(bits % 257) - 128) / 8;
    if (kind == TINY)
        value = (float)(bits % 3) - 1;
    else if (!is_plain && choice == 0)
        value = SPECIAL[bits % (sizeof SPECIAL / sizeof *SPECIAL)] * (bits >> 63 ? -1.0F : 1.0F);
    else if (!is_plain && choice == 1)
        value = (float)(int32_t)bits * 0x1p-28F;

    const int shift = lw_type_shift(type);
    if (type == LW_BOOL)
        pool[i] = (char)(choice < 2 ? 0 : bits);
    else if ((!is_plain && choice == 2) || type > LW_F64)
        memcpy(pool + (i << shift), &bits, (size_t)1 << shift);
    else if (type == LW_F64)
        ((double *)pool)[i] = value;
    else
        store_element(type, pool, i, value);
}

void fill(void *data, int type, size_t n, values kind)
{
    static uint64_t pools[LW_TYPE_COUNT][KINDS][POOL];
    static bool is_made[LW_TYPE_COUNT][KINDS];
    char *pool = (char *)pools[type][kind];
    if (!is_made[type][kind]) {
        uint64_t state = ((uint64_t)type * KINDS) + kind;
        for (size_t i = 0; i < POOL; i++)
            make_element(pool, type, i, kind, &state);
        is_made[type][kind] = true;
    }
    const int shift = lw_type_shift(type);
    for (size_t done = 0, count; done < n; done += count) {
        const size_t start = draw(POOL);
        count = lw_min(n - done, POOL - start);
        memcpy((char *)data + (done << shift), pool + (start << shift), count << shift);
    }
}

lw_epilogue draw_clamp(void)
{
    static const float bounds[][2] = {{0, INFINITY}, {0, 6}, {-2.5F, 3.25F}, {-INFINITY, 1}, {4, -4}, {1.5F, 300}};
    if (draw(2))
        return (lw_epilogue){0};
    const float *drawn = bounds[draw(sizeof bounds / sizeof *bounds)];
    return (lw_epilogue){.clamps = true, .low = drawn[0], .high = drawn[1]};
}
