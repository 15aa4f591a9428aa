/* The one C interface: Python sees exactly what these headers declare.
 * cffi parses them without a preprocessor, so they hold only enums, structs and prototypes. */
#pragma once

#include "interface/runtime.h"
#include "interface/tiers.h"
#include "interface/program.h"
#include "interface/resize.h"
#include "interface/pool.h"
#include "interface/product.h"
#include "interface/rows.h"
#include "interface/camera.h"
