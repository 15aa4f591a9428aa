/* The points of a warp, and the pixels around them. Points are found in float64: in float32, those at the far side of
 * a 4K frame would be a quarter of a thousandth of a pixel off. */
#include "kernels/avx2/camera/lanes.h"
#include "kernels/shared/camera/between.h"

/* Adding this to a place from -1 on leaves one more than its floor in the upper word, and its fraction in the lower. */
static const double SPLITTER = 0x1p20 + 1;

/* `x` holds outputs 0, 1, 4 and 5, then 2, 3, 6 and 7. Returns the covers. A maximum gives its second operand for NaN.
 */
LW_INLINE vf place(const __m256d *x, size_t length, const lw_line *line, int32_t *pixels, float *fractions)
{
    vf words[2];
    LW_EACH(half, 2)
    {
        __m256d near = _mm256_min_pd(_mm256_max_pd(x[half], _mm256_set1_pd(-1)), _mm256_set1_pd((double)length));
        if (line->is_nearest)
            near = line->is_projective ? _mm256_round_pd(near, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC)
                                       : _mm256_floor_pd(_mm256_add_pd(near, _mm256_set1_pd(0.5)));
        words[half] = _mm256_castpd_ps(_mm256_add_pd(near, _mm256_set1_pd(SPLITTER)));
    }
    const __m256i upper = _mm256_castps_si256(_mm256_shuffle_ps(words[0], words[1], 0xDD));
    const __m256i lower = _mm256_castps_si256(_mm256_shuffle_ps(words[0], words[1], 0x88));
    const __m256i whole = _mm256_sub_epi32(upper, _mm256_set1_epi32(0x41300001)); /* the splitter's upper word */
    const __m256i pixel = _mm256_min_epi32(_mm256_max_epi32(whole, _mm256_setzero_si256()),
                                           _mm256_set1_epi32((int32_t)lw_max(length, 2) - 2));
    const vf from_pixel = _mm256_fmadd_ps(_mm256_cvtepi32_ps(_mm256_srli_epi32(lower, 1)), _mm256_set1_ps(0x1p-31F),
                                          _mm256_cvtepi32_ps(_mm256_sub_epi32(whole, pixel)));
    const vf fraction = v_at_most(v_at_least(from_pixel, 0, LANES), length > 1 ? 1 : 0, LANES);
    store_32(pixels, pixel);
    _mm256_storeu_ps(fractions, fraction);
    return _mm256_sub_ps(_mm256_set1_ps(1), v_abs(_mm256_sub_ps(from_pixel, fraction), LANES));
}

LW_INLINE bool locate(lw_points *points, const lw_line *arguments, bool is_projective)
{
    lw_line line = *arguments;
    line.is_projective = is_projective;
    __m256d indices = _mm256_add_pd(_mm256_set1_pd((double)line.first), _mm256_setr_pd(0, 1, 4, 5));
    const __m256i counts = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
    vf uncovered = _mm256_setzero_ps();
    for (size_t i = 0; i < line.n; i += LANES, indices = _mm256_add_pd(indices, _mm256_set1_pd(LANES))) {
        __m256d at[3][2];
        LW_EACH(half, 2)
        {
            const __m256d own = half ? _mm256_add_pd(indices, _mm256_set1_pd(2)) : indices;
            LW_EACH(axis, 3)
            at[axis][half] =
                _mm256_add_pd(_mm256_mul_pd(_mm256_set1_pd(line.slopes[axis]), own), _mm256_set1_pd(line.starts[axis]));
            if (is_projective) {
                at[0][half] = _mm256_div_pd(at[0][half], at[2][half]);
                at[1][half] = _mm256_div_pd(at[1][half], at[2][half]);
            }
        }
        const vf covers = _mm256_mul_ps(place(at[0], line.width, &line, points->xs + i, points->x_fractions + i),
                                        place(at[1], line.height, &line, points->ys + i, points->y_fractions + i));
        _mm256_storeu_ps(points->covers + i, covers);
        vf is_short = v_lt(covers, _mm256_set1_ps(1), LANES);
        if (i + LANES > line.n)
            is_short = _mm256_and_ps(
                is_short, _mm256_castsi256_ps(_mm256_cmpgt_epi32(_mm256_set1_epi32((int)(line.n - i)), counts)));
        uncovered = _mm256_or_ps(uncovered, is_short);
    }
    return !_mm256_movemask_ps(uncovered);
}

static bool lw_locate_avx2(lw_points *points, const lw_line *line)
{
    return line->is_projective ? locate(points, line, true) : locate(points, line, false);
}

static void lw_halve_avx2(int32_t *pixels, float *fractions, size_t length, size_t n)
{
    const __m256i most = _mm256_set1_epi32((int32_t)(lw_max(length, 2) - 2));
    for (size_t i = 0; i < n; i += LANES) {
        const __m256i whole = load_32(pixels + i);
        const __m256i half = _mm256_srli_epi32(whole, 1);
        const __m256i pixel = _mm256_min_epi32(half, most);
        const vf is_odd = _mm256_castsi256_ps(_mm256_srai_epi32(_mm256_slli_epi32(whole, 31), 31));
        const vf fraction = _mm256_and_ps(_mm256_loadu_ps(fractions + i), is_odd);
        store_32(pixels + i, pixel);
        _mm256_storeu_ps(fractions + i, _mm256_add_ps(fraction, _mm256_cvtepi32_ps(_mm256_sub_epi32(half, pixel))));
    }
}

/* The eight bytes at each of the places j, j + 1, j + 4 and j + 5. */
LW_INLINE __m256i load_eights(const char *const *places, size_t j, ptrdiff_t offset)
{
#define EIGHT(at) _mm256_castpd_si256(_mm256_broadcast_sd((const double *)(places[j + (at)] + offset)))
    return _mm256_blend_epi32(_mm256_blend_epi32(EIGHT(0), EIGHT(1), 0x0C),
                              _mm256_blend_epi32(EIGHT(4), EIGHT(5), 0xC0), 0xF0);
}

LW_INLINE vf between(vf a, vf b, vf fraction)
{
    return _mm256_fmadd_ps(_mm256_sub_ps(b, a), fraction, a);
}

LW_INLINE vf byte_of(__m256i pixels, size_t lane)
{
    const __m256i picks = _mm256_setr_epi32(-256, -252, -248, -244, -256, -252, -248, -244);
    return _mm256_cvtepi32_ps(_mm256_shuffle_epi8(pixels, _mm256_add_epi32(picks, _mm256_set1_epi32((int)lane))));
}

/* One load takes a pixel and the next. Near a row's end it begins earlier, and a shift makes up for that. */
static void lw_sample_bytes_avx2(const lw_samples *arguments)
{
    const lw_samples k = *arguments;
    const lw_points *p = k.points;
    const __m256i step = _mm256_set1_epi32((int)k.grid.step);
    const __m256i last_load = _mm256_set1_epi32((int)k.row_bytes - 8);
    const int next = (int)k.grid.step * 0x01010101;
    const __m256i split =
        _mm256_broadcastsi128_si256(_mm_setr_epi32(0x03020100, 0x0B0A0908, 0x03020100 + next, 0x0B0A0908 + next));
    int32_t begins[LW_WARP_STRIP];
    int32_t shifts[LW_WARP_STRIP];
    for (size_t i = 0; i < k.n; i += LANES) {
        const __m256i wanted = _mm256_mullo_epi32(load_32(p->xs + i), step);
        const __m256i begin = _mm256_min_epi32(wanted, last_load);
        store_32(begins + i, begin);
        store_32(shifts + i, _mm256_slli_epi32(_mm256_sub_epi32(wanted, begin), 3));
    }
    for (size_t i = 0; i < k.n; i += LANES) {
        const char *places[LANES];
        LW_EACH(j, LANES) places[j] = k.grid.origin + begins[i + j] + (p->ys[i + j] * k.grid.pitch);
        LW_EACH(j, LANES) prefetch_line(places[j], k.ahead);
        const __m256i first_shifts = _mm256_unpacklo_epi32(load_32(shifts + i), _mm256_setzero_si256());
        const __m256i second_shifts = _mm256_unpackhi_epi32(load_32(shifts + i), _mm256_setzero_si256());
        __m256i left[2];
        __m256i right[2];
        LW_EACH(row, 2)
        {
            const ptrdiff_t down = (ptrdiff_t)row * k.grid.pitch;
            const __m256i first =
                _mm256_shuffle_epi8(_mm256_srlv_epi64(load_eights(places, 0, down), first_shifts), split);
            const __m256i second =
                _mm256_shuffle_epi8(_mm256_srlv_epi64(load_eights(places, 2, down), second_shifts), split);
            left[row] = _mm256_unpacklo_epi64(first, second);
            right[row] = _mm256_unpackhi_epi64(first, second);
        }
        const vf across = _mm256_loadu_ps(p->x_fractions + i);
        const vf downwards = _mm256_loadu_ps(p->y_fractions + i);
        LW_EACH(lane, LW_READING_LANES)
        {
            if (k.lanes.dst[lane]) {
                const vf top = between(byte_of(left[0], lane), byte_of(right[0], lane), across);
                const vf bottom = between(byte_of(left[1], lane), byte_of(right[1], lane), across);
                store_lane(k.lanes.dst[lane], i, scaled(&k.lanes, lane, between(top, bottom, downwards)), k.n);
            }
        }
    }
}

/* A pixel and the next, which are single floats side by side. */
LW_INLINE void load_neighbours(const char *const *places, ptrdiff_t down, vf *left, vf *right)
{
    const vf first = _mm256_castsi256_ps(load_eights(places, 0, down));
    const vf second = _mm256_castsi256_ps(load_eights(places, 2, down));
    *left = _mm256_shuffle_ps(first, second, 0x88);
    *right = _mm256_shuffle_ps(first, second, 0xDD);
}

/* Otherwise one quad begins with the pixel, and another ends with the next. `used` is 0 for the first kind. */
LW_INLINE void sample_floats(const lw_samples *arguments, size_t used)
{
    const lw_samples k = *arguments;
    const lw_points *p = k.points;
    const size_t lanes = lw_max(used, 1);
    for (size_t i = 0; i < k.n; i += LANES) {
        const char *places[LANES];
        LW_EACH(j, LANES) places[j] = k.grid.origin + (p->xs[i + j] * k.grid.step) + (p->ys[i + j] * k.grid.pitch);
        LW_EACH(j, LANES) prefetch_line(places[j], k.ahead);
        vf rows[2][QUAD];
        LW_EACH(row, 2)
        {
            const ptrdiff_t down = (ptrdiff_t)row * k.grid.pitch;
            vf left[QUAD];
            vf right[QUAD];
            if (used) {
                load_quads(left, places, down);
                load_quads(right, places, down + k.grid.step - (ptrdiff_t)((QUAD - used) * sizeof(float)));
                transpose_quads(left);
                transpose_quads(right);
            } else {
                load_neighbours(places, down, &left[0], &right[QUAD - 1]);
            }
            LW_EACH(lane, lanes)
            rows[row][lane] =
                between_any(left[lane], right[QUAD - lanes + lane], _mm256_loadu_ps(p->x_fractions + i), LANES);
        }
        LW_EACH(lane, lanes)
        store_lane(k.lanes.dst[lane], i,
                   between_any(rows[0][lane], rows[1][lane], _mm256_loadu_ps(p->y_fractions + i), LANES), k.n);
    }
}

static void lw_sample_floats_avx2(const lw_samples *k)
{
    switch (k->grid.step == sizeof(float) ? 0 : k->used) {
    case 0: sample_floats(k, 0); break;
    case 1: sample_floats(k, 1); break;
    case 2: sample_floats(k, 2); break;
    case 3: sample_floats(k, 3); break;
    default: sample_floats(k, 4);
    }
}

/* `fetch` stays in plain C: AVX2 gathers nothing narrower than 32 bits, and those no faster than single loads. */
void lw_install_camera_warp_avx2(lw_kernels *kernels)
{
    kernels->camera.locate = lw_locate_avx2;
    kernels->camera.halve = lw_halve_avx2;
    kernels->camera.sample_bytes = lw_sample_bytes_avx2;
    kernels->camera.sample_floats = lw_sample_floats_avx2;
}
