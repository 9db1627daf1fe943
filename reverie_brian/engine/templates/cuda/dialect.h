#include <cooperative_groups.h>
#include <cuda_runtime.h>
#include <cstdint>
#include <cstdlib>

#define _METHOD __device__ __forceinline__
#define _INLINE static _METHOD
#define _SIMD
#define _UNROLL _Pragma("unroll")
#define _THREAD (int32_t)(blockIdx.x * blockDim.x + threadIdx.x)
#define _THREADS (int32_t)(gridDim.x * blockDim.x)
#define _FOR_EACH(index, count) for (int32_t index = _thread; index < (count); index += _threads)

template <typename T, typename U> _INLINE void _brian_atomicAdd(T* total, U amount)
{
    __builtin_assume(__isGlobal(total));  // then the thread need not wait for the sum
    atomicAdd(total, (T)amount);
}
template <typename U> _INLINE void _brian_atomicAdd(long* total, U amount)
{
    _brian_atomicAdd((unsigned long long*)total, amount);
}

// Some threads, and this one's place among them.
struct _Share { int32_t thread, threads; };

// Divides threads into equal parts for some jobs. This thread's part takes jobs first, first + stride, ...
struct _Split {
    int32_t first, stride;
    _Share part;

    _METHOD _Split(_Share all, int32_t jobs, int32_t fewest)
    {
        int32_t threads = all.threads / (jobs ? jobs : 1);
        if (threads > 32) threads &= ~31;  // whole warps
        if (threads < fewest) threads = fewest < all.threads ? fewest : all.threads;
        stride = all.threads / threads, first = all.thread / threads, part = {all.thread % threads, threads};
        if (first >= stride) first = jobs;  // left over
    }
};
