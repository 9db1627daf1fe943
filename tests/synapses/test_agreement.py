"""Every way to run a rule against the oracle, on random trains with ties, delays and bounds."""

import brian2
import numpy as np
import pytest
from brian2 import Network, SpikeGeneratorGroup, ms, second
from oracles import final_weight

import reverie_brian as rb

N_CELLS, GRID = 4, 1e-3
STRUCTURES = [
    (name, {"pairing": pairing, **variant})
    for name, variant in (("pair", {}), ("pair", {"multiplicative": True}), ("triplet", {}))
    for pairing in ("all", "nearest")
]


@pytest.fixture(params=range(12))
def case(request):
    """A rule strong enough to reach its bounds, and trains on a grid coarse enough for many ties."""
    rng = np.random.default_rng(request.param)
    name, structure = STRUCTURES[request.param % 6]
    numbers = {"w_min": rng.uniform(-0.3, 0.3), "w_max": rng.uniform(0.6, 1.2)}
    for parameter in rb.load_rule(name).numbers:
        if parameter.startswith("tau"):
            numbers[parameter] = rng.uniform(3, 60) * ms
        elif parameter.endswith(("plus", "minus")):
            numbers[parameter] = rng.uniform(0, 0.15)
    if request.param >= 6:
        numbers |= {"axonal_delay": rng.integers(6) * ms, "dendritic_delay": rng.integers(4) * ms}
    trains = [np.flatnonzero(rng.random(80) < 0.2) * GRID for _ in range(N_CELLS)]
    return rb.load_rule(name, **structure, **numbers), trains, rng


def expected_matrix(rule, trains):
    return np.array([[final_weight(rule, pre, post) for pre in trains] for post in trains])


def generator(trains):
    units = np.repeat(np.arange(len(trains)), [len(train) for train in trains])
    return SpikeGeneratorGroup(len(trains), units, np.concatenate(trains) * second)


def test_given_times(case, target):
    rule, trains, rng = case
    trains += [np.sort(rng.uniform(-0.05, 0.05, 12)), np.zeros(0)]  # off the grid, before zero, and silent
    pairs = [(pre * second, post * second) for post in trains for pre in trains]
    weights = rb.final_weights(rule, pairs, target=target)
    np.testing.assert_allclose(weights, expected_matrix(rule, trains).ravel(), rtol=0, atol=1e-12)


def test_replay(case, target):
    rule, trains, rng = case
    trains += [np.sort(rng.uniform(-0.05, 0.05, 12)) for _ in range(5)]  # enough for the vectorised loop
    expected = expected_matrix(rule, trains)
    np.fill_diagonal(expected, np.nan)
    weights = rb.replay(trains, rule, time_unit="s", target=target)
    np.testing.assert_allclose(weights, expected, rtol=0, atol=1e-12)


def mixed_synapses(rule, trains, rng, mixes=((), ("axonal",), ("dendritic",), ("axonal", "dendritic"))):
    """Shared traces, and each mix of delays that forces traces onto the synapses."""
    cells = generator(trains)
    made = []
    for own in mixes:
        synapses = rb.PlasticSynapses(cells, cells, rule)
        synapses.connect()
        delays = {side: rng.integers(7, size=N_CELLS**2) * GRID for side in own}
        for side, values in delays.items():
            setattr(synapses, f"{side}_delay", values * second)
        expected = [
            final_weight(
                rule, trains[k // N_CELLS], trains[k % N_CELLS], **{s: d[k] for s, d in delays.items()}
            )
            for k in range(N_CELLS**2)
        ]
        made.append((synapses, expected))
    return cells, made


def check(made):
    for synapses, expected in made:
        np.testing.assert_allclose(synapses.weight_matrix().T.ravel(), expected, rtol=0, atol=1e-12)


def test_network(case, target):
    with rb.Simulation(target, dt=1 * ms) as simulation:
        cells, made = mixed_synapses(*case)
        for brian_object in (cells, *(synapses for synapses, _ in made)):
            simulation.add(brian_object)
    simulation.run(37)
    simulation.run(53)
    check(made)


@pytest.mark.parametrize("case", [2, 7, 10], indirect=True)
def test_network_on_the_stock_runtime_device(case):
    brian2.defaultclock.dt = 1 * ms
    cells, made = mixed_synapses(*case)
    network = Network(cells, [synapses for synapses, _ in made])
    network.run(37 * ms)
    network.run(53 * ms)
    check(made)


@pytest.mark.parametrize("case", [10], indirect=True)
@pytest.mark.slow
def test_network_on_the_stock_standalone_device(case, tmp_path):
    brian2.set_device("cpp_standalone", directory=str(tmp_path), with_output=False)
    brian2.get_device().extra_compile_args = ["-O0"]
    brian2.defaultclock.dt = 1 * ms
    cells, made = mixed_synapses(*case, mixes=[("axonal",)])
    Network(cells, [synapses for synapses, _ in made]).run(90 * ms)
    check(made)


@pytest.mark.parametrize("case", range(6), indirect=True)
def test_by_hand(case):
    rule, trains, _ = case
    for pre in trains:
        for post in trains:
            stdp, w = rb.STDP(rule=rule), rule.w0
            for time, is_post in sorted([(t, False) for t in pre] + [(t, True) for t in post]):
                (stdp.post_spike if is_post else stdp.pre_spike)(time * second, w)
                w = stdp.apply_update(w)
            assert w == pytest.approx(final_weight(rule, pre, post), abs=1e-12)
