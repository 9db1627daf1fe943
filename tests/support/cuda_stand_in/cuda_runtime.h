// Lets g++ build the generated CUDA code, with each thread as a coroutine that runs from wait to wait.
// This checks indexing, phases and copies. STAND_IN_SHUFFLE, a seed, gives each phase's threads a new order.
// It cannot show two threads interleaved within a phase, GPU rounding or speed.
#pragma once
#include <ucontext.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <random>
#include <utility>

#define __global__ static
#define __device__
#define __host__
#define __shared__ static
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(threads)
#define __builtin_assume(fact)
#define WARP 1

enum { PROCESSORS = 2, BLOCK = 3 };
static struct { int x; } blockIdx, threadIdx, blockDim, gridDim;
static ucontext_t scheduler, threads[PROCESSORS * BLOCK];
static std::function<void()> kernel_call;
static int unfinished;

static void __syncthreads() { swapcontext(threads + blockIdx.x * BLOCK + threadIdx.x, &scheduler); }

template <typename... Types, size_t... K>
static void call(void (*kernel)(Types...), void** arguments, std::index_sequence<K...>) { kernel(*(Types*)arguments[K]...); }

template <typename... Types>
static int cudaLaunchCooperativeKernel(void (*kernel)(Types...), int blocks, int block, void** arguments)
{
    static char stacks[PROCESSORS * BLOCK][1 << 18];
    kernel_call = [=] { call(kernel, arguments, std::index_sequence_for<Types...>()); };
    gridDim.x = blocks, blockDim.x = block, unfinished = blocks * block;
    for (int k = 0; k < unfinished; k++) {
        getcontext(threads + k);
        threads[k].uc_stack = {stacks[k], 0, sizeof stacks[k]}, threads[k].uc_link = &scheduler;
        makecontext(threads + k, [] { kernel_call(), unfinished--; }, 0);
    }
    int order[PROCESSORS * BLOCK], count = blocks * block;
    for (int k = 0; k < count; k++) order[k] = count - 1 - k;  // backwards, to upset code that counts on the order
    const char* const seed = getenv("STAND_IN_SHUFFLE");
    static int launches;
    std::minstd_rand generator(seed ? 1 + 1000 * atoi(seed) + launches++ : 1);
    while (unfinished) {
        if (seed) std::shuffle(order, order + count, generator);
        for (int k = 0; k < count; k++) {
            blockIdx.x = order[k] / block, threadIdx.x = order[k] % block;
            swapcontext(&scheduler, threads + order[k]);
        }
    }
    return 0;
}

template <typename T> static T atomicAdd(T* total, T amount) { return (*total += amount) - amount; }

template <typename T> static T atomicMax(T* highest, T value) { return std::exchange(*highest, std::max(*highest, value)); }
static long long __double_as_longlong(double value) { return __builtin_bit_cast(long long, value); }
static long long clock64() { static long long ticks; return ticks++; }

extern "C" { int allocations; }

typedef int cudaError_t;
enum { cudaMemcpyDefault, cudaDevAttrMultiProcessorCount, cudaDevAttrMaxThreadsPerBlock };

static int cudaMalloc(void** memory, size_t bytes)
{
    const char* limit = getenv("STAND_IN_GPU_BYTES");
    if (limit && bytes > strtoull(limit, 0, 10)) return 2;
    allocations++;
    memset(*memory = malloc(bytes), 0xFF, bytes);  // a GPU's fresh memory is not zero
    return 0;
}
static int cudaFree(void* memory) { return free(memory), 0; }
static int cudaMemcpy(void* to, const void* from, size_t bytes, int) { return memcpy(to, from, bytes), 0; }
static int cudaGetDevice(int* gpu) { return *gpu = 0; }
static int cudaDeviceGetAttribute(int* value, int which, int)
{
    return *value = which == cudaDevAttrMultiProcessorCount ? PROCESSORS : BLOCK, 0;
}
static int cudaGetLastError() { return 0; }
static const char* cudaGetErrorString(int) { return "out of memory"; }
