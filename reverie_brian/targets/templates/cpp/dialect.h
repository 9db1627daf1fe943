#include <string.h>

#define _METHOD inline __attribute__((always_inline))
#define _INLINE static _METHOD
#define _SIMD _Pragma("omp simd")
#define _UNROLL _Pragma("GCC unroll 20")
#define _FOR_EACH(index, count) for (int32_t index = 0; index < (count); index++)

static void _transfer(void* to, const void* from, size_t bytes) { memcpy(to, from, bytes); }
static int _finish() { return 0; }
