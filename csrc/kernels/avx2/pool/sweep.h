/* The shared loops of pooling, which here take every run and type. */
#pragma once
#include "kernels/avx2/vector.h"

#define TAKES_SHORT_RUNS true
#define STORED_TYPES LW_AVERAGED_TYPES
#include "kernels/shared/x86/pool/finish.h"
