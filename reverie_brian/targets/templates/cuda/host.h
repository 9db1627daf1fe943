struct _Team { explicit _Team(int) {} };  // the GPU has its own threads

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
