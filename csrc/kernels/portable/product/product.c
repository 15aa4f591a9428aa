/* Products in plain C, in tiles that fill the registers: 12 vectors, or 24 scalars where there are no vectors. */
#if defined(__SSE2__) || defined(__ARM_NEON)
#include "kernels/portable/product/four_lanes.h"
enum { TILE_VECTORS = 2 };
#else
#include "kernels/portable/product/one_lane.h"
enum { TILE_VECTORS = 4 };
#endif

enum { HAS_MASKS = false, BLOCK_BYTES = 128 << 10 };

#define PRODUCT_TIER portable
#include "kernels/shared/product/slots.h"
