#include "runtime/float_mode.h"
#include "lanewise.h"

uint64_t lw_set_default_float_mode(void)
{
    return lw_float_mode_enter();
}

void lw_restore_float_mode(uint64_t callers)
{
    lw_float_mode_leave(callers);
}
