/* Weighted sums of whole runs. Sums of one and two taps keep their rows and weights in registers. A run ends with a
 * vector that overlaps the one before it. */
#include "kernels/avx2/handovers.h"
#include "kernels/avx2/vector.h"
#include "kernels/shared/x86/resize/fixed_blend.h"

enum { ANY_TAPS = 0, VECTORS = 4, BLOCK = VECTORS * LANES };
enum kind { PLAIN, MERGE, MERGE_BOUNDED, AFFINE, STREAM }; /* only MERGE_BOUNDED applies an upper bound */

/* What one output needs. */
typedef struct {
    char *dst;
    const char *src, *addend, *rows[2];
    const float *scales, *biases;
    ptrdiff_t pitch;
    const int32_t *indices;
    const float *weights;
    size_t taps;
    float first, second, low, high;
    bool is_cold;
} output;

/* From 4 to 7 floats are two halves that overlap, which only suits a run that is float32 at both ends. */
LW_INLINE vf load(int type, const char *p, size_t at, size_t vl, bool in_halves)
{
    return in_halves ? _mm256_castsi256_ps(load_halves(p, p + (4 * (vl - 4)))) : v_load(type, p, at, vl);
}

LW_INLINE void weigh(const output *o, int from, size_t taps, size_t at, size_t vectors, size_t vl, bool in_halves,
                     vf *x)
{
#define EACH LW_UNROLL for (size_t v = 0; v < vectors; v++)
#define LOAD(row) load(from, row, at + (v * LANES), vl, in_halves)
    if (taps != ANY_TAPS) {
        EACH x[v] = _mm256_mul_ps(_mm256_set1_ps(o->first), LOAD(o->rows[0]));
        if (taps == 2)
            EACH x[v] = v_add_scaled(x[v], o->second, LOAD(o->rows[1]), vl);
        return;
    }
    EACH x[v] = _mm256_setzero_ps();
    for (size_t k = 0; k < o->taps;) {
        vf sum[VECTORS];
        EACH sum[v] = _mm256_setzero_ps();
        for (const size_t end = lw_min(o->taps, k + LW_SUM_BLOCK); k < end; k++) {
            const char *row = o->src + (o->indices[k] * o->pitch);
            EACH sum[v] = v_add_scaled(sum[v], o->weights[k], LOAD(row), vl);
        }
        EACH x[v] = _mm256_add_ps(x[v], sum[v]);
    }
}

LW_INLINE void compute(const output *o, int from, int to, enum kind kind, size_t taps, size_t at, size_t vectors,
                       size_t vl, vf *x)
{
    weigh(o, from, taps, at, vectors, vl, false, x);
    if (kind == AFFINE) {
        const size_t phase = at % LW_AFFINE_PERIOD;
        EACH x[v] = _mm256_fmadd_ps(x[v], _mm256_loadu_ps(o->scales + phase + (v * LANES)),
                                    _mm256_loadu_ps(o->biases + phase + (v * LANES)));
    }
    if (kind != MERGE && kind != MERGE_BOUNDED)
        return;
    if (o->addend)
        EACH x[v] = _mm256_add_ps(x[v], v_load(to, o->addend, at + (v * LANES), vl));
    EACH x[v] = v_at_least(x[v], o->low, vl);
    if (kind == MERGE_BOUNDED)
        EACH x[v] = v_at_most(x[v], o->high, vl);
}

LW_INLINE void store(const output *o, int to, enum kind kind, size_t at, size_t vectors, const vf *x)
{
    if (kind == STREAM) {
        EACH
        {
            _mm_stream_ps((float *)o->dst + at + (v * LANES), _mm256_castps256_ps128(x[v]));
            _mm_stream_ps((float *)o->dst + at + (v * LANES) + 4, _mm256_extractf128_ps(x[v], 1));
        }
    } else if (vectors == VECTORS) {
        v_store_four(to, o->dst, at, x);
    } else {
        v_store(to, o->dst, at, x[0], LANES);
    }
}

LW_INLINE void blend_run(const output *o, int from, int to, enum kind kind, size_t taps, size_t n)
{
    /* The last vector is computed first, since the addend under the overlap may be dst. */
    vf last = _mm256_setzero_ps();
    vf x[VECTORS];
    if (n % LANES)
        compute(o, from, to, kind, taps, n - LANES, 1, LANES, &last);
    size_t at = 0;
    for (; at + BLOCK <= n; at += BLOCK) {
        for (size_t k = 0; k < taps && o->is_cold; k++)
            prefetch(o->rows[k] + (at << lw_type_shift(from)), BLOCK << lw_type_shift(from));
        if (taps != ANY_TAPS && kind != STREAM)
            prefetch(o->dst + (at << lw_type_shift(to)), BLOCK << lw_type_shift(to));
        compute(o, from, to, kind, taps, at, VECTORS, LANES, x);
        store(o, to, kind, at, VECTORS, x);
    }
    for (; at + LANES <= n; at += LANES) {
        compute(o, from, to, kind, taps, at, 1, LANES, x);
        store(o, to, kind, at, 1, x);
    }
    if (n % LANES)
        store(o, to, kind, n - LANES, 1, &last);
}

LW_INLINE output output_of(const lw_blend *b, size_t j)
{
    const int32_t start = b->taps.starts[j];
    return (output){
        .dst = b->dst + ((ptrdiff_t)j * b->dst_pitch),
        .src = b->src,
        .addend = b->epilogue.addend ? b->epilogue.addend + ((ptrdiff_t)j * b->epilogue.addend_pitch) : NULL,
        .pitch = b->src_pitch,
        .scales = b->epilogue.scales,
        .biases = b->epilogue.biases,
        .is_cold = b->is_cold,
        .indices = b->taps.indices + start,
        .weights = (const float *)b->taps.weights + start,
        .taps = (size_t)(b->taps.starts[j + 1] - start),
        .low = b->epilogue.clamps ? b->epilogue.low : -__builtin_inff(),
        .high = b->epilogue.high,
    };
}

LW_INLINE void blend_short(const lw_blend *b, int from, int to, enum kind kind)
{
    for (size_t j = 0; j < b->outputs; j++) {
        const output o = output_of(b, j);
        vf x;
        if (from == LW_F32 && to == LW_F32 && (kind == PLAIN || kind == STREAM) && b->n >= 4) {
            weigh(&o, from, ANY_TAPS, 0, 1, b->n, true, &x);
            store_halves(o.dst, o.dst + (4 * (b->n - 4)), _mm256_castps_si256(x));
        } else {
            compute(&o, from, to, kind, ANY_TAPS, 0, 1, b->n, &x);
            v_store(to, o.dst, 0, x, b->n);
        }
    }
}

LW_INLINE void blend_outputs(const lw_blend *arguments, int from, int to, enum kind kind)
{
    const lw_blend b = *arguments;
    if (b.n < LANES) {
        blend_short(&b, from, to, kind);
        return;
    }
    for (size_t j = 0; j < b.outputs; j++) {
        output o = output_of(&b, j);
        if (o.taps != 1 && o.taps != 2) {
            blend_run(&o, from, to, kind, ANY_TAPS, b.n);
            continue;
        }
        o.rows[0] = o.src + (o.indices[0] * o.pitch);
        o.first = o.weights[0];
        if (o.taps == 1) {
            blend_run(&o, from, to, kind, 1, b.n);
            continue;
        }
        o.rows[1] = o.src + (o.indices[1] * o.pitch);
        o.second = o.weights[1];
        blend_run(&o, from, to, kind, 2, b.n);
    }
}

/* Out of line, so that it takes no registers from the loops of a ReLU. */
__attribute__((noinline)) static void blend_bounded(const lw_blend *b, int to)
{
    to == LW_F32 ? blend_outputs(b, LW_F32, LW_F32, MERGE_BOUNDED) : blend_outputs(b, LW_F32, LW_F16, MERGE_BOUNDED);
}

LW_INLINE void blend(const lw_blend *b, int from, int to, enum kind kind)
{
    if (kind == MERGE && LW_HAS_UPPER_BOUND(b->epilogue))
        blend_bounded(b, to);
    else
        blend_outputs(b, from, to, kind);
}

/* Each row: the kernel, its slot, and the arguments of `blend`. */
#define BLENDS(X)                                                                                                      \
    X(lw_blend_f32_f32_avx2, LW_BLEND_F32_F32, LW_F32, LW_F32, PLAIN)                                                  \
    X(lw_blend_f32_f16_avx2, LW_BLEND_F32_F16, LW_F32, LW_F16, PLAIN)                                                  \
    X(lw_blend_f32_bf16_avx2, LW_BLEND_F32_BF16, LW_F32, LW_BF16, PLAIN)                                               \
    X(lw_blend_f32_i8_avx2, LW_BLEND_F32_I8, LW_F32, LW_I8, PLAIN)                                                     \
    X(lw_blend_f32_u8_avx2, LW_BLEND_F32_U8, LW_F32, LW_U8, PLAIN)                                                     \
    X(lw_blend_f16_f32_avx2, LW_BLEND_F16_F32, LW_F16, LW_F32, PLAIN)                                                  \
    X(lw_blend_f16_f16_avx2, LW_BLEND_F16_F16, LW_F16, LW_F16, PLAIN)                                                  \
    X(lw_blend_bf16_f32_avx2, LW_BLEND_BF16_F32, LW_BF16, LW_F32, PLAIN)                                               \
    X(lw_blend_i8_f32_avx2, LW_BLEND_I8_F32, LW_I8, LW_F32, PLAIN)                                                     \
    X(lw_blend_u8_f32_avx2, LW_BLEND_U8_F32, LW_U8, LW_F32, PLAIN)                                                     \
    X(lw_blend_i16_f32_avx2, LW_BLEND_I16_F32, LW_I16, LW_F32, PLAIN)                                                  \
    X(lw_blend_merge_f32_avx2, LW_BLEND_MERGE_F32, LW_F32, LW_F32, MERGE)                                              \
    X(lw_blend_merge_f16_avx2, LW_BLEND_MERGE_F16, LW_F32, LW_F16, MERGE)                                              \
    X(lw_blend_affine_f32_f32_avx2, LW_BLEND_AFFINE_F32_F32, LW_F32, LW_F32, AFFINE)                                   \
    X(lw_blend_affine_f32_f16_avx2, LW_BLEND_AFFINE_F32_F16, LW_F32, LW_F16, AFFINE)                                   \
    X(lw_blend_affine_i16_f32_avx2, LW_BLEND_AFFINE_I16_F32, LW_I16, LW_F32, AFFINE)                                   \
    X(lw_blend_affine_i16_f16_avx2, LW_BLEND_AFFINE_I16_F16, LW_I16, LW_F16, AFFINE)
#define DEFINE(name, slot, ...) LW_KERNEL(name, lw_blend, blend(arguments, __VA_ARGS__))
#define INSTALL(name, slot, ...) kernels->resize.blend[slot] = name;
BLENDS(DEFINE)

/* Streams half vectors, since NumPy aligns large arrays to 16 bytes only. */
static void lw_blend_stream_f32_avx2(const lw_blend *b)
{
    if (((uintptr_t)b->dst | (size_t)b->dst_pitch | (b->n * sizeof(float))) % 16) {
        lw_blend_f32_f32_avx2(b);
        return;
    }
    blend(b, LW_F32, LW_F32, STREAM);
    _mm_sfence();
}

/* The taps of one output, in pairs. */
typedef struct {
    size_t count;
    const char *rows[LW_SUM_BLOCK];
    int16_t weights[LW_SUM_BLOCK];
} tap_pairs;

/* Interleaves two rows of bytes, so that one multiplication takes both taps. Writes whole blocks of floats, though a
 * single one may have only n bytes to read. */
LW_INLINE void sum_bytes(const tap_pairs *taps, size_t at, size_t blocks, size_t n, ptrdiff_t ahead, float *dst)
{
    const __m256i zero = _mm256_setzero_si256();
    __m256i sum[2][4] = {0};
    for (size_t k = 0; k < taps->count; k += 2) {
        const char *upper = taps->rows[k] + at;
        const char *lower = taps->rows[k + 1] + at;
        prefetch_line(upper, ahead);
        prefetch_line(lower, ahead);
        const __m256i both = _mm256_broadcastd_epi32(_mm_loadu_si32(taps->weights + k));
        LW_UNROLL for (size_t j = 0; j < blocks; j++)
        {
            const __m256i p = n < BLOCK ? lw_load_partial_avx2(upper, n) : load_32(upper + (j * BLOCK));
            const __m256i q = n < BLOCK ? lw_load_partial_avx2(lower, n) : load_32(lower + (j * BLOCK));
            const __m256i mixed[] = {_mm256_unpacklo_epi8(p, q), _mm256_unpackhi_epi8(p, q)};
            LW_UNROLL for (size_t v = 0; v < 4; v++)
            {
                const __m256i wide =
                    v % 2 ? _mm256_unpackhi_epi8(mixed[v / 2], zero) : _mm256_unpacklo_epi8(mixed[v / 2], zero);
                sum[j][v] = _mm256_add_epi32(sum[j][v], _mm256_madd_epi16(wide, both));
            }
        }
    }
    /* Unpacking left floats 0 to 3 and 16 to 19 in the first vector, and so on. */
    LW_UNROLL for (size_t i = 0; i < 4 * blocks; i++)
    {
        const vf x = _mm256_mul_ps(_mm256_cvtepi32_ps(sum[i / 4][i % 4]), _mm256_set1_ps(1.0F / (1 << LW_WEIGHT_BITS)));
        float *four = dst + (i / 4 * BLOCK) + (i % 4 * 4);
        store_halves(four, four + 16, _mm256_castps_si256(x));
    }
}

static void lw_blend_fixed_u8_f32_avx2(const lw_blend *arguments)
{
    const lw_blend b = *arguments;
    for (size_t j = 0; j < b.outputs; j++) {
        const size_t start = b.taps.starts[j];
        tap_pairs taps;
        taps.count = b.taps.starts[j + 1] - start;
        assert(taps.count <= LW_SUM_BLOCK);
        for (size_t k = 0; k < taps.count + (taps.count % 2); k++) {
            taps.rows[k] = b.src + (b.taps.indices[start + lw_min(k, taps.count - 1)] * b.src_pitch);
            taps.weights[k] = (int16_t)(k < taps.count ? ((const int16_t *)b.taps.weights)[start + k] : 0);
        }
        float *dst = (float *)(b.dst + ((ptrdiff_t)j * b.dst_pitch));
        if (b.n < BLOCK) {
            float all[BLOCK];
            sum_bytes(&taps, 0, 1, b.n, 0, all);
            memcpy(dst, all, b.n * sizeof(float));
            continue;
        }
        /* With a triangle filter, the next output's rows are half a window further on. */
        const ptrdiff_t ahead = (ptrdiff_t)taps.count / 2 * b.src_pitch;
        size_t at = 0;
        for (; at + BLOCK + BLOCK <= b.n; at += BLOCK + BLOCK)
            sum_bytes(&taps, at, 2, BLOCK, ahead, dst + at);
        for (; at < b.n; at += BLOCK) {
            const size_t first = lw_min(at, b.n - BLOCK);
            sum_bytes(&taps, first, 1, BLOCK, ahead, dst + first);
        }
    }
}

void lw_blend_fixed_i16_i8_avx2(const lw_blend *b)
{
    blend_fixed(b, LW_I8);
}

void lw_blend_fixed_i16_u8_avx2(const lw_blend *b)
{
    blend_fixed(b, LW_U8);
}

void lw_install_resize_blend_avx2(lw_kernels *kernels)
{
    BLENDS(INSTALL)
    kernels->resize.blend[LW_BLEND_STREAM_F32] = lw_blend_stream_f32_avx2;
    kernels->resize.blend[LW_BLEND_FIXED_U8_F32] = lw_blend_fixed_u8_f32_avx2;
    kernels->resize.blend[LW_BLEND_FIXED_I16_I8] = lw_blend_fixed_i16_i8_avx2;
    kernels->resize.blend[LW_BLEND_FIXED_I16_U8] = lw_blend_fixed_i16_u8_avx2;
}
