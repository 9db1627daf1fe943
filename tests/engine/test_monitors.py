"""Compiled monitors, profiles and reports, against values that follow from the step number."""

import brian2
import numpy as np
import pytest
from brian2 import Network, NeuronGroup, PopulationRateMonitor, SpikeMonitor, StateMonitor, ms

from reverie_brian.engine.codegen import recording


def counting_cells(n=12):
    """Cell i spikes on every step that i + 1 divides."""
    return NeuronGroup(
        n, "code = 100 * t_in_timesteps + i : integer", threshold="t_in_timesteps % (i + 1) == 0", reset=""
    )


@pytest.mark.parametrize("buffer", [7, 65_536])
def test_records_are_whole_however_often_the_buffers_fill(device, buffer, monkeypatch):
    monkeypatch.setattr(recording, "_VALUES", buffer)
    cells = counting_cells()
    part = cells[2:9]
    spikes, counts = SpikeMonitor(part, variables="code"), SpikeMonitor(cells, record=False)
    states, rates = StateMonitor(part, "code", [4, 0], dt=0.3 * ms), PopulationRateMonitor(part)
    network = Network(cells, spikes, counts, states, rates)
    network.run(7.7 * ms)
    network.run(22.3 * ms)
    fired = np.arange(300)[:, None] % np.arange(1, 13) == 0
    steps, members = np.nonzero(fired[:, 2:9])
    np.testing.assert_array_equal(
        [spikes.i, spikes.t_, spikes.code], [members, steps * 1e-4, 100 * steps + members + 2]
    )
    assert (list(counts.count), counts.num_spikes) == (list(fired.sum(axis=0)), fired.sum())
    np.testing.assert_array_equal(states.code, 100 * np.arange(0, 300, 3) + np.array([[6], [2]]))
    np.testing.assert_allclose(rates.rate_, fired[:, 2:9].mean(axis=1) / 1e-4)
    assert brian2.device.uncompiled == {}


def test_a_monitors_arrays_grow_once_for_each_buffer_and_not_for_each_step(device, monkeypatch):
    sizes, resize = [], StateMonitor.resize
    monkeypatch.setattr(StateMonitor, "resize", lambda self, size: (sizes.append(size), resize(self, size)))
    cells = counting_cells(1)
    states = StateMonitor(cells, "code", 0)
    Network(cells, states).run(20_000 * ms)
    assert sizes == [65_536, 131_072, 196_608, 200_000]
    np.testing.assert_array_equal(states.code[0], 100 * np.arange(200_000))


def test_a_network_operation_sees_the_records_so_far_and_can_stop_the_run(device):
    cells = counting_cells(2)
    spikes, seen = SpikeMonitor(cells), []

    @brian2.network_operation(when="end", dt=0.2 * ms, name="watch")
    def watch():
        seen.append(spikes.num_spikes)
        if spikes.num_spikes > 5:
            brian2.stop()

    network = Network(cells, spikes, watch)
    network.run(10 * ms)
    assert (seen, network.t_) == ([2, 5, 8], pytest.approx(0.5e-3))
    assert brian2.device.uncompiled == {"watch": "it is a network operation"}


def test_an_error_in_a_network_operation_loses_no_record(device):
    cells = counting_cells(1)
    spikes = SpikeMonitor(cells)
    network = Network(cells, spikes, brian2.NetworkOperation(lambda t: 1 / int(t < 0.95 * ms), dt=1 * ms))
    with pytest.raises(ZeroDivisionError):
        network.run(10 * ms)
    assert (spikes.num_spikes, network.t_) == (10, pytest.approx(1e-3))


def test_a_record_that_would_be_read_from_beyond_its_array_is_an_error(device):
    single, cells = NeuronGroup(1, "x : 1"), NeuronGroup(9, "x : 1 (linked)", threshold="True", reset="")
    cells.x = brian2.linked_var(single, "x")
    with pytest.raises(IndexError, match="from 0 to 8 for 'x'"):
        Network(single, cells, SpikeMonitor(cells, variables="x")).run(1 * ms)


def test_a_profile_and_a_report_cover_the_whole_run(device):
    cells = counting_cells()
    fractions, network = [], Network(cells, SpikeMonitor(cells, name="spikes"))
    network.run(
        100 * ms, profile=True, report=lambda _, done, *rest: fractions.append(done), report_period=0 * ms
    )
    assert (fractions[0], fractions[-1]) == (0, 1)
    assert len(fractions) > 2
    assert fractions == sorted(fractions)
    profile = dict(network.profiling_info)
    assert profile["spikes"] > profile[cells.name] == 0 * ms
    assert float(sum(profile.values())) <= brian2.device._last_run_time


@pytest.mark.skipif(brian2.__version__.startswith("2.10"), reason="Brian2 2.10 has no dtype for a monitor")
def test_a_state_monitor_records_in_the_type_that_it_is_given(device):
    cells = brian2.NeuronGroup(3, "v : 1 \n n : integer")
    cells.run_regularly("v += 0.1; n += 1")
    monitor = brian2.StateMonitor(cells, ["v", "n"], True, dtype={"v": np.float32, "n": np.int16}, when="end")
    brian2.Network(cells, monitor).run(3 * brian2.defaultclock.dt)
    assert (monitor.v.dtype, monitor.n.dtype) == (np.float32, np.int16)
    np.testing.assert_array_equal(monitor.v[1], np.float32([0.1, 0.2, 0.3]))
    assert list(monitor.n[2]) == [1, 2, 3]
