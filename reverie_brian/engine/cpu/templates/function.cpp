{# A user's function, with what Brian2's standalone code would have around it. functions.py builds it. #}
#include <algorithm>
#include <climits>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <iostream>
#include <vector>
{% for header in headers %}
#include {{ header }}
{% endfor %}

namespace brian {
// NumPy's global generator, under the name by which Brian2's rand() and randn() look for theirs.
static struct {
    double (*next)(void*);
    void* state;
    double rand() { return next(state); }
    double randn()
    {
        const double radius = std::sqrt(-2 * std::log1p(-rand()));
        return radius * std::cos(2 * M_PI * rand());
    }
} _random_generators[1];
}
#define omp_get_thread_num() 0
template <typename T> static inline int int_(T value) { return (int)value; }
using namespace std;

namespace users {
{% for part in parts %}
{{ part }}
{% endfor %}

static {{ result }} _reverie_call({% for type in types %}{{ type }} _{{ loop.index }}, {% endfor %}int32_t _element)
{
    return {{ name }}({% for type in types %}_{{ loop.index }}{{ ', ' if takes_element or not loop.last }}{% endfor %}{{ '_element' if takes_element }});
}
}

extern "C" void reverie_set_up(void** arrays, double (*next)(void*), void* state, void** address)
{
    {% for key, type in arrays.items() %}
    users::_namespace{{ key }} = ({{ type }}*)arrays[{{ loop.index0 }}];
    {% endfor %}
    brian::_random_generators[0] = {next, state};
    *address = (void*)users::_reverie_call;
}

// The arrays are the results, each argument, and the elements' numbers.
extern "C" void reverie_map(int64_t count, void** arrays)
{
    for (int64_t k = 0; k < count; k++)
        (({{ result }}*)arrays[0])[k] = users::_reverie_call({% for type in types %}(({{ type }}*)arrays[{{ loop.index }}])[k], {% endfor %}((int32_t*)arrays[{{ types | length + 1 }}])[k]);
}
