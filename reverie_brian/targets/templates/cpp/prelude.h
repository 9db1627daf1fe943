#include <math.h>
#include <stdint.h>

typedef {{ real }} _real;

template <typename T> _INLINE int int_(T value) { return (int)value; }

// Unlike Brian2's, this stays in the value's own precision and has no branch. NaN passes through.
template <typename T, typename Low, typename High> _INLINE T _bounded(T value, Low low, High high)
{
    const T raised = value < (T)low ? (T)low : value;
    return raised > (T)high ? (T)high : raised;
}

{% include 'draws.h' %}

{% include 'delay_line.h' %}

// A row of a feed or a record, copied between the caller's table and a variable.
struct _Transfer { char* table; char* variable; int64_t bytes; };
