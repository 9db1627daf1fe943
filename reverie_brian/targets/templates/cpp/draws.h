// The twin of draws.py: the same operations in the same order give the same bits.
struct _Words { uint32_t a, b; };

_INLINE _Words _philox(int64_t key, int64_t step, int64_t element)
{
    uint32_t a = (uint32_t)element, b = (uint32_t)step, round_key = (uint32_t)(key + (step >> 32));
    _UNROLL
    for (int round = 0; round < 10; round++, round_key += 0x9E3779B9u) {
        const uint32_t high = (uint32_t)((uint64_t)a * 0xD256D193u >> 32), low = a * 0xD256D193u;
        a = high ^ round_key ^ b;
        b = low;
    }
    return {a, b};
}

_INLINE double _uniform(int64_t key, int64_t step, int64_t element)
{
    const _Words words = _philox(key, step, element);
    return (int32_t)(words.a >> 6) * (1.0 / (1LL << 26)) + (int32_t)(words.b >> 5) * (1.0 / (1LL << 53));
}

_INLINE _real _normal(int64_t key, int64_t step, int64_t element)
{
    const _Words words = _philox(key, step, element);
    union { float number; int32_t bits; } u, m;
    u.number = ((float)(int32_t)(words.a >> 1) + 0.5f) * (1.0f / (1LL << 31));
    const int32_t bits = u.bits - 0x3F3504F3;
    m.bits = (bits & 0x7FFFFF) + 0x3F3504F3;
    const float s = (m.number - 1.0f) / (m.number + 1.0f), s2 = s * s;
    const float log_u = (float)(bits >> 23) * 0.6931472f
        + s * (2.0f + s2 * (2.0f / 3 + s2 * (2.0f / 5 + s2 * (2.0f / 7 + s2 * (2.0f / 9)))));
    const float x = (float)(int32_t)words.b * 7.3145904e-10f, x2 = x * x;
    const float sine = x * (1.0f + x2 * (-1.0f / 6 + x2 * (1.0f / 120 + x2 * (-1.0f / 5040
        + x2 * (1.0f / 362880 + x2 * (-1.0f / 39916800))))));
    return sqrtf(-2.0f * log_u) * sine;
}
