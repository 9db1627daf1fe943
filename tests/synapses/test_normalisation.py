"""Normalising and assigning weights, against NumPy on the matrix."""

import brian2
import numpy as np
import pytest
from brian2 import Network, NeuronGroup, TimedArray, ms, mV, network_operation
from networks import generator

import reverie_brian as rb

RNG = np.random.default_rng(0)
TRAINS = [np.flatnonzero(RNG.random(60) < 0.2) / 1000 for _ in range(9)]
MASK = RNG.random((4, 5)) < 0.7
MASK[2] = False
START = np.where(MASK, RNG.uniform(0.2, 0.8, MASK.shape), 0)


def network(rule="pair", **options):
    spikes = TimedArray(1.0 * np.transpose([np.isin(np.arange(60) / 1000, t) for t in TRAINS]), dt=1 * ms)
    cells = NeuronGroup(9, "", threshold="spikes(t, i) > 0", reset="", namespace={"spikes": spikes})
    synapses = rb.PlasticSynapses(cells[4:], cells[1:5], rule, **options)
    synapses.connect(i=MASK.nonzero()[1], j=MASK.nonzero()[0])
    synapses.set_weight_matrix(START)
    return cells, synapses


def normalised(matrix, total, how, movable=MASK):
    shares = movable * (matrix if how == "multiplicative" else 1.0)
    lacking = (total - matrix.sum(axis=1)) / np.maximum(shares.sum(axis=1), 1e-99)
    return np.clip(matrix + shares * lacking[:, None], 0, 1)


@pytest.mark.parametrize("how", ["multiplicative", "subtractive"])
def test_once(how, anywhere):
    def build():
        cells, synapses = network()
        synapses.normalise([1, 2.9, 3, 0.1], how=how)
        return cells, synapses

    np.testing.assert_allclose(
        anywhere(build)[1].weight_matrix(), normalised(START, np.array([1, 2.9, 3, 0.1]), how)
    )


@pytest.mark.parametrize(
    ("how", "total", "frozen"),
    [("multiplicative", 1.5, 0), ("subtractive", None, 0), ("multiplicative", 1.5, 1)],
)
def test_at_intervals_it_is_what_python_would_do_between_steps(how, total, frozen, anywhere):
    rule = rb.load_rule("reward", d0=0.3, w_max=1)  # its weights move between events too

    def build():
        cells, synapses = network(rule)
        synapses.normalise(total, every=7 * ms, how=how)
        if frozen:
            synapses.freeze("i == 0")
        return cells, synapses

    found = anywhere(build, 10 * ms, 46 * ms, dt=1 * ms)[1].weight_matrix()
    with rb.Simulation("numpy", dt=1 * ms) as simulation:
        synapses = [simulation.add(part) for part in network(rule)][1]
        synapses.freeze("i == 0" if frozen else "False")
    for _ in range(8):
        movable = MASK & (np.arange(5) >= frozen)
        synapses.set_weight_matrix(
            normalised(synapses.weight_matrix(), total or START.sum(axis=1), how, movable)
        )
        simulation.run(7)
    assert abs(found - START).max() > 0.05
    np.testing.assert_allclose(found, synapses.weight_matrix(), atol=1e-12)


@pytest.mark.slow
def test_it_can_begin_between_runs_change_and_be_called_in_an_operation(device):
    cells, synapses = network(rb.load_rule("pair", a_plus=0, a_minus=0))
    sums = []

    @network_operation(dt=5 * ms, when="end")
    def watch():
        sums.append(synapses.weight_matrix().sum(axis=1)[0])
        synapses.normalise(0.1)

    brian2.run(5 * ms)
    synapses.normalise(1, every=5 * ms)
    brian2.run(5 * ms)
    synapses.normalise(0.5, every=10 * ms, how="subtractive")
    brian2.store()
    brian2.run(10 * ms)
    brian2.restore()
    brian2.run(10 * ms)
    assert sums == pytest.approx([START[0].sum(), 1, 0.5, 0.1, 0.5, 0.1])


def test_a_matrix_goes_in_as_it_came_out():
    cells, synapses = network()
    synapses.connect(i=MASK.nonzero()[1][0], j=0)  # a second synapse between one pair
    for missing in (0, np.nan, -1):
        synapses.set_weight_matrix(np.where(MASK, START, missing))
        np.testing.assert_allclose(synapses.weight_matrix(), START)
    for matrix, cause in [
        (START.T, r"shape \(4, 5\)"),
        (RNG.random(START.shape), "no synapse"),
        (START * 3, "outside the bounds"),
        (START * np.nan, "finite weight"),
        (START * mV, "no unit"),
    ]:
        with pytest.raises(rb.InputError, match=cause):
            synapses.set_weight_matrix(matrix)
    for arguments, cause in [
        ({}, "Give normalise a total"),
        ({"total": [1, 2]}, "one for each of the 4"),
        ({"total": 1, "every": 20}, "every must be a time"),
        ({"total": 1, "how": "divisive"}, "Unknown way"),
    ]:
        with pytest.raises(rb.InputError, match=cause):
            synapses.normalise(**arguments)
    np.testing.assert_allclose(synapses.weight_matrix(), START)


def every_new_feature():
    brian2.defaultclock.dt = 1 * ms
    inputs, reward = generator(TRAINS), generator([[0.03]])
    given = TimedArray(np.random.default_rng(1).uniform(-80, -20, (60, 5)) * mV, dt=1 * ms)
    model = "v = given(t, i) : volt\nplateau = int(t > 9.5 * ms) : 1\ng : 1\nrate : Hz"
    cells = NeuronGroup(5, model, threshold="v > -30 * mV", namespace={"given": given})
    cells.rate = "i * Hz"
    made = []
    for rule, options in [
        (rb.load_rule("voltage", homeostasis=True), {}),
        (["pair", "short_term"], {"on_pre": "g += w * release", "per_synapse": ["U", "w_max"]}),
        ("btsp", {}),
        (rb.load_rule("calcium", sigma=0, step=5 * ms, tau="1 s"), {}),
        (rb.load_rule("triplet", sliding=True, pairing="reduced"), {"reads": {"rho_0": "rate_post"}}),
        (rb.load_rule("reward", w_max=1), {"inputs": {"punishment": reward}}),
    ]:
        made.append(rb.PlasticSynapses(inputs[4:], cells[1:], rule, **options))
        made[-1].connect(i=MASK.nonzero()[1], j=MASK.nonzero()[0])
        made[-1].set_weight_matrix(START)
    made[1].U_stdp = "0.1 + 0.1 * i"
    made[1].normalise(1)
    made[4].normalise(every=8 * ms, how="subtractive")
    network = Network(inputs, reward, cells, *made)
    network.run(25 * ms, namespace={})
    network.run(35 * ms, namespace={})
    return cells, made


@pytest.mark.slow
def test_brians_standalone_program_agrees_with_its_runtime(tmp_path, quick_compile):
    cells, made = every_new_feature()
    expected = [cells.g[:].copy(), *(synapses.w[:].copy() for synapses in made)]
    brian2.set_device("cpp_standalone", build_on_run=False)
    cells, made = every_new_feature()
    brian2.device.build(directory=str(tmp_path), with_output=False)
    for found, wanted in zip([cells.g, *(synapses.w for synapses in made)], expected, strict=True):
        np.testing.assert_allclose(found[:], wanted, rtol=1e-9)
    assert all(abs(weights - START[MASK]).max() > 1e-4 for weights in expected[1:])
