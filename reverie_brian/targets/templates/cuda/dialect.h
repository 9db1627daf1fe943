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

static int _blocks;  // enough to fill the GPU; every loop strides over the rest

// Copies are queued behind the kernels, so the host never waits inside a run.
static void _transfer(void* to, const void* from, size_t bytes) { cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault); }

static int _finish()
{
    const int launched = cudaGetLastError();
    return launched ? launched : cudaDeviceSynchronize();
}

extern "C" int allocate(void** twin, long bytes)
{
    int gpu = 0, processors = 0;
    cudaGetDevice(&gpu);
    cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, gpu);
    _blocks = 4 * processors;
    const int status = cudaMalloc(twin, bytes);
    cudaGetLastError();  // or a later run would report this failure as its own
    return status;
}
extern "C" int release(void* twin) { return cudaFree(twin); }
extern "C" int copy(void* to, const void* from, long bytes) { return cudaMemcpy(to, from, bytes, cudaMemcpyDefault); }
extern "C" const char* describe(int status) { return cudaGetErrorString((cudaError_t)status); }
