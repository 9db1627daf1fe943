#pragma once
#include <stdlib.h>
#include <vector>
#include "brianlib/stdint_compat.h"
{% include 'dialect.h' %}

{% include 'prelude.h' %}


inline _Team& _shared_team()
{
    static _Team team(getenv("REVERIE_BRIAN_THREADS") ? atoi(getenv("REVERIE_BRIAN_THREADS")) : 1);
    return team;
}

{% include 'pathway.h' %}
