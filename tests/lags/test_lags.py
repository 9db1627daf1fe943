import copy
from pathlib import Path
from typing import get_type_hints

import brian2
import numpy as np
import pytest
from brian2 import Network, NeuronGroup, SpikeGeneratorGroup, SpikeMonitor, ms
from oracles import lag_network

import reverie_brian as rb
from reverie_brian.lags.model import PER_LAG, LagParameters
from reverie_brian.tasks import one_hot


def close(got, expected):
    np.testing.assert_allclose(got, expected, rtol=0, atol=1e-9)


def random_case(seed, n_lags, n=9, ticks=120):
    rng = np.random.default_rng(seed)
    parameters = {
        "stdp_learning_rate": rng.uniform(0, 0.05, n_lags if seed % 2 else None),
        "connection_decay": rng.uniform(0, 0.6, n_lags) if seed % 2 else 0.01,
        "hebbian_rate": rng.uniform(0, 0.01),
        "baseline": rng.choice([0, 0.1]),
        **{name: rng.uniform(0.1, 0.6) for name in ("saturation", "retention", "gain", "encoding_gain")},
    }
    return parameters, rng.uniform(-1, 1.5, (ticks, n)) * (rng.random((ticks, n)) < 0.5), rng


@pytest.mark.parametrize("given", [{}, {"connection_decay": [0.1, 0.2, 0.3], "coincidence_cells": np.inf}])
def test_each_parameter_has_its_declared_type(given):
    net = rb.LagNetwork(3, target="numpy", **given)
    declared = get_type_hints(LagParameters)
    assert declared.keys() == net.parameters.keys()
    accepted = {"coincidence_cells": int | float, **dict.fromkeys(PER_LAG, float | list)}
    assert [
        name for name, kind in (declared | accepted).items() if not isinstance(getattr(net, name), kind)
    ] == []


def test_the_worked_example(target):
    net = rb.LagNetwork(3, encoding_gain=0.5, target=target)
    net.run(one_hot([0, 1, 2] * 10, 3))
    w = net.lag_connections
    close([w[0, 1, 0], w[0, 2, 1], w[1, 2, 0]], [0.107209466, 0.108372281, 0.107844559])
    close(w[0, 0, 1], -w[0, 1, 0])
    close(w[2], 0)
    np.testing.assert_array_equal(net.connections, w[0])


@pytest.mark.parametrize("n_lags", [1, 3, 4, 12])
@pytest.mark.parametrize("seed", range(2))
def test_it_matches_the_oracle_through_learning_freezing_and_trial_boundaries(target, n_lags, seed):
    parameters, inputs, rng = random_case(seed + 2 * n_lags, n_lags)
    starts = rng.random(120) < 0.03
    starts[80:] = np.arange(40) == 0
    net = rb.LagNetwork(9, n_lags, target=target, **parameters)
    got = [net.run(inputs[:50], lr_scale=0.7, starts=starts[:50])]
    got.append(net.run(inputs[50:80], learn=False, starts=starts[50:80]))
    net.reset_activity()
    got.append(net.run(inputs[80:]))
    ticks = np.arange(120)
    a, p, w = lag_network(
        inputs, n_lags, (ticks < 50) | (ticks >= 80), np.where(ticks < 50, 0.7, 1), starts, **parameters
    )
    close(np.vstack(got), a)
    close(net.lag_connections, w)
    close(net.prediction, p[-1])
    close(net.activation_history, a[-n_lags:])


def test_coincidence_cells_match_the_oracle(target):
    parameters, inputs, rng = random_case(5, 3, n=4)
    parameters |= {"binding_rate": 0.02, "binding_decay": 0.4}
    starts = rng.random(120) < 0.05
    net = rb.LagNetwork(4, 3, coincidence_cells=np.inf, target=target, **parameters)
    a, p, _ = lag_network(inputs, 3, starts=starts, pairs=np.transpose(np.triu_indices(12, 1)), **parameters)
    close(net.run(inputs, starts=starts), a)
    close(net.prediction, p[-1])


@pytest.mark.parametrize("on", ["numpy", "cpp"])
@pytest.mark.slow
def test_strong_decay_over_100_000_ticks(on):
    inputs, decay = np.random.default_rng(0).random((100_000, 3)) - 0.3, [0.5, 1]
    net = rb.LagNetwork(3, 2, connection_decay=decay, encoding_gain=0.5, target=on)
    a, _, w = lag_network(inputs, 2, connection_decay=decay, encoding_gain=0.5)
    close(net.run(inputs), a)
    close(net.lag_connections, w)


@pytest.mark.parametrize("coincidence_cells", [0, 40])
def test_one_run_equals_pieces_single_ticks_copies_and_a_reload(target, coincidence_cells, tmp_path):
    parameters, inputs, _ = random_case(1, 3)
    whole, net = (
        rb.LagNetwork(9, coincidence_cells=coincidence_cells, target=target, **parameters) for _ in "ab"
    )
    got = [net.run(inputs[:30]), net.run(inputs[:0]), *map(net.excite, inputs[30:60])]
    net.predict(inputs)
    net.dream(inputs[:2], 5)
    net = copy.deepcopy(net)
    got.append(net.run(inputs[60:90]))
    net.save(tmp_path / "net")
    net = rb.LagNetwork.load(tmp_path / "net", target=target)
    got.append(net.run(inputs[90:]))
    tolerance = 1e-12 if target == "cuda" else 0  # a GPU adds in no fixed order
    np.testing.assert_allclose(np.vstack(got), whole.run(inputs), rtol=0, atol=tolerance)
    np.testing.assert_allclose(net.lag_connections, whole.lag_connections, rtol=0, atol=tolerance)


def test_a_file_in_format_1_still_opens():
    net = rb.LagNetwork.load(Path(__file__).parents[1] / "saved/lag_network_1.npz")
    inputs = one_hot([0, 1, 2] * 10, 3)
    pairs = np.transpose(np.triu_indices(9, 1))
    a, _, w = lag_network(inputs, 3, pairs=pairs, encoding_gain=0.5)
    close(net.run(inputs[20:]), a[20:])
    close(net.lag_connections, w)


@pytest.mark.parametrize("seed", [0, 1])
def test_the_error_rule_matches_plain_matrices_also_after_a_reload(seed, target, tmp_path):
    parameters, inputs, rng = random_case(seed, 3)
    parameters |= {"learning_rule": "error", "error_rate": 0.05, "binding_decay": 0.01}
    starts, pairs = (
        rng.random(len(inputs)) < 0.1,
        [[(0, 1), (4, 3), (1, 1)], [(2, 2), (2, 1), (2, 1)], [(8, 3), (7, 3), (0, 2)]],
    )
    net = rb.LagNetwork(9, 3, coincidences=pairs, target=target, **parameters)
    first = net.run(inputs[:50], starts=starts[:50], lr_scale=0.7)
    net.save(tmp_path / "net")
    net = rb.LagNetwork.load(tmp_path / "net", target=target)
    second = net.run(inputs[50:], starts=starts[50:], lr_scale=0.7)
    a, p, w = lag_network(
        inputs, 3, True, 0.7, starts, np.array([[0, 22, 1], [11, 2, 2], [26, 25, 9]]), **parameters
    )
    close(np.vstack([first, second]), a)
    close(net.prediction, p[-1])
    close(net.lag_connections, w)


@pytest.mark.parametrize(
    "pairs", [[[(0, 1)]], [[(0, 0), (1, 1)]], [[(0, 1), (9, 2)]], [[0, 1]], [[(0.5, 1), (1, 2)]]]
)
def test_bad_pairs_are_refused(pairs):
    with pytest.raises(rb.InputError, match="coincidences"):
        rb.LagNetwork(9, 3, coincidences=pairs)


def test_assigned_weights_predict_and_dream():
    net, chain = rb.LagNetwork(3, 2, gain=0.5), np.zeros((2, 3, 3))
    net.excite([1, 0, 0])
    chain[0, 1, 0] = chain[0, 2, 1] = 1
    net.lag_connections = chain
    close(net.prediction, [0, 1, 0])
    close(net.dream([[1, 0, 0]], 3), [[0, 1, 0], [0, 0, 0.5], [0, 0, 0]])
    with pytest.raises(ValueError, match="read-only"):
        net.connections[0, 0] = 1
    with pytest.raises(AttributeError, match="replace"):
        net.gain = 1


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda net: net.run(np.ones((2, 4))), r"shape \(ticks, 3\), but has \(2, 4\)"),
        (lambda net: net.run(np.ones(3)), "shape"),
        (lambda net: net.run([[1, 1, 1], [1, np.nan, 1]]), r"nan at \[1, 1\]"),
        (lambda net: net.run([[1, 1, 1], [1]]), "differ in length"),
        (lambda net: net.run(np.ones((2, 3)), lr_scale=np.nan), "lr_scale"),
        (lambda net: net.run(np.ones((2, 3)), starts=[True]), "starts"),
        (lambda net: net.excite(["a", "b", "c"]), "real numbers"),
        (lambda net: net.predict([[np.inf, 0, 0]]), "finite"),
        (lambda net: net.replace(n_cells=4), "cannot change"),
        (lambda net: rb.LagNetwork(1_000_000), r"needs about [\d,.]+ GB"),
        (lambda net: rb.LagNetwork(5000, 64, coincidence_cells=np.inf), "GB of memory"),
        (lambda net: rb.LagNetwork(stdp_lags=0), "at least 1"),
        (lambda net: rb.LagNetwork(connection_decay=[0.1, 0.2]), "one for each lag"),
        (lambda net: rb.LagNetwork(connection_decay=[0.1, 0.2, 2]), "at most 1"),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(call, cause):
    inputs = one_hot([0, 1, 2] * 3, 3)
    net = rb.LagNetwork(3, encoding_gain=0.5)
    net.run(inputs[:5])
    with pytest.raises(rb.InputError, match=cause):
        call(net)
    close(net.run(inputs[5:]), lag_network(inputs, 3, encoding_gain=0.5)[0][5:])


def test_a_failed_save_keeps_the_old_file_and_a_damaged_one_is_named(tmp_path, monkeypatch):
    path, net = tmp_path / "net.npz", rb.LagNetwork(3)
    net.save(path)
    before = path.read_bytes()
    with monkeypatch.context() as patch:
        patch.setattr(np, "savez", lambda file, **_: (file.write(b"half"), 1 / 0))
        with pytest.raises(ZeroDivisionError):
            net.save(path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [before]
    path.write_bytes(before[:-40])
    with pytest.raises(rb.InputError, match="damaged"):
        rb.LagNetwork.load(path)
    np.savez(path, header='{"kind": "LagNetwork", "version": 99}')
    with pytest.raises(rb.InputError, match="format 99"):
        rb.LagNetwork.load(path)


def spiking_case(steps, n_lags):
    """Spikes anywhere in a tick, sometimes twice, and sparse synapses among them."""
    rng = np.random.default_rng(steps)
    raster = rng.random((90 * steps, 6)) < 0.4 / steps
    when, who = np.nonzero(raster)
    cells, present = SpikeGeneratorGroup(6, who, when * 0.1 * ms), rng.random((6, 6)) < 0.6
    parameters = {"connection_decay": 0.5, "hebbian_rate": 0.01}
    synapses = rb.LagSynapses(cells, tick=steps * 0.1 * ms, stdp_lags=n_lags, **parameters)
    synapses.connect(j=np.nonzero(present)[0], i=np.nonzero(present)[1])
    activity = raster.reshape(90, steps, 6).any(axis=1).astype(float)
    return cells, synapses, lag_network(activity, n_lags, **parameters)[2] * present


@pytest.mark.parametrize(("steps", "n_lags"), [(1, 11), (7, 3)])
def test_spiking_populations_match_the_oracle(target, steps, n_lags):
    with rb.Simulation(target) as simulation:
        cells, synapses, expected = spiking_case(steps, n_lags)
        simulation.add(cells), simulation.add(synapses)
    simulation.run(90 * steps)
    close(synapses.lag_connections, expected)


def test_spiking_populations_on_the_stock_device():
    cells, synapses, expected = spiking_case(4, 2)
    Network(cells, synapses).run(36 * ms)
    close(synapses.lag_connections, expected)


def test_a_learned_lag_fires_its_target_exactly_that_much_later_and_trials_do_not_leak():
    brian2.defaultclock.dt = 1 * ms
    cue = SpikeGeneratorGroup(1, [0, 0, 0], [2, 20, 29] * ms)
    group = NeuronGroup(3, "v : 1", threshold="v > 1 or abs(t - 5 * ms) < dt / 2", reset="v = 0")
    synapses = rb.LagSynapses(cue, group[1:], stdp_learning_rate=3, on_prediction="v += 2 * prediction")
    synapses.connect(i=0, j=1)
    spikes = SpikeMonitor(group)
    network = Network(cue, group, synapses, spikes)
    network.run(10 * ms)
    synapses.freeze()
    network.run(20 * ms)
    synapses.reset_activity()
    network.run(10 * ms)
    assert [list(np.round(train / ms)) for train in spikes.spike_trains().values()] == [[5], [5], [5, 23]]
    close(synapses.lag_weights.ravel(), [0, 0, 0.999**4])
    with pytest.raises(rb.InputError, match="whole number of steps"):
        rb.LagSynapses(cue, group, tick=1.5 * ms)


def test_noise_has_no_informative_lag():
    net, course = rb.adapt_depth(
        rb.LagNetwork(6, 3), one_hot(np.random.default_rng(0).integers(6, size=6000), 6), max_lags=4
    )
    assert (net.stdp_lags, list(course["kept"])) == (1, [1, 1, 1])


def test_a_network_of_many_tiles_matches_the_oracle_on_any_number_of_threads(monkeypatch):
    parameters, inputs, _ = random_case(1, 3, n=450, ticks=14)
    inputs[6:11, 3:] = -9  # few cells are active, and the threads leave the tiles to one of them
    found = []
    for threads in "13":
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        net = rb.LagNetwork(450, 3, target="cpp", **parameters)
        found.append((net.run(inputs), net.lag_connections))
    np.testing.assert_equal(*found)
    a, _, w = lag_network(inputs, 3, **parameters)
    close(found[0][0], a)
    close(found[0][1], w)
