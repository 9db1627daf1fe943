"""The rules that read a neuron's variables, against plain loops in SI units and against closed forms."""

import numpy as np
import pandas as pd
import pytest
from brian2 import Network, NeuronGroup, StateMonitor, TimedArray, linked_var, ms, mV, second
from networks import generator

import reverie_brian as rb


def clopath(p, spikes, v, dt, w=0.5):
    """`v[k]` is the potential in the step that ends at k dt, and `spikes` holds the steps of the input."""
    late = np.append(np.full(round(p["lag"] / dt), v[0]), v)
    u_minus = u_plus = v[0]
    x, h = 0.0, 1.0
    for k in range(len(v)):
        u_minus = late[k] + (u_minus - late[k]) * np.exp(-dt / p["tau_minus"])
        u_plus = late[k] + (u_plus - late[k]) * np.exp(-dt / p["tau_plus"])
        if p["homeostasis"]:
            square = ((v[k] - p["v_rest"]) / p["u_ref"]) ** 2
            h = square + (h - square) * np.exp(-dt / p["tau_homeostasis"])
        area, x = x * (1 - np.exp(-dt / p["tau_x"])), x * np.exp(-dt / p["tau_x"])
        w += p["a_ltp"] * area * max(v[k] - p["theta_plus"], 0) * max(u_plus - p["theta_minus"], 0) * 1e6
        if k in spikes:
            w, x = w - p["a_ltd"] * h * max(u_minus - p["theta_minus"], 0) * 1e3, x + 1
    return w


def potentials(seed, steps, cells):
    noise = np.random.default_rng(seed).normal(size=(steps + 19, cells))
    return -0.055 + 0.003 * np.lib.stride_tricks.sliding_window_view(noise, 20, axis=0).sum(axis=2)


def driven(values, dt, name="v"):
    namespace = {"given": TimedArray(values * 1e3 * mV, dt=dt)}
    return NeuronGroup(
        values.shape[1], f"{name} = given(t, i) : volt", threshold="False", namespace=namespace
    )


CASES = {
    "as it is": ({}, {}),
    "with homeostasis and no lag": ({"homeostasis": True, "tau_homeostasis": 30 * ms, "lag": 0}, {}),
    "with a delay for each synapse": ({}, {"axonal_delay": "2 * ms"}),
    "with one delay": ({}, {"axonal_delay": 2 * ms}),
    "with a filter for each synapse": ({}, {"per_synapse": ["tau_minus", "a_ltp"]}),
}


@pytest.mark.parametrize("case", CASES)
def test_the_voltage_rule_matches_a_plain_loop(case, anywhere):
    rule, options = rb.load_rule("voltage", **CASES[case][0]), CASES[case][1]
    v, rng = potentials(0, 300, 4), np.random.default_rng(1)
    steps = [np.flatnonzero(rng.random(290) < 0.03) for _ in range(3)]

    def build():
        inputs, cells = generator([own * 5e-4 for own in steps]), driven(v, 0.5 * ms, "vm")
        synapses = rb.PlasticSynapses(inputs, cells[1:], rule, reads={"v": "vm"}, **options)
        synapses.connect()
        return inputs, cells, synapses

    shift = 4 * ("axonal_delay" in options)
    expected = np.array(
        [[clopath(rule.values, own + shift, v[:, j], 5e-4) for own in steps] for j in (1, 2, 3)]
    )
    found = anywhere(build, 31 * ms, 119 * ms, dt=0.5 * ms)[2].weight_matrix()
    assert abs(expected - 0.5).max() > 0.01
    # Filters that each synapse keeps are solved with the terms that read them, which then see their means.
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-3 if "per_synapse" in options else 1e-12)


@pytest.mark.slow
def test_restoring_brings_back_the_filters_and_their_past(device):
    v = potentials(2, 400, 2)
    inputs, cells = generator([[0.005, 0.021]]), driven(v, 0.1 * ms)
    synapses = rb.PlasticSynapses(inputs, cells, "voltage")
    synapses.connect()
    monitor = StateMonitor(synapses, "u_minus_stdp", record=[0])
    network = Network(inputs, cells, synapses, monitor)
    network.store("fresh")
    network.run(20 * ms)
    network.store("halfway")
    network.run(20 * ms)
    assert monitor.u_minus_stdp[0, 0] / mV == pytest.approx(v[0, 0] * 1e3)
    for name, lag, rest in (("halfway", 4, 20), ("fresh", 1, 40), ("halfway", 4, 20)):
        network.restore(name)
        if name == "fresh":
            synapses.rule_variable("lag")[:] = lag * ms
        network.run(rest * ms)
        expected = clopath(synapses.rule.values | {"lag": lag / 1000}, [50, 210], v[:, 1], 1e-4)
        assert synapses.w[1] == pytest.approx(expected, abs=1e-12)


def test_a_potential_with_no_unit_or_a_linked_one_can_be_read(anywhere):
    def build():
        inputs, store = generator([[0.0]]), NeuronGroup(3, "level : 1")
        store.level = [-20, -60, -30]
        cells = NeuronGroup(2, "v : 1 (linked)", threshold="False")
        cells.v = linked_var(store, "level", index=np.array([2, 0]))
        with pytest.raises(rb.InputError, match=r"another unit.*'v \* mV'"):
            rb.PlasticSynapses(inputs, cells, "voltage")
        synapses = rb.PlasticSynapses(
            inputs, cells, rb.load_rule("voltage", "hippocampus"), reads={"v": "v * mV"}
        )
        synapses.connect()
        return inputs, store, cells, synapses

    found = anywhere(build, 400 * ms, dt=1 * ms)[3].w[:] - 0.5
    assert list(found) == pytest.approx([-0.00242, 21 * (2e-5 * 18 - 38e-5)])


def test_the_clamp_values_of_the_paper(target):
    table = pd.DataFrame({"pre_ms": 0, "repetitions": 100, "frequency_hz": 2, "clamp_mv": [-50, -30, -19, 0]})
    found = rb.predict(rb.load_rule("voltage", "hippocampus"), table, target=target)["model"]
    assert list(found) == pytest.approx([0, -0.242, 0, 1.558], abs=1e-9)


def adex(spikes, steps):
    """The paper's neuron in mV, pA and steps of 1 ms."""
    v, a, z, threshold, found = -70.6, 0.0, 0.0, -50.4, []
    for k in range(steps):
        if k in spikes or k - 1 in spikes:
            found.append(29.4 if k in spikes else 32.862)
            continue
        if k - 2 in spikes:
            v, a, z, threshold = -49.5016, a + 0.0805, 400, -30.4
        current = -30 * (v + 70.6) + 60 * np.exp((v - threshold) / 2) - a + z
        v, a = v + current / 281, a + (4 * (v + 70.6) - a) / 144
        z, threshold = z - z / 40, threshold + (-50.4 - threshold) / 50
        found.append(v)
    return np.array(found) * 1e-3


@pytest.mark.parametrize("seed", range(4))
def test_spike_times_meet_the_rule_through_its_neuron(seed):
    rng, rule = np.random.default_rng(seed), rb.load_rule("voltage", homeostasis=seed == 3)
    pre, post = (np.cumsum(rng.integers(3, 20 + 40 * seed, 8)) + 5 for _ in range(2))
    fine = np.repeat(adex(set(post), max(*pre, *post) + 200), 20)[19:]
    rule = rule.replace(tau_homeostasis=1 * second)
    start = 20 * (min(pre[0], post[0] - 1))  # the rule begins when the first thing happens
    expected = clopath(rule.values, set(20 * pre - start), fine[start:], 5e-5) - 0.5
    found = rb.final_weights(rule, [(pre * ms, post * ms)])[0] - 0.5
    gross = -(clopath(rule.values | {"a_ltp": 0}, set(20 * pre - start), fine[start:], 5e-5) - 0.5)
    assert abs(found - expected) < 0.02 * gross


def test_recorded_traces_are_repeated_and_may_be_measured_from_rest(write, cli):
    times = np.arange(600) / 10
    bump = 40 * (times / 8) * np.exp(1 - times / 8) + 60 * np.exp(-((times - 20) ** 2))
    traces = write(
        "traces.csv", pd.DataFrame({"time_ms": times, "a": bump, "b": bump - 70.6}).to_csv(index=False)
    )
    rows = (
        "pre_ms,repetitions,frequency_hz,trace,dw,site\n10,3,5,a,0.1,far\n10,3,5,b,0.1,near\n30,3,5,a,0,far\n"
    )
    data, rule = rb.load_data(table := write("table.csv", rows), traces=traces), rb.load_rule("voltage")
    v = np.tile(np.append(bump, np.zeros(1400)), 3) * 1e-3 - 0.0706
    expected = [clopath(rule.values, {k, k + 2000, k + 4000}, v, 1e-4) - 0.5 for k in (100, 100, 300)]
    assert list(rb.predict(rule, data)["model"]) == pytest.approx(expected, rel=0.02)
    assert "1 start near 0" in data.reading
    assert cli("predict", "voltage", table, "--traces", traces)[0] == 0
    assert "--traces" in cli("predict", "voltage", table)[2]
    assert "does not read the membrane potential" in cli("predict", "pair", table, "--traces", traces)[2]


def plateau_changes(p, spikes, onset, end, dt=1e-4):
    """The paper's two integrals, k Q, on a fine grid."""
    t = np.arange(dt / 2, end, dt)
    trace = sum(np.exp(-abs(t - s) / p["tau_ET"]) * (t > s) for s in spikes) / (p["peak_rate"] * p["tau_ET"])
    rise = 1 - np.exp(-np.clip(t - onset, 0, 0.3) / p["tau_IS"])
    overlap = trace * rise * np.exp(-np.clip(t - onset - 0.3, 0, None) / p["tau_IS"])

    def integral(sign):
        def logistic(x):
            return 1 / (1 + np.exp(-2 * (x - p[f"theta_{sign}"]) / p[f"width_{sign}"]))

        return p[f"k_{sign}"] * dt * np.sum(logistic(overlap) - logistic(0)) / (logistic(1) - logistic(0))

    return integral("plus"), integral("minus")


def test_btsp_matches_the_papers_integrals(anywhere):
    rule, trains = rb.load_rule("btsp"), [centre + np.arange(20) / 40 for centre in (0.1, 1.5, 3)]

    def build():
        inputs = generator(trains)
        cells = NeuronGroup(
            2, "plateau = int(i == 1 and t >= 1999 * ms and t < 2299 * ms) : 1", threshold="False"
        )
        synapses = rb.PlasticSynapses(inputs, cells, rule)
        synapses.connect()
        synapses.w = "1 + i"
        return inputs, cells, synapses

    found = anywhere(build, 7 * second, dt=2.5 * ms)[2].weight_matrix()
    ups, downs = np.transpose([plateau_changes(rule.values, train, 1.9975, 7) for train in trains])
    start = np.array([1, 2, 3])
    assert list(found[0]) == [1, 2, 3]
    assert list(found[1] - start) == pytest.approx(ups * (4.62 - start) - downs * start, abs=0.01)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "has no v. Say which"),
        ({"reads": {"u": "vm"}}, "Unknown name in reads"),
        ({"reads": {"v": "vm", "a_ltd": "vm"}}, "with its side"),
        ({"reads": {"v": "vm", "a_ltd": "vm_post"}}, "a_ltd is in no unit"),
        ({"reads": {"v": "vm"}, "per_synapse": ["lag"]}, "one value for all"),
    ],
)
def test_a_bad_mapping_names_its_cause(options, cause):
    cells = NeuronGroup(2, "vm : volt", threshold="False")
    with pytest.raises(rb.InputError, match=cause):
        rb.PlasticSynapses(cells, cells, "voltage", **options)


def test_a_coarse_trace_means_straight_lines_between_its_samples():
    table = pd.DataFrame({"pre_ms": [5], "repetitions": 10, "frequency_hz": 2, "trace": "a"})
    corners, fine = ([0, 10, 20, 30, 40], [-70.6, -70.6, -20, -70.6, -70.6]), np.arange(401) / 10
    coarse, sampled = (
        rb.predict("voltage", rb.load_data(table, traces=pd.DataFrame({"time_ms": t, "a (mV)": v})))["model"][
            0
        ]
        for t, v in (corners, (fine, np.interp(fine, *corners)))
    )
    assert coarse == pytest.approx(sampled, rel=1e-3)
    with pytest.raises(rb.InputError, match="one clock"):
        rb.load_data(table, traces=pd.DataFrame({"time_ms": [1000, 1200], "a": [-70, -60]}))


def test_a_dendritic_delay_that_would_do_nothing_is_refused():
    rule = rb.load_rule("voltage", dendritic_delay=5 * ms)
    with pytest.raises(rb.InputError, match="postpones postsynaptic spikes"):
        rb.predict(rule, "ngezahayo2000_clamp")
    cells = NeuronGroup(1, "v : volt", threshold="False", reset="")
    synapses = rb.PlasticSynapses(cells, cells, rule)
    synapses.connect()
    with pytest.raises(rb.InputError, match="postpones postsynaptic spikes"):
        synapses.refresh()
