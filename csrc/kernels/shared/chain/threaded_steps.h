/* Runs the instructions from `step` on, and falls out at LW_END; for inclusion in a function's body. Each step jumps
 * straight to the next, where a switch would take three jumps. */
#define STEP(code, ...) [code] = &&run_##code,
static const void *const targets[LW_OPCODE_COUNT] = {STEP(LW_END)
#include "kernels/shared/chain/register_steps.h"
};
#undef STEP

#define STEP(opcode, ...)                                                                                              \
    run_##opcode:                                                                                                      \
    {                                                                                                                  \
        __VA_ARGS__                                                                                                    \
    }                                                                                                                  \
    goto *targets[(++step)->code];
goto *targets[step->code];
#include "kernels/shared/chain/register_steps.h"
#undef STEP
run_LW_END :;
