/* Binary operations in the elements' own type. */
#include "kernels/avx2/bytes.h"

#define INSTALLER lw_install_binary_avx2
#define KERNEL(type) lw_binary_##type##_avx2
#include "kernels/shared/x86/chain/binary.h"
