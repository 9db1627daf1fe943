"""Brian2's private attributes and methods are used here alone, for the day when one of them changes."""

from reverie_brian.engine.internals.bookkeeping import speed_up_bookkeeping
from reverie_brian.engine.internals.compact import keep_synapses_compact
from reverie_brian.engine.internals.devices import (
    longest_run,
    note_run,
    run_set_up_code_at_home,
    select_device,
    swap_device,
    uncached_statements,
)
from reverie_brian.engine.internals.functions import (
    binomial_parameters,
    compiler_options,
    cpp_parts,
    is_brians_own,
    return_kind,
    subdivisions,
)
from reverie_brian.engine.internals.networks import (
    check_network,
    clear_stop,
    dt_has_changed,
    in_schedule_order,
    interval_end,
    may_meet_an_operation,
    set_profile,
    stop_requested,
    warn_of_invalid_states,
)
from reverie_brian.engine.internals.objects import (
    count_objects,
    is_complete,
    only_ours_define,
    shadowed,
    sources_of_code,
    variables_of,
    watching_creation,
)
from reverie_brian.engine.internals.spikes import (
    given_spikes,
    initialise_lightly,
    replace_spikes,
    take_new_spikes,
    wind_to,
)
from reverie_brian.engine.internals.storing import (
    QueueState,
    SpikeQueue,
    StoredQueue,
    StoredSynapses,
    queue_state,
    restore_queue,
)
from reverie_brian.engine.internals.synapses import is_connected, mark_connected

__all__ = [
    "QueueState",
    "SpikeQueue",
    "StoredQueue",
    "StoredSynapses",
    "binomial_parameters",
    "check_network",
    "clear_stop",
    "compiler_options",
    "count_objects",
    "cpp_parts",
    "dt_has_changed",
    "given_spikes",
    "in_schedule_order",
    "initialise_lightly",
    "interval_end",
    "is_brians_own",
    "is_complete",
    "is_connected",
    "keep_synapses_compact",
    "longest_run",
    "mark_connected",
    "may_meet_an_operation",
    "note_run",
    "only_ours_define",
    "queue_state",
    "replace_spikes",
    "restore_queue",
    "return_kind",
    "run_set_up_code_at_home",
    "select_device",
    "set_profile",
    "shadowed",
    "sources_of_code",
    "speed_up_bookkeeping",
    "stop_requested",
    "subdivisions",
    "swap_device",
    "take_new_spikes",
    "uncached_statements",
    "variables_of",
    "warn_of_invalid_states",
    "watching_creation",
    "wind_to",
]
