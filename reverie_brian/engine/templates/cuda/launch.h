// One kernel takes all the steps: a launch costs more than most of a step's pieces do.
enum { _BLOCK = 512, _NEAR_WORDS = 6000 };

// The table holds its length, the arguments' addresses, and then the small constants that some point to.
__global__ void __launch_bounds__(_BLOCK) _kernel(const int64_t* table, int64_t step, int64_t first, int64_t end,
                                                  int64_t every, const _Transfer* transfers, int n_feeds, int n_transfers)
{
    __shared__ int64_t near[_NEAR_WORDS];  // each wait empties the cache, but not this
    const int64_t words = table[0];
    if (words <= _NEAR_WORDS) {
        for (int32_t k = threadIdx.x; k < words; k += blockDim.x) {
            const uint64_t offset = table[k] - (int64_t)table;
            near[k] = k <= {{ n_arguments }} && offset < 8 * words ? (int64_t)near + offset : table[k];
        }
        __syncthreads();
        table = near;
    }
    _take_steps((void* const*)(table + 1), step, first, end, every, transfers, n_feeds, n_transfers, 0);
}

extern "C" int advance(const int64_t* table, int64_t* step, int64_t first, int64_t end, int64_t every,
                       const _Transfer* transfers, int n_feeds, int n_transfers, int threads)
{
    // Threads can wait for each other only if all are resident, so a processor gets one block at most.
    int gpu = 0, processors = 0, block = 0;
    cudaGetDevice(&gpu);
    cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, gpu);
    cudaDeviceGetAttribute(&block, cudaDevAttrMaxThreadsPerBlock, gpu);
    if (block > _BLOCK) block = _BLOCK;
    const int blocks = threads / block < processors ? threads / block + 1 : processors;
    void* arguments[] = {&table, step, &first, &end, &every, &transfers, &n_feeds, &n_transfers};
    const int launched = cudaLaunchCooperativeKernel(_kernel, blocks, block, arguments);
    if (launched) return cudaGetLastError(), launched;
    *step += end - first;
    return cudaDeviceSynchronize();
}
