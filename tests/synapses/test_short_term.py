"""What a spike releases, several rules on one synapse, and tables of pulses."""

import numpy as np
import pandas as pd
import pytest
from brian2 import Hz, NeuronGroup, StateMonitor, ms, second
from networks import generator
from oracles import kernel

import reverie_brian as rb
from reverie_brian.report import save_comparison


def releases(times, U, D, F, f=None):
    u, R, found = U, 1.0, []
    for interval in np.diff(times, append=times[-1] + 1):
        found.append(u * R)
        R = 1 - (1 - R * (1 - u)) * (np.exp(-interval / D) if D else 0)
        u = U + (u + (U if f is None else f) * (1 - u) - U) * (np.exp(-interval / F) if F else 0)
    return np.array(found)


@pytest.mark.parametrize("options", [{}, {"axonal_delay": "0 * ms"}, {"per_synapse": "U"}], ids=str)
@pytest.mark.parametrize(("D", "F"), [(0.08, 0), (0.013, 0.053), (0, 0.02)])
def test_each_spike_delivers_the_weight_times_its_release(anywhere, options, D, F):
    pre, post = np.array([0, 3, 4, 20, 41]) / 1000, np.array([3, 10, 30]) / 1000
    short_term = rb.load_rule("short_term", U=0.3, tau_recovery=D * second, tau_facilitation=F * second)

    def build():
        inputs = generator([pre])
        cells = NeuronGroup(
            2, "g : 1", threshold="t_in_timesteps == 3 or t_in_timesteps == 10 or t_in_timesteps == 30"
        )
        synapses = rb.PlasticSynapses(
            inputs, cells, ["pair", short_term], on_pre="g += w * release", **options
        )
        synapses.connect()
        if "per_synapse" in options:
            synapses.U_stdp = "0.6 - 0.3 * j"
        return inputs, cells, synapses, StateMonitor(cells, "g", record=True, when="end")

    monitor = anywhere(build, 45 * ms, dt=1 * ms)[3]
    weights = [
        0.5
        + 0.01 * sum(kernel(pre, b, 0.02, False) for b in post[post < t])
        - 0.01 * sum(kernel(post, a, 0.02, False) for a in pre[pre < t])
        for t in pre
    ]
    for j, U in enumerate([0.6 if "per_synapse" in options else 0.3, 0.3]):
        delivered = np.diff(monitor.g[j], prepend=0)[[0, 3, 4, 20, 41]]
        assert list(delivered) == pytest.approx(weights * releases(pre, U, D, F), abs=1e-12)


def test_a_release_that_is_not_used_is_refused():
    cells = NeuronGroup(2, "g : 1", threshold="False")
    with pytest.raises(rb.InputError, match=r"w \* release"):
        rb.PlasticSynapses(cells, cells, "short_term", on_pre="g += w")


def test_rules_on_one_synapse_add_up_and_keep_their_own_parameters(tmp_path):
    rng = np.random.default_rng(0)
    trains = [tuple(np.sort(rng.random(30)) * second for _ in range(2))]
    parts = [
        rb.load_rule("pair", pairing="reduced"),
        rb.load_rule("triplet"),
        rb.load_rule("pair", tau_plus=5 * ms),
    ]
    rule = rb.load_rule(parts, pair2_a_plus=0.02)
    parts[2] = parts[2].replace(a_plus=0.02)
    expected = 0.5 + sum(rb.final_weights(part, trains)[0] - 0.5 for part in parts)
    rule.save(tmp_path / "all.toml")
    for loaded in (rule, tmp_path / "all.toml"):
        assert rb.final_weights(loaded, trains)[0] == pytest.approx(expected, abs=1e-12)
    assert (rule.triplet_tau_plus, rule.pair2_tau_plus, rule.tau_y) == (16.8 * ms, 5 * ms, 125 * ms)


def test_every_two_built_in_rules_combine_unless_their_bounds_differ():
    names = [name for name in rb.built_in_models() if name not in ("multi_lag", "reservoir")]
    for name in names:
        assert rb.load_rule([name, "short_term"]).bounds == rb.load_rule(name).bounds
        both = rb.load_rule([name, name])
        assert len(both.dynamics.traces) == 2 * len(rb.load_rule(name).dynamics.traces)
    with pytest.raises(rb.InputError, match="differ in w_max"):
        rb.load_rule(["pair", "reward"])
    assert rb.load_rule([rb.load_rule("pair", w_max=3), "reward"]).bounds == (0, 3)


def test_a_parameter_or_a_bound_can_differ_by_neuron_and_by_synapse(anywhere):
    pre, post = np.array([0.001, 0.012]), np.array([0.005])

    def build():
        inputs = generator([pre, pre])
        cells = NeuronGroup(3, "target : Hz\nwidth : second", threshold="t_in_timesteps == 5")
        cells.target, cells.width = [0, 5, 500] * Hz, [0, 10, 30] * ms + 1 * ms
        reads = {"rho_0": "target_post", "tau": "width_post"}
        synapses = rb.PlasticSynapses(
            inputs, cells[1:], rb.load_rule("inhibitory", w0=1), reads=reads, per_synapse=["eta", "w_min"]
        )
        synapses.connect()
        synapses.eta_stdp, synapses.w_min_stdp = "0.01 * (1 + i)", "0.9 * i"
        return inputs, cells, synapses

    def expected(eta, low, rate, tau):
        w = max(1 - eta * 2 * rate * tau, low) + eta * kernel(pre, 0.005, tau, False)
        return max(w + eta * (kernel(post, 0.012, tau, False) - 2 * rate * tau), low)

    matrix = [[expected(0.01 * (1 + i), 0.9 * i, *own) for i in (0, 1)] for own in ((5, 0.011), (500, 0.031))]
    assert matrix[1][1] == 0.9
    np.testing.assert_allclose(anywhere(build, 15 * ms, dt=1 * ms)[2].weight_matrix(), matrix, atol=1e-12)


@pytest.mark.parametrize(
    ("name", "value", "cause"), [("a_plus", -1, "at least 0"), ("w_max", 0.2, "own bounds")]
)
def test_each_synapses_value_is_checked(name, value, cause):
    with rb.Simulation("numpy") as simulation:
        cells = simulation.add(generator([[], []]))
        synapses = simulation.add(rb.PlasticSynapses(cells, cells, per_synapse=[name]))
        synapses.connect()
        synapses.rule_variable(name)[2] = value
    with pytest.raises(rb.InputError, match=cause):
        simulation.run(1)


def test_the_published_fit_to_mossy_fibres(target):
    data = rb.load_data("chamberland2018_short_term")
    model = (
        1
        + rb.predict(rb.load_rule("short_term", "mossy_fibre"), data, target=target).set_index("label")[
            "model"
        ]
    )
    # The eighth pulse at 100 Hz has no row, but it was given.
    assert list(model[["20Hz pulse 10", "100Hz pulse 10"]]) == pytest.approx([4.82, 7.38], abs=0.005)
    burst = releases(np.array([0, 6, 96.9, 109.4, 135, 144]) / 1000, 0.007, 0.151, 0.231, 0.0085)
    assert list(model.filter(like="burst")) == pytest.approx(burst / 0.007, rel=1e-6)


def test_a_fit_recovers_its_parameters_and_holds_out_whole_trains():
    trains = [np.arange(8) / rate for rate in (5, 20, 80)]
    rows = [
        {"train": f"train {k}", "Time (ms)": 1000 * t, "Amplitude": size / 0.2, "SEM": 0.02}
        for k, times in enumerate(trains)
        for t, size in zip(times, releases(times, 0.2, 0.3, 0.1), strict=True)
    ]
    table = pd.DataFrame(rows)
    fit = rb.fit("short_term", table, form="classic", bootstrap=0)
    assert [fit.rule.values[n] for n in ("U", "tau_recovery", "tau_facilitation")] == pytest.approx(
        [0.2, 0.3, 0.1], 1e-3
    )
    table.loc[17:, "Amplitude"] += 0.3
    held_out = rb.fit("short_term", table, form="classic", bootstrap=0, cross_validate=True).prediction[
        "held_out"
    ]
    assert list(held_out[16:]) == pytest.approx(releases(trains[2], 0.2, 0.3, 0.1) / 0.2 - 1, abs=0.01)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("pulse,pre_ms,amplitude\n1,0,1\n2,10,2\n4,90,3", "skips a pulse"),
        ("pulse,pre_ms,amplitude\n1,10,1\n2,0,2", "in the order of their times"),
        ("pre_ms,amplitude\n0,-120\n10,-200", "Divide the amplitudes"),
        ("pre_ms,amplitude,drug\n0,1,a\n0,1,b", "experimental condition"),
        ("pre_ms,repetitions,frequency_hz,clamp_mv\n0,1,1,-0.04", "seems to be in volts"),
    ],
)
def test_a_doubtful_table_names_its_cause(write, rows, cause):
    with pytest.raises(rb.InputError, match=cause):
        rb.load_data(write("table.csv", rows))


@pytest.mark.slow
def test_a_rule_that_cannot_meet_a_data_set_is_listed_with_the_reason(tmp_path):
    data = ["chamberland2018_short_term", "ngezahayo2000_clamp", "egger1999_stellate"]
    comparison = rb.compare(
        ["pair", "voltage", "short_term", "btsp"], data, bootstrap=5, cross_validate=False
    )
    notes = comparison.ranking.set_index(["data", "rule"])["note"]
    assert notes[data[0], "pair"] == "not applicable: it has no short-term dynamics"
    assert notes[data[1], "pair"] == "not applicable: it does not read the membrane potential"
    assert notes[data[2], "short_term"] == "not applicable: it makes no lasting change"
    assert notes[data[2], "btsp"] == "not applicable: it reads plateau from the postsynaptic neuron"
    assert [next(iter(comparison.fits[name])).split()[0] for name in data[:2]] == ["short_term", "voltage"]
    assert "100Hz pulse 10" in save_comparison(comparison, tmp_path).read_text()


@pytest.mark.parametrize(
    "text",
    [
        "time_s,amplitude,sem\n0,1,0\n0.05,0.55,0.1\n0.1,0.33,0.1\n",
        "Frequency (Hz),Pulse,Amplitude,SEM\n20,1,1,0\n20,2,0.55,0.1\n20,3,0.33,0.1\n",
        "ISI (ms),Pulse,Amplitude,SD,n\n50,1,1,0,4\n50,2,0.55,0.2,4\n50,3,0.33,0.2,4\n",
    ],
)
def test_a_train_may_be_timed_in_other_ways_and_its_first_pulse_made_exactly_one(write, text):
    data = rb.load_data(write("train.csv", text))
    assert [list(times) for times in data.table["pre_ms"]] == [[0, 50], [0, 50, 100]]
    assert list(data.table["sem"]) == [0.1, 0.1]


def test_a_train_of_one_pulse_is_refused(write):
    with pytest.raises(rb.InputError, match="only one pulse"):
        rb.load_data(write("ratios.csv", "train,time_ms,amplitude\na,50,0.55\nb,100,0.7\n"))
