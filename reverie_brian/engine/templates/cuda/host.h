#define _STEP_LOOP static __device__

_INLINE void _wait()
{
    if (gridDim.x == 1) __syncthreads(); else cooperative_groups::this_grid().sync();
}

// Each variable starts at a warp of its own, so that small ones are copied side by side.
_INLINE void _transfer(void* to, const void* from, const _Transfer& transfer)
{
    const int32_t _threads = _THREADS, _thread = (_THREAD + (uint32_t)((uintptr_t)transfer.variable >> 9 & 15) * 32) % _threads;
    if (transfer.bytes % 4) _FOR_EACH(k, transfer.bytes) ((char*)to)[k] = ((const char*)from)[k];
    else _FOR_EACH(k, transfer.bytes / 4) ((int32_t*)to)[k] = ((const int32_t*)from)[k];
}

extern "C" int allocate(void** twin, long bytes)
{
    const int status = cudaMalloc(twin, bytes);
    cudaGetLastError();  // or a later run would report this failure as its own
    return status;
}
extern "C" int release(void* twin) { return cudaFree(twin); }
extern "C" int copy(void* to, const void* from, long bytes) { return cudaMemcpy(to, from, bytes, cudaMemcpyDefault); }
extern "C" const char* describe(int status) { return cudaGetErrorString((cudaError_t)status); }
