/* LW_PASS_REGISTERS in plain C: each step is a short loop over a block on the stack. */
#include "kernels/portable/vector.h"

enum { BLOCK = 128 };

#define STEP(code, ...)                                                                                                \
    case code: __VA_ARGS__ break;
#define EACH(expression)                                                                                               \
    for (size_t j = 0; j < count; j++) {                                                                               \
        __attribute__((unused)) const float x = block[j];                                                              \
        block[j] = (expression);                                                                                       \
    }
#define DATA(type) load_element(type, data, at + j)
#define QUANTIZE EACH(x / value)
#define VALUE value
#define CONDITION ((const uint8_t *)step[1].data)[at + j]
#define LOAD(type) EACH(DATA(type))
#define STORE(type)                                                                                                    \
    for (size_t j = 0; j < count; j++)                                                                                 \
        store_element(type, data, at + j, block[j]);

static void run_block(const lw_instruction *step, float *restrict block, size_t at, size_t count)
{
    for (;; step++) {
        const float value = step->value;
        void *data = step->data;
        switch (step->code) {
#include "kernels/shared/chain/register_steps.h"
        default: return;
        }
    }
}

static void lw_registers_portable(const lw_instruction *program, size_t n)
{
    float block[BLOCK];
    memset(block, 0, lw_min(n, BLOCK) * sizeof *block);
    for (size_t at = 0; at < n; at += BLOCK)
        run_block(program, block, at, lw_min(n - at, BLOCK));
}

void lw_install_registers_portable(lw_kernels *kernels)
{
    kernels->passes[LW_PASS_REGISTERS] = lw_registers_portable;
}
