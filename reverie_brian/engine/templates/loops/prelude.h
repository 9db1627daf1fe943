#include <math.h>
#include <stdint.h>

typedef {{ real }} _real;

// Unlike Brian2's, this stays in the value's own precision and has no branch. NaN passes through.
template <typename T, typename Low, typename High> _INLINE T _bounded(T value, Low low, High high)
{
    const T raised = value < (T)low ? (T)low : value;
    return raised > (T)high ? (T)high : raised;
}

{% include 'draws.h' %}

{% include 'delay_line.h' %}
