/* Pooling windows. Four vectors share each tap's bookkeeping and hide each other's latency: four along the run where it
 * is long, else the same place in four pixels. An edge is a whole vector moved back, since results overlap nothing. */
#include "kernels/avx2/vector.h"

/* Up to four vectors of windows. */
typedef struct {
    const char *src;
    ptrdiff_t src_step;
    size_t at, at_step;       /* into the result */
    size_t along, along_step; /* into the run */
    size_t vectors;
    size_t vl; /* elements in each; fewer than a whole vector only if there is one */
} group;

#define EACH_VECTOR LW_UNROLL for (size_t j = 0; j < g.vectors; j++)
#define SOURCE(t) (g.src + ((ptrdiff_t)j * g.src_step) + w->taps[t])
#define AT (g.at + (j * g.at_step))

typedef void reduction(const lw_windows *w, group g, int type, vf *unordered);

/* Runs shorter than a vector spill into the pixels after them, which are then overwritten; the last go one by one. */
LW_INLINE void reduce_narrow_row(const lw_windows *w, reduction *reduce, int type, size_t lanes, const char *src,
                                 size_t at, vf *unordered)
{
    size_t p = 0;
    if (w->dst_pixel == w->run && w->src_pixel >= (ptrdiff_t)(w->run << lw_type_shift(type)) && !w->divisors)
        for (; ((p + 3) * w->run) + lanes <= w->pixels * w->run; p += 4)
            reduce(w, (group){src + (p * w->src_pixel), w->src_pixel, at + (p * w->run), w->run, 0, 0, 4, lanes}, type,
                   unordered);
    for (; p < w->pixels; p++)
        reduce(w, (group){src + ((ptrdiff_t)p * w->src_pixel), 0, at + (p * w->dst_pixel), 0, 0, 0, 1, w->run}, type,
               unordered);
}

LW_INLINE void reduce_row(const lw_windows *w, reduction *reduce, int type, size_t lanes, const char *src, size_t at,
                          vf *unordered)
{
    const size_t size = (size_t)1 << lw_type_shift(type);
    const size_t block = 4 * lanes;
    const size_t rest = w->run % block;
    /* What whole blocks leave of the run is one more block if that wastes little, else vectors across pixels. */
    const size_t along =
        w->run >= block && (rest > 3 * lanes || w->run > 8 * block || w->pixels < 4) ? w->run : w->run - rest;
    for (size_t first = 0; first < w->pixels; first += 4) {
        for (size_t p = first; along && p < lw_min(first + 4, w->pixels); p++) {
            const char *pixel = src + ((ptrdiff_t)p * w->src_pixel);
            for (size_t next = 0; next < along; next += block) {
                const size_t i = lw_min(next, w->run - block);
                reduce(
                    w,
                    (group){pixel + (i * size), lanes * size, at + (p * w->dst_pixel) + i, lanes, i, lanes, 4, lanes},
                    type, unordered);
            }
        }
        if (along == w->run)
            continue;
        const bool four = w->pixels >= 4;
        for (size_t p = four ? lw_min(first, w->pixels - 4) : 0, end = four ? p + 1 : w->pixels; p < end; p++) {
            for (size_t next = along; next < w->run; next += lanes) {
                const size_t i = lw_min(next, w->run - lanes);
                reduce(w,
                       (group){src + ((ptrdiff_t)p * w->src_pixel) + (i * size), four ? w->src_pixel : 0,
                               at + (p * w->dst_pixel) + i, four ? w->dst_pixel : 0, i, 0, 4, lanes},
                       type, unordered);
            }
        }
    }
}

/* Returns whether `reduce` flagged a NaN. */
LW_INLINE bool reduce_windows(const lw_windows *windows, reduction *reduce, int type, size_t lanes)
{
    const lw_windows w = *windows;
    vf unordered = _mm256_setzero_ps();
    for (size_t r = 0; r < w.rows; r++) {
        const char *src = w.src + ((ptrdiff_t)r * w.src_row);
        if (w.run < lanes)
            reduce_narrow_row(&w, reduce, type, lanes, src, r * w.dst_row, &unordered);
        else
            reduce_row(&w, reduce, type, lanes, src, r * w.dst_row, &unordered);
    }
    return _mm256_movemask_ps(unordered);
}

LW_INLINE __m256i load_bytes(const char *p, size_t bytes)
{
    return bytes == 32 ? load_32(p) : lw_load_partial_avx2(p, bytes);
}

LW_INLINE void store_bytes(void *base, size_t at, int shift, __m256i v, size_t vl)
{
    if (vl << shift == 32)
        store_32((char *)base + (at << shift), v);
    else
        lw_store_partial_avx2((char *)base + (at << shift), v, vl << shift);
}

/* Maxima. */

LW_INLINE __m256i larger(__m256i a, __m256i b, int type)
{
    switch (type) {
    case LW_F32: return (__m256i)_mm256_max_ps((vf)b, (vf)a);
    case LW_I8: return _mm256_max_epi8(a, b);
    case LW_U8: return _mm256_max_epu8(a, b);
    case LW_U16: return _mm256_max_epu16(a, b);
    case LW_I32: return _mm256_max_epi32(a, b);
    default: return _mm256_max_epi16(a, b);
    }
}

LW_INLINE void max_without_nan(const lw_windows *w, group g, int type, vf *unordered)
{
    const int shift = lw_type_shift(type);
    __m256i best[4];
    (void)unordered;
    EACH_VECTOR best[j] = load_bytes(SOURCE(0), g.vl << shift);
    for (size_t t = 1; t < w->tap_count; t++)
        EACH_VECTOR best[j] = larger(best[j], load_bytes(SOURCE(t), g.vl << shift), type);
    if (type == LW_F32 && w->relu)
        EACH_VECTOR best[j] = (__m256i)v_at_least((vf)best[j], 0, g.vl);
    EACH_VECTOR store_bytes(w->dst, AT, shift, best[j], g.vl);
}

/* The plain maximum, which may drop a NaN, and one comparison for each two vectors to notice it. */
LW_INLINE void max_noting_nan(const lw_windows *w, group g, int type, vf *unordered)
{
    vf best[4];
    vf x[4];
    EACH_VECTOR best[j] = _mm256_set1_ps(w->relu ? 0 : -__builtin_inff());
    for (size_t t = 0; t < w->tap_count; t++) {
        EACH_VECTOR x[j] = v_load(type, SOURCE(t), 0, g.vl);
        EACH_VECTOR best[j] = _mm256_max_ps(x[j], best[j]);
        const vf flags = g.vectors == 1 ? _mm256_cmp_ps(x[0], x[0], _CMP_UNORD_Q)
                                        : _mm256_or_ps(_mm256_cmp_ps(x[0], x[1], _CMP_UNORD_Q),
                                                       _mm256_cmp_ps(x[2], x[3], _CMP_UNORD_Q));
        *unordered = _mm256_or_ps(*unordered, flags);
    }
    EACH_VECTOR v_store(type, w->dst, AT, best[j], g.vl);
}

LW_INLINE void max_keeping_nan(const lw_windows *w, group g, int type, vf *unordered)
{
    vf best[4];
    (void)unordered;
    EACH_VECTOR best[j] = _mm256_set1_ps(w->relu ? 0 : -__builtin_inff());
    for (size_t t = 0; t < w->tap_count; t++)
        EACH_VECTOR best[j] = max_or_nan(best[j], v_load(type, SOURCE(t), 0, g.vl));
    EACH_VECTOR v_store(type, w->dst, AT, best[j], g.vl);
}

/* On the bits of 16-bit floats: the signed maximum is right if it is not negative, else the unsigned minimum is. A NaN
 * with its sign set is the one thing that those miss, and the unsigned maximum finds it. */
LW_INLINE void max_of_halves(const lw_windows *w, group g, int type, vf *unordered)
{
    __m256i highest[4];
    __m256i lowest_bits[4];
    __m256i highest_bits[4];
    (void)unordered;
    EACH_VECTOR highest[j] = lowest_bits[j] = highest_bits[j] = load_bytes(SOURCE(0), g.vl * 2);
    for (size_t t = 1; t < w->tap_count; t++) {
        EACH_VECTOR
        {
            __m256i x = load_bytes(SOURCE(t), g.vl * 2);
            __asm__("" : "+x"(x)); /* or GCC loads it three times */
            highest[j] = _mm256_max_epi16(highest[j], x);
            lowest_bits[j] = _mm256_min_epu16(lowest_bits[j], x);
            highest_bits[j] = _mm256_max_epu16(highest_bits[j], x);
        }
    }
    const __m256i minus_infinity = _mm256_set1_epi16((int16_t)(type == LW_F16 ? 0xFC00 : 0xFF80));
    EACH_VECTOR
    {
        const __m256i best = _mm256_blendv_epi8(highest[j], lowest_bits[j], _mm256_srai_epi16(highest[j], 15));
        const __m256i nan =
            _mm256_cmpgt_epi16(_mm256_subs_epu16(highest_bits[j], minus_infinity), _mm256_setzero_si256());
        store_bytes(w->dst, AT, 1, best | nan, g.vl);
    }
}

LW_INLINE bool reduce_max(const lw_windows *w, int type)
{
    const size_t lanes = (size_t)32 >> lw_type_shift(type);
    if (type == LW_F16 || type == LW_BF16)
        return !reduce_windows(w, max_of_halves, type, lanes);
    if (type != LW_F32 || w->has_no_nan)
        return reduce_windows(w, max_without_nan, type, lanes);
    return reduce_windows(w, max_noting_nan, type, lanes) && !reduce_windows(w, max_keeping_nan, type, lanes);
}

/* Every type but int32 is exact in float32; int32 is carried as bits. */
LW_INLINE void argmax(const lw_windows *w, group g, int type, vf *unordered)
{
    const int carried = type == LW_I32 ? LW_F32 : type;
    vf best[4];
    vf winner[4];
    (void)unordered;
    EACH_VECTOR best[j] = v_load(carried, SOURCE(0), 0, g.vl);
    EACH_VECTOR winner[j] = (vf)_mm256_set1_epi32(w->positions[0]);
    for (size_t t = 1; t < w->tap_count; t++) {
        const vf position = (vf)_mm256_set1_epi32(w->positions[t]);
        EACH_VECTOR
        {
            const vf x = v_load(carried, SOURCE(t), 0, g.vl);
            vm wins = type == LW_I32 ? (vf)_mm256_cmpgt_epi32((__m256i)x, (__m256i)best[j]) : v_lt(best[j], x, g.vl);
            if (type == LW_F32 || type == LW_F16 || type == LW_BF16)
                wins = _mm256_or_ps(wins, v_ne(x, x, g.vl));
            best[j] = v_select(wins, x, best[j], g.vl);
            winner[j] = v_select(wins, position, winner[j], g.vl);
        }
    }
    EACH_VECTOR v_store(carried, w->dst, AT, best[j], g.vl);
    EACH_VECTOR v_store(LW_F32, w->winners, AT, winner[j], g.vl);
}

LW_INLINE bool reduce_argmax(const lw_windows *w, int type)
{
    return !reduce_windows(w, argmax, type, LANES);
}

/* Averages. */

/* The remainder of a product with the reciprocal is exact, and corrects it to the true quotient. */
LW_INLINE vf quotient(vf sum, vf divisor, vf reciprocal, bool exact)
{
    const vf estimate = _mm256_mul_ps(sum, reciprocal);
    if (!exact)
        return estimate;
    const vf corrected = _mm256_fmadd_ps(_mm256_fnmadd_ps(estimate, divisor, sum), reciprocal, estimate);
    return v_select(v_ne(corrected, corrected, LANES), estimate, corrected, LANES);
}

LW_INLINE void store_vectors(const lw_windows *w, group g, int type, const vf *x)
{
    if (__builtin_constant_p(g.at_step) && g.at_step == LANES && g.vectors == 4)
        v_store_four(type, w->dst, g.at, x);
    else
        EACH_VECTOR v_store(type, w->dst, AT, x[j], g.vl);
}

LW_INLINE void finish_averages(const lw_windows *w, group g, int type, vf *x)
{
    if (w->divisors) {
        const float *divisors = w->divisors + g.along;
        EACH_VECTOR x[j] = quotient(x[j], v_load(LW_F32, divisors, j * g.along_step, g.vl),
                                    v_load(LW_F32, divisors + w->run, j * g.along_step, g.vl), w->exact);
    } else {
        EACH_VECTOR x[j] = quotient(x[j], _mm256_set1_ps(w->divisor), _mm256_set1_ps(1 / w->divisor), w->exact);
    }
    if (w->relu)
        EACH_VECTOR x[j] = v_at_least(x[j], 0, g.vl);
    if (w->dst_type == LW_F32) {
        store_vectors(w, g, LW_F32, x);
        return;
    }
    switch (type == LW_F32 ? w->dst_type : type) {
    case LW_F16: store_vectors(w, g, LW_F16, x); break;
    case LW_BF16: store_vectors(w, g, LW_BF16, x); break;
    case LW_I8: store_vectors(w, g, LW_I8, x); break;
    case LW_U8: store_vectors(w, g, LW_U8, x); break;
    case LW_I16: store_vectors(w, g, LW_I16, x); break;
    default: store_vectors(w, g, LW_U16, x);
    }
}

LW_INLINE void average(const lw_windows *w, group g, int type, vf *unordered)
{
    vf sums[4];
    (void)unordered;
    EACH_VECTOR sums[j] = v_load(type, SOURCE(0), 0, g.vl);
    for (size_t t = 1; t < w->tap_count; t++)
        EACH_VECTOR sums[j] = _mm256_add_ps(sums[j], v_load(type, SOURCE(t), 0, g.vl));
    finish_averages(w, g, type, sums);
}

/* Bytes add up in 16-bit lanes, which hold 256 of them. */
LW_INLINE void average_bytes(const lw_windows *w, group g, int type, vf *unordered)
{
    __m256i sums[4];
    (void)unordered;
    EACH_VECTOR sums[j] = _mm256_setzero_si256();
    for (size_t t = 0; t < w->tap_count; t++) {
        EACH_VECTOR
        {
            const __m128i x = load_16(SOURCE(t));
            sums[j] = _mm256_add_epi16(sums[j], type == LW_I8 ? _mm256_cvtepi8_epi16(x) : _mm256_cvtepu8_epi16(x));
        }
    }
    const bool adjacent = __builtin_constant_p(g.at_step) && g.at_step == 16;
    LW_UNROLL for (size_t half = 0; half < 2; half++)
    {
        vf x[4];
        EACH_VECTOR
        {
            const __m256i pair = sums[adjacent ? (2 * half) + (j / 2) : j];
            const __m128i part =
                (adjacent ? j % 2 : half) ? _mm256_extracti128_si256(pair, 1) : _mm256_castsi256_si128(pair);
            x[j] = _mm256_cvtepi32_ps(type == LW_I8 ? _mm256_cvtepi16_epi32(part) : _mm256_cvtepu16_epi32(part));
        }
        const size_t skip = half * (adjacent ? 4 * LANES : LANES);
        finish_averages(w,
                        (group){.at = g.at + skip,
                                .at_step = adjacent ? LANES : g.at_step,
                                .along = g.along + skip,
                                .along_step = adjacent ? LANES : 0,
                                .vectors = g.vectors,
                                .vl = LANES},
                        type, x);
    }
}

LW_INLINE bool reduce_average(const lw_windows *w, int type)
{
    if (lw_type_shift(type) == 0 && w->run >= 16)
        return !reduce_windows(w, average_bytes, type, 16);
    return !reduce_windows(w, average, type, LANES);
}

/* Totals. */

LW_INLINE void add_lanes(void *totals, size_t at, __m256i low, __m256i high, size_t vl, int type)
{
    for (size_t half = 0; 4 * half < vl; half++) {
        const size_t count = lw_min(vl - (4 * half), 4);
        const __m256i old = load_bytes((const char *)totals + ((at + (4 * half)) * 8), count * 8);
        const __m256i x = half ? high : low;
        const __m256i sum =
            type == LW_I32 ? _mm256_add_epi64(old, x) : (__m256i)_mm256_add_pd((__m256d)old, (__m256d)x);
        store_bytes(totals, at + (4 * half), 3, sum, count);
    }
}

/* Adds 1 or 8 pixels of one vector. */
LW_INLINE void add_pixels(void *totals, const char *src, size_t pixels, ptrdiff_t step, size_t at, size_t vl, int type)
{
    if (type == LW_I32) {
        __m256i low = _mm256_setzero_si256();
        __m256i high = low;
        LW_UNROLL for (size_t p = 0; p < pixels; p++)
        {
            const __m256i x = load_bytes(src + ((ptrdiff_t)p * step) + (at * 4), vl * 4);
            low = _mm256_add_epi64(low, _mm256_cvtepi32_epi64(_mm256_castsi256_si128(x)));
            high = _mm256_add_epi64(high, _mm256_cvtepi32_epi64(_mm256_extracti128_si256(x, 1)));
        }
        add_lanes(totals, at, low, high, vl, type);
        return;
    }
    vf x[8];
    LW_UNROLL for (size_t p = 0; p < pixels; p++) x[p] = v_load(type, src + ((ptrdiff_t)p * step), at, vl);
    LW_UNROLL for (size_t half = pixels / 2; half; half /= 2)
    {
        LW_UNROLL for (size_t p = 0; p < half; p++) x[p] = _mm256_add_ps(x[p], x[half + p]);
    }
    add_lanes(totals, at, (__m256i)_mm256_cvtps_pd(_mm256_castps256_ps128(x[0])),
              (__m256i)_mm256_cvtps_pd(_mm256_extractf128_ps(x[0], 1)), vl, type);
}

LW_INLINE void add_runs(void *totals, const char *src, size_t pixels, ptrdiff_t step, size_t run, int type)
{
    size_t at = 0;
    for (; at + LANES <= run; at += LANES)
        add_pixels(totals, src, pixels, step, at, LANES, type);
    if (at < run)
        add_pixels(totals, src, pixels, step, at, run - at, type);
}

LW_INLINE void add_to_totals(void *totals, const char *src, size_t pixels, ptrdiff_t step, size_t run, int type)
{
    for (; pixels >= 8; pixels -= 8, src += 8 * step)
        add_runs(totals, src, 8, step, run, type);
    for (; pixels; pixels--, src += step)
        add_runs(totals, src, 1, step, run, type);
}

#define SLOT(operation, suffix) lw_##operation##_##suffix##_avx2
#include "kernels/pool_slots.h"

/* Every other pixel of 64 bytes. */
LW_INLINE __m256i even_pixels(const char *src, size_t size)
{
    const __m256i a = load_32(src);
    const __m256i b = load_32(src + 32);
    const __m256i low_bytes = _mm256_set1_epi16(0xFF);
    const __m256i low_halves = _mm256_set1_epi32(0xFFFF);
    const __m256i even = size == 1   ? _mm256_packus_epi16(a & low_bytes, b & low_bytes)
                         : size == 2 ? _mm256_packus_epi32(a & low_halves, b & low_halves)
                         : size == 4 ? (__m256i)_mm256_shuffle_ps((vf)a, (vf)b, 0x88)
                                     : _mm256_unpacklo_epi64(a, b);
    return _mm256_permute4x64_epi64(even, 0xD8);
}

LW_INLINE void pick_even(lw_block b, size_t size)
{
    const size_t bytes = b.columns * size;
    for (size_t r = 0; r < b.rows; r++, b.dst += b.dst_row, b.src += b.src_row) {
        if (bytes < 32) {
            lw_store_partial_avx2(b.dst, even_pixels(b.src, size), bytes);
            continue;
        }
        for (size_t i = 0; i + 32 < bytes; i += 32)
            store_32(b.dst + i, even_pixels(b.src + (2 * i), size));
        store_32(b.dst + bytes - 32, even_pixels(b.src + (2 * (bytes - 32)), size));
    }
}

/* As many pixels as 16 bytes of the source hold, with one shuffle; what spills past them is overwritten. */
static void pick_by_shuffle(lw_block b)
{
    const size_t size = b.dst_column;
    const size_t at_once = size > 16 ? 1 : ((16 - size) / b.src_column) + 1;
    char order[16] = {0};
    for (size_t p = 0; p < at_once && size <= 16; p++)
        for (size_t i = 0; i < size; i++)
            order[(p * size) + i] = (char)((p * b.src_column) + i);
    const __m128i shuffle = load_16(order);
    for (size_t r = 0; r < b.rows; r++, b.dst += b.dst_row, b.src += b.src_row) {
        const char *src = b.src;
        char *dst = b.dst;
        char *const end = dst + (b.columns * size);
        for (; size <= 16 && end - dst >= 16; dst += at_once * size, src += at_once * b.src_column)
            store_16(dst, _mm_shuffle_epi8(load_16(src), shuffle));
        for (; dst < end; dst += size, src += b.src_column) {
            copy_short(dst, src, lw_min(size, 32));
            if (size > 32)
                store_32(dst + size - 32, load_32(src + size - 32));
        }
    }
}

static void lw_pick_avx2(const lw_block *block)
{
    switch (block->src_column == 2 * block->dst_column ? block->dst_column : 0) {
    case 1: pick_even(*block, 1); break;
    case 2: pick_even(*block, 2); break;
    case 4: pick_even(*block, 4); break;
    case 8: pick_even(*block, 8); break;
    default: pick_by_shuffle(*block);
    }
}

static void lw_indices_avx2(int64_t *dst, const int64_t *origins, const int32_t *winners, int64_t base, size_t n)
{
    size_t i = 0;
    for (; i + 4 <= n; i += 4)
        store_32(dst + i,
                 load_32(origins + i) + _mm256_cvtepi32_epi64(load_16(winners + i)) + _mm256_set1_epi64x(base));
    for (; i < n; i++)
        dst[i] = base + origins[i] + winners[i];
}

void lw_install_pool_avx2(lw_kernels *kernels)
{
    install_pool_slots(&kernels->pool);
    kernels->pool.pick[0] = kernels->pool.pick[1] = kernels->pool.pick[2] = lw_pick_avx2;
    kernels->pool.indices = lw_indices_avx2;
}
