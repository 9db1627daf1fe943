// Lets g++ build the generated CUDA code, with a launch as a loop over threads.
// This checks indexing, scheduling and copies. It says nothing about races, GPU rounding or speed.
#include <cstdlib>
#include <cstring>

#define __global__ static
#define __device__
#define __host__
#define __forceinline__ inline

static struct { int x; } blockIdx, threadIdx, blockDim, gridDim;

// Backwards, so that code which counts on the order of threads goes wrong.
template <typename Kernel, typename... Arguments>
static void launch(Kernel kernel, int blocks, int threads, Arguments... arguments)
{
    gridDim.x = blocks, blockDim.x = threads;
    for (blockIdx.x = blocks - 1; blockIdx.x >= 0; blockIdx.x--)
        for (threadIdx.x = threads - 1; threadIdx.x >= 0; threadIdx.x--) kernel(arguments...);
}

template <typename T> static T atomicAdd(T* total, T amount) { return (*total += amount) - amount; }

typedef int cudaError_t;
enum { cudaMemcpyDefault, cudaDevAttrMultiProcessorCount };

static int cudaMalloc(void** memory, size_t bytes)
{
    const char* limit = getenv("STAND_IN_GPU_BYTES");
    if (limit && bytes > strtoull(limit, 0, 10)) return 2;
    memset(*memory = malloc(bytes), 0xFF, bytes);  // a GPU's fresh memory is not zero
    return 0;
}
static int cudaFree(void* memory) { return free(memory), 0; }
static int cudaMemcpy(void* to, const void* from, size_t bytes, int) { return memcpy(to, from, bytes), 0; }
#define cudaMemcpyAsync cudaMemcpy
static int cudaGetDevice(int* gpu) { return *gpu = 0; }
static int cudaDeviceGetAttribute(int* value, int, int) { return *value = 1, 0; }
static int cudaGetLastError() { return 0; }
static int cudaDeviceSynchronize() { return 0; }
static const char* cudaGetErrorString(int) { return "out of memory"; }
