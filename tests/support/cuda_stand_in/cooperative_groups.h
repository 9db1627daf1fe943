#include <cuda_runtime.h>

namespace cooperative_groups {
struct this_grid { void sync() { __syncthreads(); } };
}
