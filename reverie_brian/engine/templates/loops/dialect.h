#include <stdint.h>
#include <string.h>

#define _METHOD inline __attribute__((always_inline))
#define _INLINE static _METHOD
#define _SIMD _Pragma("omp simd")
#define _UNROLL _Pragma("GCC unroll 20")
#define _FOR_EACH(index, count) for (int32_t index = 0; index < (count); index++)

{% include 'threads.h' %}


// 32 bytes of 0 or 1, as one bit each.
_INLINE uint32_t _as_bits(const uint8_t* flags)
{
    uint64_t eights[4];
    memcpy(eights, flags, 32);
    uint32_t bits = 0;
    for (int k = 0; k < 4; k++) bits |= (uint32_t)(eights[k] * 0x0102040810204080u >> 56) << 8 * k;
    return bits;
}
