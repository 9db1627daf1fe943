#include <cuda_runtime.h>
#include <cstdlib>

#define _METHOD __device__ __forceinline__
#define _INLINE static _METHOD
#define _SIMD
#define _UNROLL _Pragma("unroll")
#define _FOR_EACH(index, count) \
    for (int32_t index = blockIdx.x * blockDim.x + threadIdx.x; index < (count); index += gridDim.x * blockDim.x)

template <typename T, typename U> _INLINE void _brian_atomicAdd(T* total, U amount) { atomicAdd(total, (T)amount); }
template <typename U> _INLINE void _brian_atomicAdd(long* total, U amount)
{
    atomicAdd((unsigned long long*)total, (unsigned long long)amount);
}
