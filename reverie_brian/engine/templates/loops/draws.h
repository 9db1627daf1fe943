// The twin of draws.py: the same operations in the same order give the same bits.
struct _Words { uint32_t a, b; };

_INLINE _Words _threefry(int64_t key, int64_t step, int32_t element)
{
    const uint32_t low = (uint32_t)(key ^ (step >> 32)), high = (uint32_t)(key >> 32);
    const uint32_t keys[] = {low, high, low ^ high ^ 0x1BD11BDAu};
    const int turns[] = {13, 15, 26, 6, 17, 29, 16, 24};
    uint32_t a = (uint32_t)element + low, b = (uint32_t)step + high;
    _UNROLL
    for (int round = 1; round <= 20; round++) {
        const int turn = turns[(round - 1) % 8], stage = round / 4;
        a += b;
        b = (b << turn | b >> (32 - turn)) ^ a;
        if (round % 4 == 0) a += keys[stage % 3], b += keys[(stage + 1) % 3] + stage;
    }
    return {a, b};
}

// The leading bytes of the uniform draws of eight neighbours.
_INLINE _Words _leads(int64_t key, int64_t step, int32_t element)
{
    return _threefry(key, step, (element >> 3) | INT32_MIN);
}

_INLINE double _uniform(int64_t key, int64_t step, int32_t element)
{
    const _Words leads = _leads(key, step, element), words = _threefry(key, step, element);
    const int32_t lead = ((element & 4 ? leads.b : leads.a) >> 8 * (element & 3)) & 255;
    return lead * (1.0 / 256) + (int32_t)(words.a >> 6) * (1.0 / (1LL << 34))
        + (int32_t)(words.b & 0x7FFFF) * (1.0 / (1LL << 53));
}

_INLINE _real _normal(int64_t key, int64_t step, int32_t element)
{
    const _Words words = _threefry(key, step, element);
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
