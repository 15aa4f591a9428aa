/* LW_PASS_REGISTERS. Eight vectors stay in registers from the load to the store, so a step costs its arithmetic and
 * one predictable jump, and the reads and writes of memory overlap as they would in one hand-fused loop. */
#include "kernels/avx2/chain/byte_sum.h"
#include "kernels/avx2/chain/half_extremes.h"
#include "kernels/avx2/chain/quantize.h"
#include "kernels/shared/chain/register_blocks.h"

enum { VECTORS = 8, SHORTEST_SHORTCUT = 32 };

#include "kernels/shared/chain/shortcuts.h"

#define DATA(type) v_load(type, AT(type, step->data), j *LANES, vl)
#define CONDITION v_ne(v_load(LW_U8, AT(LW_U8, step[1].data), j *LANES, vl), _mm256_setzero_ps(), vl)
#define STORE(type) store_block(type, AT(type, step->data), block, vectors, vl);

LW_INLINE void store_block(int type, void *data, const vf *block, size_t vectors, size_t vl)
{
    if (vectors == 1) {
        v_store(type, data, 0, block[0], vl);
        return;
    }
    v_store_eight(type, data, block);
}

static void run_tail(const lw_instruction *program, size_t at, size_t n)
{
    const size_t vectors = 1;
    vf block[1] = {0};
    for (; at < n; at += LANES) {
        const size_t vl = lw_min(n - at, LANES);
        const lw_instruction *step = program;
#include "kernels/shared/chain/threaded_steps.h"
    }
}

/* The last store, if running over some elements again gives them the same result: that is, if no step stores where an
 * earlier one reads. Else NULL. */
static const lw_instruction *repeatable_store(const lw_instruction *program)
{
    const lw_instruction *store = NULL;
    for (const lw_instruction *step = program; step->code != LW_END; step++) {
        if (step->code == LW_SELECT || step->code == LW_SELECT_SCALAR) {
            step++;
        } else if (step->code >= LW_STORE_F32 && step->code <= LW_STORE_BOOL) {
            store = step;
            for (const lw_instruction *earlier = program; earlier < step; earlier++)
                if (earlier->data == step->data)
                    return NULL;
        }
    }
    return store;
}

static void lw_registers_avx2(const lw_instruction *program, size_t n)
{
    const size_t vectors = VECTORS;
    const size_t vl = LANES;
    const size_t whole = vectors * vl;
    /* Overlapping blocks cost less than a tail of single vectors, and than stores that straddle cache lines. */
    const lw_instruction *store = n > whole ? repeatable_store(program) : NULL;
    const size_t end = store ? n : n - (n % whole);
    const size_t skew = store && store->code == LW_STORE_F32 && n > 4 * whole ? (uintptr_t)store->data % 32 / 4 : 0;
    vf block[VECTORS] = {0};
    for (size_t next = 0, advance = whole - skew; next < end; next += advance, advance = whole) {
        const size_t at = lw_min(next, end - whole);
        const lw_instruction *step = program;
#include "kernels/shared/chain/threaded_steps.h"
    }
    if (end < n)
        run_tail(program, end, n);
}

static void lw_quantize_avx2(const lw_instruction *program, size_t n)
{
    if (!try_to_quantize(program, n))
        lw_registers_avx2(program, n);
}

static void lw_add_bytes_avx2(const lw_instruction *program, size_t n)
{
    if (!try_to_add_bytes(program, n))
        lw_registers_avx2(program, n);
}

static void lw_extreme_f16_avx2(const lw_instruction *program, size_t n)
{
    if (n < HALVES_AT_ONCE)
        lw_registers_avx2(program, n);
    else if (program[1].code == LW_MAX_F16)
        take_extremes(true, program[2].data, program->data, program[1].data, n);
    else
        take_extremes(false, program[2].data, program->data, program[1].data, n);
}

void lw_install_registers_avx2(lw_kernels *kernels)
{
    kernels->passes[LW_PASS_REGISTERS] = lw_registers_avx2;
    kernels->passes[LW_PASS_QUANTIZE] = lw_quantize_avx2;
    kernels->passes[LW_PASS_ADD_BYTES] = lw_add_bytes_avx2;
    kernels->passes[LW_PASS_EXTREME_F16] = lw_extreme_f16_avx2;
}
