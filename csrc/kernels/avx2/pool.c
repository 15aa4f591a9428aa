/* Pooling kernels. */
#include "kernels/avx2/pool_shapes.h"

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

LW_INLINE void max_without_nan(const lw_windows *w, group g, int type, __m256i *carried)
{
    const int shift = lw_type_shift(type);
    __m256i best[4];
    (void)carried;
    EACH_VECTOR best[j] = load_bytes(SOURCE(0), g.vl << shift);
    for (size_t t = 1; t < w->tap_count; t++)
        EACH_VECTOR best[j] = larger(best[j], load_bytes(SOURCE(t), g.vl << shift), type);
    if (type == LW_F32 && w->relu)
        EACH_VECTOR best[j] = (__m256i)v_at_least((vf)best[j], 0, g.vl);
    EACH_VECTOR store_bytes(w->dst, AT, shift, best[j], g.vl);
}

/* The plain maximum, which may drop a NaN, and a test to notice it. Additions do half of that on other ports; opposite
 * infinities set it off too, which only costs the careful pass. */
LW_INLINE void max_noting_nan(const lw_windows *w, group g, int type, __m256i *carried)
{
    vf best[4];
    vf x[4];
    EACH_VECTOR best[j] = _mm256_set1_ps(type == LW_F32 && w->relu ? 0 : -__builtin_inff());
    for (size_t t = 0; t < w->tap_count; t++) {
        EACH_VECTOR x[j] = v_load(type, SOURCE(t), 0, g.vl);
        EACH_VECTOR __asm__("" : "+x"(x[j])); /* or GCC loads it for each use */
        EACH_VECTOR best[j] = _mm256_max_ps(x[j], best[j]);
        *carried |=
            (__m256i)(g.vectors == 1 ? v_ne(x[0], x[0], g.vl) : _mm256_cmp_ps(x[0] + x[1], x[2] + x[3], _CMP_UNORD_Q));
    }
    EACH_VECTOR v_store(type, w->dst, AT, best[j], g.vl);
}

LW_INLINE void max_keeping_nan(const lw_windows *w, group g, int type, __m256i *carried)
{
    vf best[4];
    (void)carried;
    EACH_VECTOR best[j] = _mm256_set1_ps(type == LW_F32 && w->relu ? 0 : -__builtin_inff());
    for (size_t t = 0; t < w->tap_count; t++)
        EACH_VECTOR best[j] = max_or_nan(best[j], v_load(type, SOURCE(t), 0, g.vl));
    EACH_VECTOR v_store(type, w->dst, AT, best[j], g.vl);
}

/* On the bits of 16-bit floats: the signed maximum is right if it is not negative, else the unsigned minimum is. A NaN
 * with its sign set is the one thing that those miss; it has the highest bits of all, which are carried. */
LW_INLINE void max_of_halves(const lw_windows *w, group g, int type, __m256i *highest_bits)
{
    (void)type;
    __m256i highest[4];
    __m256i lowest_bits[4];
    __m256i x[4];
    EACH_VECTOR highest[j] = _mm256_set1_epi16(INT16_MIN);
    EACH_VECTOR lowest_bits[j] = _mm256_set1_epi16(-1);
    for (size_t t = 0; t < w->tap_count; t++) {
        EACH_VECTOR
        {
            x[j] = load_bytes(SOURCE(t), g.vl * 2);
            __asm__("" : "+x"(x[j])); /* or GCC loads it for each use */
            highest[j] = _mm256_max_epi16(highest[j], x[j]);
            lowest_bits[j] = _mm256_min_epu16(lowest_bits[j], x[j]);
        }
        if (g.vectors == 4)
            x[0] = _mm256_max_epu16(_mm256_max_epu16(x[0], x[1]), _mm256_max_epu16(x[2], x[3]));
        *highest_bits = _mm256_max_epu16(*highest_bits, x[0]);
    }
    EACH_VECTOR store_bytes(w->dst, AT, 1,
                            _mm256_blendv_epi8(highest[j], lowest_bits[j], _mm256_srai_epi16(highest[j], 15)), g.vl);
}

HOT_SWEEPS(max_i8, max_without_nan, LW_I8, 32)
HOT_SWEEPS(max_u8, max_without_nan, LW_U8, 32)
SWEEPS(max_i16, max_without_nan, LW_I16, 16)
SWEEPS(max_u16, max_without_nan, LW_U16, 16)
SWEEPS(max_i32, max_without_nan, LW_I32, 8)
HOT_SWEEPS(max_f32, max_without_nan, LW_F32, 8)
HOT_SWEEPS(max_f32_noting_nan, max_noting_nan, LW_F32, 8)
SWEEPS(max_f32_keeping_nan, max_keeping_nan, LW_F32, 8)
HOT_SWEEPS(max_halves_noting_nan, max_of_halves, LW_F16, 16)
SWEEPS(max_f16_keeping_nan, max_keeping_nan, LW_F16, 8)
SWEEPS(max_bf16_keeping_nan, max_keeping_nan, LW_BF16, 8)

SLIDES(sliding_max_f32, LW_F32, PLAIN_MAX, 8)
SLIDES(sliding_max_i8, LW_I8, PLAIN_MAX, 32)
SLIDES(sliding_max_u8, LW_U8, PLAIN_MAX, 32)

#define NONE _mm256_setzero_si256()

LW_INLINE bool any(__m256i bits)
{
    return !_mm256_testz_si256(bits, bits);
}

LW_INLINE bool reduce_max(const lw_windows *w, int type)
{
    static sweeper *const plain[] = {[LW_F32] = max_f32,
                                     [LW_F16] = max_halves_noting_nan,
                                     [LW_BF16] = max_halves_noting_nan,
                                     [LW_I8] = max_i8,
                                     [LW_U8] = max_u8,
                                     [LW_I16] = max_i16,
                                     [LW_U16] = max_u16,
                                     [LW_I32] = max_i32};
    const bool may_have_nan = !w->has_no_nan && (type == LW_F32 || type == LW_F16 || type == LW_BF16);
    if (type != LW_I32 &&
        (may_have_nan ? reduce_narrow_shape(w, type, MAX_OR_NAN) : reduce_narrow_shape(w, type, PLAIN_MAX)))
        return may_have_nan;
    sweeper *sliding = type == LW_F32  ? sliding_max_f32(w)
                       : type == LW_I8 ? sliding_max_i8(w)
                       : type == LW_U8 ? sliding_max_u8(w)
                                       : NULL;
    if (!may_have_nan) {
        (sliding ? sliding : plain[type])(w, NONE);
        return false;
    }
    const __m256i minus_infinity = _mm256_set1_epi16((int16_t)(type == LW_F16 ? 0xFC00 : 0xFF80));
    if (type == LW_F32 && !any((sliding ? sliding : max_f32_noting_nan)(w, NONE)))
        return false;
    if (type != LW_F32 && !any(_mm256_subs_epu16(max_halves_noting_nan(w, NONE), minus_infinity)))
        return true; /* a NaN without a sign has been kept, unnoticed */
    (type == LW_F32 ? max_f32_keeping_nan : type == LW_F16 ? max_f16_keeping_nan : max_bf16_keeping_nan)(w, NONE);
    return true;
}

/* Every type but int32 is exact in float32; int32 is carried as bits. */
LW_INLINE void argmax(const lw_windows *w, group g, int type, __m256i *carried)
{
    const int held = type == LW_I32 ? LW_F32 : type;
    vf best[4];
    vf winner[4];
    (void)carried;
    EACH_VECTOR best[j] = v_load(held, SOURCE(0), 0, g.vl);
    EACH_VECTOR winner[j] = (vf)_mm256_set1_epi32(w->positions[0]);
    for (size_t t = 1; t < w->tap_count; t++) {
        const vf position = (vf)_mm256_set1_epi32(w->positions[t]);
        EACH_VECTOR
        {
            const vf x = v_load(held, SOURCE(t), 0, g.vl);
            vm wins = type == LW_I32 ? (vf)_mm256_cmpgt_epi32((__m256i)x, (__m256i)best[j]) : v_lt(best[j], x, g.vl);
            if (type == LW_F32 || type == LW_F16 || type == LW_BF16)
                wins = _mm256_or_ps(wins, v_ne(x, x, g.vl));
            best[j] = v_select(wins, x, best[j], g.vl);
            winner[j] = v_select(wins, position, winner[j], g.vl);
        }
    }
    EACH_VECTOR v_store(held, w->dst, AT, best[j], g.vl);
    EACH_VECTOR v_store(LW_F32, w->winners, AT, winner[j], g.vl);
}

#define ARGMAX_SWEEPS(suffix, type) SWEEPS(argmax_##suffix, argmax, type, LANES)
#define ARGMAX_ENTRY(suffix, type) [type] = argmax_##suffix,
LW_POOLED_TYPES(ARGMAX_SWEEPS)

LW_INLINE bool reduce_argmax(const lw_windows *w, int type)
{
    static sweeper *const sweeps[] = {LW_POOLED_TYPES(ARGMAX_ENTRY)};
    sweeps[type](w, NONE);
    return true;
}

/* Averages. */

LW_INLINE void average(const lw_windows *w, group g, int type, __m256i *carried)
{
    vf sums[4];
    EACH_VECTOR sums[j] = v_load(type, SOURCE(0), 0, g.vl);
    for (size_t t = 1; t < w->tap_count; t++)
        EACH_VECTOR sums[j] = add_loaded(sums[j], v_load(type, SOURCE(t), 0, g.vl), type);
    finish_averages(w, g, type, (vf)*carried, sums);
}

/* Bytes add up in 16-bit lanes, which hold 256 of them. */
LW_INLINE void average_bytes(const lw_windows *w, group g, int type, __m256i *carried)
{
    __m256i sums[4];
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
                        type, (vf)*carried, x);
    }
}

/* The usual averages, without a test in their loops. */
LW_INLINE void plain_average(const lw_windows *w, group g, int type, __m256i *carried, int dst_type)
{
    lw_windows plain = {.dst = w->dst, .taps = w->taps, .tap_count = w->tap_count, .dst_type = dst_type};
    average(&plain, g, type, carried);
}

LW_INLINE void average_to_f32(const lw_windows *w, group g, int type, __m256i *carried)
{
    plain_average(w, g, type, carried, LW_F32);
}
LW_INLINE void average_to_f16(const lw_windows *w, group g, int type, __m256i *carried)
{
    plain_average(w, g, type, carried, LW_F16);
}

#define AVERAGE_SWEEPS(suffix, type) SWEEPS(average_##suffix, average, type, LANES)
#define AVERAGE_ENTRY(suffix, type) [type] = average_##suffix,
LW_AVERAGED_TYPES(AVERAGE_SWEEPS)
HOT_SWEEPS(average_f32_to_f32, average_to_f32, LW_F32, LANES)
HOT_SWEEPS(average_f32_to_f16, average_to_f16, LW_F32, LANES)
HOT_SWEEPS(average_f16_to_f32, average_to_f32, LW_F16, LANES)
HOT_SWEEPS(average_f16_to_f16, average_to_f16, LW_F16, LANES)
SLIDES(sliding_average_f32, LW_F32, SUM, LANES)
SLIDES(sliding_average_f16, LW_F16, SUM, LANES)
SWEEP(average_i8_bytes, ALONG, average_bytes, LW_I8, 16)
SWEEP(average_u8_bytes, ALONG, average_bytes, LW_U8, 16)
SWEEP(average_i8_bytes, ACROSS, average_bytes, LW_I8, 16)
SWEEP(average_u8_bytes, ACROSS, average_bytes, LW_U8, 16)

LW_INLINE bool reduce_average(const lw_windows *w, int type)
{
    static sweeper *const sweeps[] = {LW_AVERAGED_TYPES(AVERAGE_ENTRY)};
    sweeper *chosen = sweeps[type];
    const bool is_plain = !w->divisors && !w->exact && !w->relu;
    sweeper *sliding = type == LW_F32 ? sliding_average_f32(w) : type == LW_F16 ? sliding_average_f16(w) : NULL;
    if (reduce_narrow_shape(w, type, SUM))
        return true;
    if (sliding)
        chosen = sliding;
    else if (is_plain && (type == LW_F32 || type == LW_F16) && w->dst_type == LW_F32)
        chosen = type == LW_F32 ? average_f32_to_f32 : average_f16_to_f32;
    else if (is_plain && (type == LW_F32 || type == LW_F16) && w->dst_type == LW_F16)
        chosen = type == LW_F32 ? average_f32_to_f16 : average_f16_to_f16;
    else if (lw_type_shift(type) == 0 && w->run >= 64 && (w->run % 64 == 0 || w->run > 256 || w->pixels < 4))
        chosen = type == LW_I8 ? average_i8_bytes_ALONG : average_u8_bytes_ALONG;
    else if (lw_type_shift(type) == 0 && w->run >= 16 && w->pixels >= 4)
        chosen = type == LW_I8 ? average_i8_bytes_ACROSS : average_u8_bytes_ACROSS;
    chosen(w, (__m256i)_mm256_set1_ps(1 / w->divisor));
    return true;
}

/* Totals. */

/* Adds 1 or 8 pixels of one vector to its two halves of 64-bit totals. */
LW_INLINE void add_pixels(__m256i *halves, const char *src, size_t pixels, ptrdiff_t step, size_t vl, int type)
{
    if (type == LW_I32) {
        LW_UNROLL for (size_t p = 0; p < pixels; p++)
        {
            const __m256i x = load_bytes(src + ((ptrdiff_t)p * step), vl * 4);
            halves[0] += _mm256_cvtepi32_epi64(_mm256_castsi256_si128(x));
            halves[1] += _mm256_cvtepi32_epi64(_mm256_extracti128_si256(x, 1));
        }
        return;
    }
    vf x[8];
    LW_UNROLL for (size_t p = 0; p < pixels; p++) x[p] = v_load(type, src + ((ptrdiff_t)p * step), 0, vl);
    LW_UNROLL for (size_t half = pixels / 2; half; half /= 2)
    {
        LW_UNROLL for (size_t p = 0; p < half; p++) x[p] = add_loaded(x[p], x[half + p], type);
    }
    halves[0] = (__m256i)((__m256d)halves[0] + _mm256_cvtps_pd(_mm256_castps256_ps128(x[0])));
    halves[1] = (__m256i)((__m256d)halves[1] + _mm256_cvtps_pd(_mm256_extractf128_ps(x[0], 1)));
}

/* A strip of `vectors` vectors through all the pixels, with its totals in registers. */
LW_INLINE void add_strip(int64_t *totals, const char *src, size_t pixels, ptrdiff_t step, size_t vectors, size_t vl,
                         int type)
{
    const size_t bytes = (size_t)LANES << lw_type_shift(type);
    __m256i halves[8];
    int64_t partial[LANES] = {0};
    if (vl < LANES)
        memcpy(partial, totals, vl * 8);
    int64_t *whole = vl < LANES ? partial : totals;
    LW_UNROLL for (size_t j = 0; j < 2 * vectors; j++) halves[j] = load_32(whole + (4 * j));
    for (; pixels >= 8; pixels -= 8, src += 8 * step)
        LW_UNROLL for (size_t j = 0; j < vectors; j++)
            add_pixels(halves + (2 * j), src + (j * bytes), 8, step, vl, type);
    for (; pixels; pixels--, src += step)
        LW_UNROLL for (size_t j = 0; j < vectors; j++)
            add_pixels(halves + (2 * j), src + (j * bytes), 1, step, vl, type);
    LW_UNROLL for (size_t j = 0; j < 2 * vectors; j++) store_32(whole + (4 * j), halves[j]);
    if (vl < LANES)
        memcpy(totals, partial, vl * 8);
}

/* Up to 256 pixels of 32 bytes. Whole 16-bit lanes wrap, but taking away the high bytes' sum leaves the low bytes'. */
LW_INLINE void add_byte_strip(double *totals, const char *src, size_t pixels, ptrdiff_t step, int type)
{
    __m256i pairs = NONE;
    __m256i odd = NONE;
    _Pragma("GCC unroll 4") for (size_t p = 0; p < pixels; p++, src += step)
    {
        const __m256i x = _mm256_xor_si256(load_32(src), _mm256_set1_epi8(type == LW_I8 ? INT8_MIN : 0));
        pairs = _mm256_add_epi16(pairs, x);
        odd = _mm256_add_epi16(odd, _mm256_srli_epi16(x, 8));
    }
    const __m256i even = _mm256_sub_epi16(pairs, _mm256_slli_epi16(odd, 8));
    const __m256i bias = _mm256_set1_epi32(type == LW_I8 ? 128 * (int)pixels : 0);
    LW_UNROLL for (size_t j = 0; j < 4; j++)
    {
        const __m256i zipped = j / 2 ? _mm256_unpackhi_epi16(even, odd) : _mm256_unpacklo_epi16(even, odd);
        const __m256i sums =
            _mm256_sub_epi32(j % 2 ? _mm256_unpackhi_epi16(zipped, NONE) : _mm256_unpacklo_epi16(zipped, NONE), bias);
        double *low = totals + (4 * j);
        _mm256_storeu_pd(low, _mm256_loadu_pd(low) + _mm256_cvtepi32_pd(_mm256_castsi256_si128(sums)));
        _mm256_storeu_pd(low + 16, _mm256_loadu_pd(low + 16) + _mm256_cvtepi32_pd(_mm256_extracti128_si256(sums, 1)));
    }
}

LW_INLINE void add_to_totals(void *totals, const char *src, size_t pixels, ptrdiff_t step, size_t run, int type)
{
    const int shift = lw_type_shift(type);
    /* Few enough pixels at a time that the next strip finds their cache lines in place. */
    const size_t most = run << shift <= 128 ? 256 : shift ? 16 : 64;
    for (size_t count; pixels; pixels -= count, src += (ptrdiff_t)count * step) {
        count = lw_min(pixels, most);
        size_t at = 0;
        for (; at + 32 <= run; at += 32) {
            if (shift)
                add_strip((int64_t *)totals + at, src + (at << shift), count, step, 4, LANES, type);
            else
                add_byte_strip((double *)totals + at, src + at, count, step, type);
        }
        for (; at + LANES <= run; at += LANES)
            add_strip((int64_t *)totals + at, src + (at << shift), count, step, 1, LANES, type);
        if (at < run)
            add_strip((int64_t *)totals + at, src + (at << shift), count, step, 1, run - at, type);
    }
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
        for (; at_once > 1 && dst < end; dst += at_once * size, src += at_once * b.src_column) {
            const __m128i pixels = _mm_shuffle_epi8(load_16(src), shuffle);
            copy_short(dst, &pixels, lw_min(at_once * size, end - dst));
        }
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

/* There is no 64-bit maximum, but that of the low halves is right as long as the high halves are all zero. */
static uint64_t lw_highest_index_avx2(const int64_t *indices, size_t n)
{
    __m256i halves = NONE;
    size_t i = 0;
    for (; i + 8 <= n; i += 8)
        halves = _mm256_max_epu32(halves, _mm256_max_epu32(load_32(indices + i), load_32(indices + i + 4)));
    uint64_t lanes[4];
    store_32(lanes, halves);
    uint64_t highest = lw_max(lw_max(lanes[0], lanes[1]), lw_max(lanes[2], lanes[3]));
    if (highest >> 32)
        highest = i = 0;
    for (; i < n; i++)
        highest = lw_max(highest, indices[i]);
    return highest;
}

void lw_install_pool_avx2(lw_kernels *kernels)
{
    install_pool_slots(&kernels->pool);
    kernels->pool.pick[0] = kernels->pool.pick[1] = kernels->pool.pick[2] = lw_pick_avx2;
    kernels->pool.indices = lw_indices_avx2;
    kernels->pool.highest_index = lw_highest_index_avx2;
}
