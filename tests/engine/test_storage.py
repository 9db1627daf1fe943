"""Synapses' arrays that are held compactly must read, change and run as plain ones do."""

import brian2
import numpy as np
import pytest
from brian2 import Network, NetworkOperation, NeuronGroup, StateMonitor, Synapses, ms

import reverie_brian as rb
from reverie_brian.engine.storage import Narrow, Runs, compact_form, same_everywhere


def circuit(targets=150, order="sorted", **options):
    brian2.seed(5)
    cells = NeuronGroup(targets, "total : 1", threshold="(i + t_in_timesteps) % 7 == 0", reset="")
    synapses = Synapses(cells[3:140], cells[targets - 145 :], "w : 1", **{"on_pre": "total += w"} | options)
    if order == "sorted":
        synapses.connect(p=0.6)
    elif order == "dense":
        synapses.connect()
    else:
        synapses.connect(i=np.random.randint(137, size=12_000), j=np.random.randint(145, size=12_000))
    synapses.w = 0.25
    return cells, synapses, Network(cells, synapses)


def assign_all(synapses, network):
    synapses.w = 2


def assign_some(synapses, network):
    synapses.w[5000:] = 3


def change_a_view(synapses, network):
    synapses.w[:][::2] += 1


def assign_during_the_run(synapses, network):
    network.add(NetworkOperation(lambda t: setattr(synapses, "w", float(t / ms)), dt=0.5 * ms))


def connect_more(synapses, network):
    synapses.connect(i=0, j=[1, 2])


def change_delays(synapses, network):
    synapses.delay = 0.1 * ms


def watch(synapses, network):
    network.add(StateMonitor(synapses, "w", [11_000]))


@pytest.mark.parametrize("order", ["sorted", "dense", "shuffled"])
@pytest.mark.parametrize(
    "change",
    [assign_all, assign_some, change_a_view, assign_during_the_run, connect_more, change_delays, watch],
)
@pytest.mark.slow
def test_one_weight_for_all_is_held_once_until_that_changes(order, change):
    def totals(device):
        brian2.set_device(device)
        cells, synapses, network = circuit(order=order, delay=0.3 * ms)
        network.run(1 * ms)
        assert device == "runtime" or same_everywhere(synapses.variables["w"]) == [0.25]
        change(synapses, network)
        network.run(1 * ms)
        return np.concatenate(
            [cells.total, synapses.w, synapses.i, synapses.j, synapses.N_incoming, synapses.N_outgoing]
        )

    np.testing.assert_allclose(totals("reverie_cpp"), totals("runtime"), rtol=1e-13)


@pytest.mark.parametrize("targets", [2**16, 2**16 + 1])
def test_neurons_are_numbered_in_16_bits_up_to_65536(targets, device):
    def totals(device):
        brian2.set_device(device)
        cells, synapses, network = circuit(targets, on_post="w += 1")
        forms = [type(compact_form(synapses.variables[name])) for name in ("_synaptic_pre", "_synaptic_post")]
        assert device == "runtime" or forms == [Runs, Narrow if targets == 2**16 else type(None)]
        network.run(1 * ms)
        return np.concatenate([cells.total, synapses.w, synapses.i, synapses.j])

    np.testing.assert_allclose(totals(device), totals("runtime"), rtol=1e-13)


def test_a_view_follows_a_later_assignment_of_one_value():
    brian2.set_device("reverie_cpp")
    _, synapses, _ = circuit()
    view = synapses.w[:]
    synapses.w = 7
    assert set(view) == {7}
    with pytest.raises(brian2.DimensionMismatchError):
        circuit()[1].w = 1 * ms


def test_a_feed_reaches_weights_that_were_held_once():
    with rb.Simulation("cpp") as simulation:
        cells = NeuronGroup(2, "total : 1", threshold="True", reset="")
        synapses = Synapses(cells, cells, "w : 1", on_pre="total += w")
        synapses.connect()
        synapses.w = 1
    simulation.run(1)
    simulation.run(1, feed={(synapses, "w"): [[10, 20, 30, 40]]})
    assert cells.total[:].tolist() == [42, 62]
