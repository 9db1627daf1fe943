#define _STEP_LOOP static

static void _transfer(void* to, const void* from, const _Transfer& transfer) { memcpy(to, from, transfer.bytes); }

// Adds each stripe's part to the total, in their order, and clears the parts.
template <typename T> static void _gather(T* __restrict total, T* __restrict parts, int32_t stripes, int64_t length)
{
    for (T* part = parts; part < parts + stripes * length; part += length) {
        _SIMD
        for (int64_t k = 0; k < length; k++) total[k] += part[k], part[k] = 0;
    }
}
