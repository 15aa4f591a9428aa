/* LW_PASS_REGISTERS. Eight vectors stay in registers from the load to the store, so a step costs its arithmetic and
 * one predictable jump, and the reads and writes of memory overlap as they would in one hand-fused loop. */
#include "kernels/avx2/vector.h"

enum { VECTORS = 8 };

#define EACH(expression)                                                                                               \
    LW_UNROLL for (size_t j = 0; j < vectors; j++)                                                                     \
    {                                                                                                                  \
        __attribute__((unused)) const vf x = block[j];                                                                 \
        block[j] = (expression);                                                                                       \
    }
#define DATA(type) v_load(type, data, at + (j * LANES), vl)
#define CONDITION v_ne(v_load(LW_U8, step[1].data, at + (j * LANES), vl), _mm256_setzero_ps(), vl)
#define LOAD(type) EACH(DATA(type))
#define STORE(type) store_block(type, data, at, block, vectors, vl);
#define VALUE (step->value)

LW_INLINE void store_block(int type, void *data, size_t at, const vf *block, size_t vectors, size_t vl)
{
    if (vectors == 1) {
        v_store(type, data, at, block[0], vl);
        return;
    }
    v_store_four(type, data, at, block);
    v_store_four(type, data, at + (4 * (size_t)LANES), block + 4);
}

LW_INLINE void run_block(const lw_instruction *step, vf *block, size_t at, size_t vectors, size_t vl)
{
    for (;; step++) {
        void *data = step->data;
        switch (step->code) {
#include "kernels/register_steps.h"
        }
    }
}

static __attribute__((noinline)) void run_tail(const lw_instruction *program, size_t at, size_t n)
{
    vf block[1] = {0};
    for (; at < n; at += LANES)
        run_block(program, block, at, 1, lw_min(n - at, LANES));
}

static void lw_registers_avx2(const lw_instruction *program, size_t n)
{
    const size_t whole = (size_t)VECTORS * LANES;
    vf block[VECTORS] = {0};
    size_t at = 0;
    for (; at + whole <= n; at += whole)
        run_block(program, block, at, VECTORS, LANES);
    if (at < n)
        run_tail(program, at, n);
}

void lw_install_registers_avx2(lw_kernels *kernels)
{
    kernels->pass[LW_PASS_REGISTERS] = lw_registers_avx2;
}
