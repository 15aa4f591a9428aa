/* Scans in plain C. A strip is a few elements, for compilers to keep in registers. */
#include "kernels/portable/vector.h"

enum { WIDTH = 8 };

typedef struct {
    int accumulator, type;
    size_t width;
} strip;

/* An accumulator uses one member. Integers are unsigned, so that they may wrap. */
typedef struct {
    float f32[WIDTH];
    double f64[WIDTH];
    uint32_t i32[WIDTH];
    uint64_t i64[WIDTH];
} lanes;

#define EACH_LANE LW_EACH(i, f.width)

LW_INLINE int64_t load_integer(int type, const void *data, size_t i)
{
    switch (type) {
    case LW_I8: return ((const int8_t *)data)[i];
    case LW_U8: return ((const uint8_t *)data)[i];
    case LW_BOOL: return ((const uint8_t *)data)[i] != 0;
    case LW_I16: return ((const int16_t *)data)[i];
    case LW_U16: return ((const uint16_t *)data)[i];
    case LW_I32: return ((const int32_t *)data)[i];
    default: return ((const int64_t *)data)[i];
    }
}

LW_INLINE lanes identity(strip f)
{
    lanes x = {0};
    EACH_LANE
    {
        x.f32[i] = f.accumulator == LW_SCAN_MAX_F32 ? -INFINITY : -0.0F;
        x.f64[i] = -0.0;
        x.i32[i] = f.accumulator == LW_SCAN_MAX_I32 ? (uint32_t)INT32_MIN : 0;
    }
    return x;
}

LW_INLINE lanes load(strip f, int type, const void *p)
{
    lanes x = {0};
    EACH_LANE switch (lw_accumulator_type(f.accumulator))
    {
    case LW_F32: x.f32[i] = load_element(type, p, i); break;
    case LW_F64: x.f64[i] = type == LW_F64 ? ((const double *)p)[i] : load_element(type, p, i); break;
    case LW_I32: x.i32[i] = (uint32_t)load_integer(type, p, i); break;
    default: x.i64[i] = (uint64_t)load_integer(type, p, i);
    }
    return x;
}

#define anticipate(f, p, ahead) ((void)(ahead))

LW_INLINE void store(strip f, void *p, lanes x)
{
    EACH_LANE switch (lw_accumulator_type(f.accumulator))
    {
    case LW_F32: ((float *)p)[i] = x.f32[i]; break;
    case LW_F64: ((double *)p)[i] = x.f64[i]; break;
    case LW_I32: ((uint32_t *)p)[i] = x.i32[i]; break;
    default: ((uint64_t *)p)[i] = x.i64[i];
    }
}

LW_INLINE lanes combine(strip f, lanes x, lanes b)
{
    EACH_LANE switch (f.accumulator)
    {
    case LW_SCAN_SUM_F32: x.f32[i] += b.f32[i]; break;
    case LW_SCAN_SUM_F64: x.f64[i] += b.f64[i]; break;
    case LW_SCAN_SUM_I32: x.i32[i] += b.i32[i]; break;
    case LW_SCAN_SUM_I64: x.i64[i] += b.i64[i]; break;
    case LW_SCAN_MAX_F32: x.f32[i] = max_or_nan(x.f32[i], b.f32[i]); break;
    default: x.i32[i] = (int32_t)b.i32[i] > (int32_t)x.i32[i] ? b.i32[i] : x.i32[i];
    }
    return x;
}

LW_INLINE lanes subtract(strip f, lanes x, lanes b)
{
    EACH_LANE
    {
        x.i32[i] -= b.i32[i];
        x.i64[i] -= b.i64[i];
    }
    return x;
}

#define SLOT(name) lw_##name##_portable
#include "kernels/shared/pool/scans.h"

LW_INLINE void scan_run(const lw_scan *s, ring totals, cursor at, int accumulator, int type)
{
    size_t i = 0;
    for (; i + WIDTH <= s->n; i += WIDTH)
        scan_strip(s, (strip){accumulator, type, WIDTH}, totals, advanced(at, i, accumulator, type), s->stride);
    for (; i < s->n; i++)
        scan_strip(s, (strip){accumulator, type, 1}, totals, advanced(at, i, accumulator, type), s->stride);
}

ALL_SCANS(DEFINE_SCAN)

void lw_install_pool_scans_portable(lw_kernels *kernels)
{
    ALL_SCANS(INSTALL_SCAN)
}
