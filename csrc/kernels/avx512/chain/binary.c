/* Binary operations in the elements' own type. */
#include "kernels/avx512/elements.h"

#define INSTALLER lw_install_binary_avx512
#define KERNEL(type) lw_binary_##type##_avx512
#include "kernels/shared/x86/chain/binary.h"
