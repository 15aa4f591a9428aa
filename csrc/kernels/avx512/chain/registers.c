/* LW_PASS_REGISTERS. Eight vectors stay in registers from the load to the store. What is left of a row, which for a
 * convolution's channels is often all of it, goes four vectors at a time under masks. */
#include "kernels/avx512/chain/byte_sum.h"
#include "kernels/avx512/chain/quantize.h"
#include "kernels/shared/chain/register_blocks.h"

enum { VECTORS = 8, MASKED_VECTORS = 4, SHORTEST_SHORTCUT = 1 };

#include "kernels/shared/chain/shortcuts.h"

#define DATA(type) load_lanes(type, AT(type, step->data), j *LANES, lanes[j])
#define CONDITION v_ne(load_lanes(LW_U8, AT(LW_U8, step[1].data), j *LANES, lanes[j]), v_scalar(0), vl)
#define STORE(type) store_block(type, AT(type, step->data), block, vectors, lanes);

LW_INLINE void store_block(int type, void *data, const vf *block, size_t vectors, const vm *lanes)
{
    if (vectors == VECTORS)
        LW_EACH(j, VECTORS / 4) v_store_four(type, data, 4 * j * LANES, block + (4 * j));
    else
        LW_EACH(j, vectors) store_lanes(type, data, j * LANES, block[j], lanes[j]);
}

static void run_masked(const lw_instruction *program, size_t at, size_t end)
{
    const size_t vectors = MASKED_VECTORS;
    vf block[MASKED_VECTORS] = {0};
    for (; at < end; at += vectors * LANES) {
        vm lanes[MASKED_VECTORS];
        LW_EACH(j, vectors) lanes[j] = (vm)(first_of_64(end - at) >> (j * LANES));
        const lw_instruction *step = program;
#include "kernels/shared/chain/threaded_steps.h"
    }
}

static void run_whole(const lw_instruction *program, size_t end)
{
    const size_t vectors = VECTORS;
    vm lanes[VECTORS];
    LW_EACH(j, vectors) lanes[j] = EVERY_LANE;
    vf block[VECTORS] = {0};
    for (size_t at = 0; at < end; at += vectors * LANES) {
        const lw_instruction *step = program;
#include "kernels/shared/chain/threaded_steps.h"
    }
}

static void lw_registers_avx512(const lw_instruction *program, size_t n)
{
    const size_t whole = n - (n % ((size_t)VECTORS * LANES));
    if (whole)
        run_whole(program, whole);
    if (whole < n)
        run_masked(program, whole, n);
}

static void lw_quantize_avx512(const lw_instruction *program, size_t n)
{
    if (!try_to_quantize(program, n))
        lw_registers_avx512(program, n);
}

static void lw_add_bytes_avx512(const lw_instruction *program, size_t n)
{
    if (!try_to_add_bytes(program, n))
        lw_registers_avx512(program, n);
}

void lw_install_registers_avx512(lw_kernels *kernels)
{
    kernels->passes[LW_PASS_REGISTERS] = lw_registers_avx512;
    kernels->passes[LW_PASS_QUANTIZE] = lw_quantize_avx512;
    kernels->passes[LW_PASS_ADD_BYTES] = lw_add_bytes_avx512;
}
