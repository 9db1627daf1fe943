"""Workers that own a part of a network each must give the bits that one loop gives."""

import math

import brian2
import numpy as np
import pytest
from brian2 import (
    Hz,
    Network,
    NetworkOperation,
    NeuronGroup,
    PoissonGroup,
    PoissonInput,
    PopulationRateMonitor,
    SpikeGeneratorGroup,
    SpikeMonitor,
    StateMonitor,
    Synapses,
    ms,
)
from brian_examples import public_arrays
from forced_workers import forced_workers

import reverie_brian as rb
from reverie_brian.engine.codegen import recording
from reverie_brian.engine.cpu.trials import Trials

NEURON = "dv/dt = (drive - v) / (5 * ms) + 0.1 * xi * ms**-0.5 : 1 (unless refractory)\ndrive : 1"


def neurons(size=90, more="", name="cells", **options):
    options = {"threshold": "v > 1", "reset": "v = 0", "refractory": 1 * ms} | options
    cells = NeuronGroup(size, f"{NEURON}\n{more}", method="euler", name=name, **options)
    cells.drive, cells.v = "1 + 2 * rand()", "rand()"
    return cells


def joined(source, target, name="links", model="", **options):
    synapses = Synapses(source, target, model, name=name, **options)
    synapses.connect(p=0.3)
    return synapses


def plastic(source, target, **options):
    synapses = rb.PlasticSynapses(
        source, target, "triplet", on_pre="v += 0.01 * w", name="plastic", **options
    )
    synapses.connect(p=0.3)
    return synapses


def without_delay():
    cells = neurons()
    return cells, joined(cells, cells, on_pre="v -= 0.03")


def subgroups_and_drive():
    cells = neurons()
    first, rest = cells[:60], cells[60:]
    parts = [
        joined(first, cells, on_pre="v += 0.01", delay=0.3 * ms),
        joined(rest, cells[20:70], "back", on_pre="v -= 0.1", delay=2 * ms),
        PoissonInput(rest, "v", 100, 100 * Hz, 0.01),
        first.run_regularly("drive += 0.01 * i * randn() / N", dt=0.7 * ms),
    ]
    return cells, first, rest, *parts, PopulationRateMonitor(rest), StateMonitor(rest, "v", [29, 0, 7])


def recurrent_rule():
    cells = neurons()
    synapses = plastic(cells[:70], cells[10:], delay=0.8 * ms)
    return cells, synapses, StateMonitor(synapses, "w", [0, 500, 33], dt=1 * ms)


def rule_with_both_delays():
    cells = neurons()
    return cells, plastic(cells, cells, axonal_delay="rand() * 3 * ms", dendritic_delay=0.4 * ms)


def inputs_without_delay():
    cells, inputs = neurons(), PoissonGroup(300, 60 * Hz, name="inputs")
    given = SpikeGeneratorGroup(2, [0, 1], [0, 1] * ms, period=3 * ms, name="given")
    return (
        cells,
        inputs,
        given,
        plastic(inputs, cells),
        joined(given, cells, on_pre="v += 0.2"),
        SpikeMonitor(inputs),
    )


def two_groups_and_traces_in_synapses():
    cells, others = neurons(), neurons(37, name="others")
    model = "w : 1\ndx/dt = -x / (9 * ms) : 1 (event-driven)"
    onward = joined(
        cells, others, model=model, on_pre="v += w; x += 1", on_post="w += 0.001 * x", delay=1 * ms
    )
    return cells, others, onward, joined(others, cells, "back", on_pre="v -= 0.05 * rand()")


def shared_variable_and_python():
    cells = neurons(more="gain : 1 (shared)")
    cells.run_regularly("gain = 0.02 * rand()", dt=2 * ms)

    def nudge():
        cells.v += 0.01 * cells.v[0]

    return (
        cells,
        joined(cells, cells, on_pre="v -= gain", delay=0.5 * ms),
        NetworkOperation(nudge, dt=10 * ms),
    )


def reads_the_source():
    cells = neurons()
    return cells, joined(cells, cells, on_pre="v += 0.01 * v_pre", delay=1 * ms)


def writes_the_source():
    cells = neurons()
    return cells, joined(cells, cells, on_pre="drive_pre -= 0.001", delay=1 * ms)


def monitor_reads_a_neuron():
    cells = neurons()
    return cells, joined(cells, cells, on_pre="v -= 0.03", delay=1 * ms), SpikeMonitor(cells, "v")


def monitor_reads_a_shared_variable():
    cells = neurons(more="gain : 1 (shared)")
    cells.run_regularly("gain = rand()")
    return cells, SpikeMonitor(cells, "gain")


def threshold_on_a_shifted_link():
    cells = neurons()
    followers = NeuronGroup(50, "u : 1 (linked)\nhits : 1", threshold="u > 0.9", reset="hits += 1")
    followed = cells[30:80]
    followers.u = brian2.linked_var(followed, "v")
    return cells, followed, followers


def counts_are_read():
    cells, readers = neurons(), NeuronGroup(90, "count : integer (linked)\ntotal : 1")
    counter = SpikeMonitor(cells, record=False)
    readers.count = brian2.linked_var(counter, "count")
    readers.run_regularly("total += count")
    return cells, counter, readers


def pathway_before_the_threshold():
    cells, synapses = without_delay()
    synapses.pre.when = "start"
    return cells, synapses


def unsorted_rows():
    cells = neurons()
    synapses = Synapses(cells, cells, on_pre="v -= 0.03", name="links")
    synapses.connect(i=np.random.randint(90, size=900), j=np.random.randint(90, size=900))
    return cells, synapses


def summed_variable():
    cells = neurons(more="total : 1", reset="v = 0.01 * total")
    return cells, joined(cells, cells, model="total_post = v_pre : 1 (summed)")


DIVIDED = [without_delay, subgroups_and_drive, recurrent_rule, rule_with_both_delays, inputs_without_delay]
DIVIDED += [two_groups_and_traces_in_synapses, shared_variable_and_python, threshold_on_a_shifted_link]
UNDIVIDED = [reads_the_source, writes_the_source, monitor_reads_a_neuron, pathway_before_the_threshold]
UNDIVIDED += [unsorted_rows, summed_variable, counts_are_read, monitor_reads_a_shared_variable]


def results(build):
    brian2.set_device("reverie_cpp")
    brian2.seed(3)
    parts = build()
    network = Network(*parts, SpikeMonitor(parts[0], name="spikes"))
    for duration in (23, 0.3, 37):
        network.run(duration * ms)
    assert network["spikes"].num_spikes > 500
    # The names of unnamed objects differ from one build to the next.
    return [
        values.copy() for part in (*parts, network["spikes"]) for values in public_arrays([part]).values()
    ]


@pytest.mark.parametrize("build", DIVIDED + UNDIVIDED, ids=lambda build: build.__name__)
@pytest.mark.slow
def test_workers_change_no_bit(build, monkeypatch):
    monkeypatch.setattr(recording, "_VALUES", 1)  # so that monitors fill up while workers run
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    expected = results(build)
    with forced_workers() as calls:
        found = results(build)
    assert (len(calls) > 10) == (build in DIVIDED)
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_array_equal(ours, theirs)


def share_of_time(trials, paces, seconds):
    """How long each number of workers is used in so many seconds, if they have these paces."""
    spent = dict.fromkeys(paces, 0.0)
    while sum(spent.values()) < seconds:
        count, ticks = trials.next(math.inf)
        trials.note(count, ticks, ticks * paces[count])
        spent[count] += ticks * paces[count]
    return {count: time / sum(spent.values()) for count, time in spent.items()}


def test_the_quickest_number_of_workers_is_found_and_given_up_on_a_busy_machine():
    trials, quiet = Trials(12), {1: 8e-6, 2: 5e-6, 4: 3e-6, 8: 2e-6, 12: 2.5e-6}
    assert share_of_time(trials, quiet, 1)[8] > 0.95
    busy = {1: 9e-6, 2: 2e-5, 4: 4e-5, 8: 8e-5, 12: 1e-4}
    assert share_of_time(trials, busy, 5)[1] > 0.75
    assert share_of_time(trials, quiet, 20)[8] > 0.8


def test_a_network_that_becomes_more_active_keeps_its_workers():
    trials, quiet = Trials(8), {1: 8e-6, 2: 5e-6, 4: 3e-6, 8: 2e-6}
    share_of_time(trials, quiet, 0.2)
    active = {count: 10 * pace for count, pace in quiet.items()}
    assert share_of_time(trials, active, 5)[8] > 0.98
    assert trials.patience(1000) > 1000 * active[8]


def test_a_short_run_starts_no_workers():
    trials = Trials(4)
    for _ in range(100):
        count, ticks = trials.next(700)
        assert count == 1
        trials.note(count, 700, 7e-4)
