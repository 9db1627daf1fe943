"""The rules beyond pair and triplet, each against a direct sum or its differential equation."""

import itertools

import brian2
import numpy as np
import pandas as pd
import pytest
from brian2 import Network, SpikeGeneratorGroup, ms, second
from networks import generator
from oracles import kernel

import reverie_brian as rb

DT = 1e-6  # of the plain integrations, in seconds


def events(pre, post):
    return sorted([(t, False) for t in pre] + [(t, True) for t in post])


def power_law(p, pre, post, w):
    for t, is_post in events(pre, post):
        if is_post:
            w += p["learning_rate"] * (1 - w) ** p["mu"] * kernel(pre, t, p["tau_plus"], False)
        else:
            w -= p["learning_rate"] * p["alpha"] * w ** p["mu"] * kernel(post, t, p["tau_minus"], False)
        w = np.clip(w, 0, 1)
    return w


def suppression(p, pre, post, w):
    ours, theirs = (
        1 - np.exp(-np.diff(t, prepend=-np.inf) / p[n]) for t, n in ((pre, "tau_pre"), (post, "tau_post"))
    )
    d = np.subtract.outer(post, pre)
    window = p["a_plus"] * np.exp(-abs(d) / p["tau_plus"]) * (d > 1e-9) - p["a_minus"] * np.exp(
        -abs(d) / p["tau_minus"]
    ) * (d < -1e-9)
    return w + theirs @ window @ ours


def multiplying(p, pre, post, w):
    ours, theirs = (
        1 - np.exp(-np.diff(t, prepend=-np.inf) / p[n]) for t, n in ((pre, "tau_pre"), (post, "tau_post"))
    )
    for (a, first), (b, later) in itertools.product(
        zip(pre, ours, strict=True), zip(post, theirs, strict=True)
    ):
        amplitude, tau = (p["a_plus"], p["tau_plus"]) if b > a else (-p["a_minus"], p["tau_minus"])
        w *= 1 + (a != b) * first * later * amplitude * np.exp(-abs(b - a) / tau)
    return w


def reduced(p, pre, post, w):
    """Only neighbours pair: no spike of either side lies strictly between the two."""
    for a, b in itertools.product(pre, post):
        low, high = sorted((a, b))
        between = [t for t in (*pre, *post) if low < t < high]
        amplitude, tau = (p["a_plus"], p["tau_plus"]) if b > a else (-p["a_minus"], p["tau_minus"])
        w += (a != b and not between) * amplitude * np.exp(-(high - low) / tau)
    return w


def sliding(p, pre, post, w):
    start = min(*pre, *post)
    for t, is_post in events(pre, post):
        if is_post:
            w += kernel(pre, t, p["tau_plus"], False) * (
                p["a2_plus"] + p["a3_plus"] * kernel(post, t, p["tau_y"], False)
            )
        else:
            rate = np.exp(-(t - start) / p["tau_rate"]) + kernel(post, t, p["tau_rate"], False) / (
                p["rho_0"] * p["tau_rate"]
            )
            size = p["a2_minus"] * rate**2 + p["a3_minus"] * kernel(pre, t, p["tau_x"], False)
            w -= kernel(post, t, p["tau_minus"], False) * size
    return w


def inhibitory(p, pre, post, w):
    d = abs(np.subtract.outer(post, pre))
    return w + p["eta"] * (np.exp(-d[d > 1e-9] / p["tau"]).sum() - 2 * p["rho_0"] * p["tau"] * len(pre))


def decaying(times, sizes, tau, t):
    return sum(size * np.exp(-abs(t - at) / tau) * (t > at) for at, size in np.broadcast(times, sizes))


def calcium(p, pre, post, w, end=0.3):
    t = np.arange(DT / 2, end, DT)
    c = decaying(pre + p["D"], p["c_pre"], p["tau_ca"], t) + decaying(post, p["c_post"], p["tau_ca"], t)
    up, down = (
        p["gamma_p"] * (c > p["theta_p"]) * DT / p["tau"],
        p["gamma_d"] * (c > p["theta_d"]) * DT / p["tau"],
    )
    kept = np.cumprod(1 - up - down)  # Euler's method for a linear equation, in one pass
    return kept[-1] * (w + np.sum(up / kept))


CASES = {
    "power_law": (power_law, {"learning_rate": 0.1}, 1e-12),
    "suppression": (suppression, {}, 1e-12),
    "suppression that multiplies": (
        multiplying,
        {"multiplicative": True, "a_plus": 0.1, "a_minus": 0.05},
        1e-7,
    ),
    "pair with reduced pairing": (reduced, {"pairing": "reduced"}, 1e-12),
    "inhibitory": (inhibitory, {"w0": 1}, 1e-12),
    "calcium": (calcium, {"D": "4 ms", "w0": 0.1, "mean": True}, 2e-5),
    "calcium with its thresholds swapped": (calcium, {"D": "0 ms", "theta_d": 1.6, "mean": True}, 2e-5),
}


@pytest.mark.parametrize("case", CASES)
def test_every_way_to_run_a_rule_matches_its_oracle(case, target):
    oracle, changes, tolerance = CASES[case]
    rule, rng = rb.load_rule(case.split()[0], **changes), np.random.default_rng(len(case))
    trains = [np.flatnonzero(rng.random(100) < 0.1) / 1000 for _ in range(2)]
    expected = np.array([[oracle(rule.values, pre, post, rule.w0) for pre in trains] for post in trains])
    assert abs(expected - rule.w0).max() > 100 * tolerance

    found = [
        rb.final_weights(rule, [(a * second, b * second) for b in trains for a in trains], target=target)
    ]
    with rb.Simulation(target, dt=1 * ms) as simulation:
        cells = simulation.add(
            SpikeGeneratorGroup(2, np.repeat([0, 1], list(map(len, trains))), np.concatenate(trains) * second)
        )
        made = [
            simulation.add(rb.PlasticSynapses(cells, cells, rule, axonal_delay=delay, dendritic_delay=delay))
            for delay in (None, "(i + j) * ms")
        ]
        for synapses in made:
            synapses.connect()
    simulation.run(41)
    simulation.run(259)
    for weights in (*found, *(synapses.weight_matrix() for synapses in made)):
        np.testing.assert_allclose(np.reshape(weights, (2, 2)), expected, rtol=0, atol=tolerance)
    replayed = rb.replay(trains, rule, time_unit="s", target=target).to_numpy()
    np.testing.assert_allclose(replayed[[0, 1], [1, 0]], expected[[0, 1], [1, 0]], rtol=0, atol=tolerance)


@pytest.mark.parametrize("on", ["numpy", "cpp", "cuda", "runtime", "reverie_cpp"])
def test_reward_follows_its_differential_equation_and_reads_fresh_after_a_run(on, tmp_path, stand_in):
    rule, rewards = rb.load_rule("reward", w0=1), np.array([0.02, 0.115, 0.115 + 0.3])
    pre, post, t = np.array([0.01, 0.05]), np.array([0.015, 0.02]), np.arange(DT / 2, 0.5, DT)
    c = decaying(post, [0.1 * kernel(pre, at, 0.02, True) for at in post], 1, t)
    c -= decaying(pre, [0.15 * kernel(post, at, 0.02, True) for at in pre], 1, t)
    expected = 1 + np.sum(c * (decaying(rewards, 0.5, 0.2, t) + 0.002)) * DT / 0.01

    def build():
        groups = [SpikeGeneratorGroup(1, [0] * len(times), times * second) for times in (pre, post, rewards)]
        synapses = rb.PlasticSynapses(*groups[:2], rule, inputs={"reward": groups[2]})
        synapses.connect(n=2)
        synapses.freeze("True")
        synapses.resume(0)
        return *groups, synapses

    if on in ("runtime", "reverie_cpp"):
        brian2.set_device(on, directory=str(tmp_path), with_output=False)
        brian2.defaultclock.dt = 1 * ms
        Network(parts := build()).run(500 * ms)
    else:
        with rb.Simulation(on, dt=1 * ms) as simulation:
            parts = [simulation.add(part) for part in build()]
        simulation.run(500)
    assert list(parts[-1].w[:]) == pytest.approx([expected, 1], abs=1e-6)
    dopamine = decaying(rewards, 0.5, 0.2, np.array([0.5]))[0]
    assert list(parts[-1].rule_variable("d")[:]) == pytest.approx([dopamine] * 2)


# 1 + dw for 60 pairs at 1 Hz, from an independent evaluation of the paper's closed form
CURVES = {
    "dp": [0.905, 0.764, 0.882, 0.943, 1.240, 1.221, 1.172, 1.055],
    "dpd": [1.000, 0.998, 0.859, 0.846, 1.193, 0.961, 0.867, 1.000],
    "dpd_prime": [0.914, 0.811, 0.771, 0.801, 1.139, 0.971, 0.900, 0.937],
    "p": [1.029, 1.098, 1.230, 1.256, 1.256, 1.230, 1.098, 1.029],
    "d": [1.000, 1.000, 1.000, 0.994, 0.994, 1.000, 1.000, 1.000],
    "d_prime": [0.874, 0.735, 0.719, 0.753, 0.811, 0.834, 0.868, 0.913],
}


@pytest.mark.parametrize("preset", CURVES)
def test_calcium_curves(preset):
    table = pd.DataFrame({"dt_ms": [-50, -20, -10, -5, 5, 10, 20, 50], "repetitions": 60, "frequency_hz": 1})
    assert list(1 + rb.predict(rb.load_rule("calcium", preset), table)["model"]) == pytest.approx(
        CURVES[preset], abs=5e-4
    )


@pytest.mark.parametrize(
    ("preset", "data", "error"),
    [
        ("cortical_slices", "sjostrom2001_frequency", 1.18),
        ("cortical_slices", "sjostrom2001_frequency_bursts", 1.37),
        ("hippocampal_cultures", "wang2005_hippocampal", 4.54),
    ],
)
def test_calcium_errors(preset, data, error):
    assert round(rb.fit_error(rb.predict(rb.load_rule("calcium", preset), data)), 2) == error


def test_the_34_75_preset_multiplies_its_pairs():
    rule = rb.load_rule("suppression", "froemke2002_34_75")
    pre, post = np.array([0, 0.008, 0.03]), np.array([0.012, 0.02, 0.036])
    found = rb.final_weights(rule, [(pre * second, post * second)])[0]
    assert found == pytest.approx(multiplying(rule.values, pre, post, 0.5), rel=1e-12)
    assert abs(found - suppression(rule.values, pre, post, 0.5)) > 0.1


def test_reduced_pairing_at_ties(anywhere):
    rng, rule = np.random.default_rng(3), rb.load_rule("pair", pairing="reduced", a_minus=0.007)
    trains = [np.flatnonzero(rng.random(60) < 0.4) / 1000 for _ in range(4)]

    def build():
        cells = generator(trains)
        synapses = rb.PlasticSynapses(cells, cells, rule)
        synapses.connect()
        return cells, synapses

    expected = [[reduced(rule.values, pre, post, 0.5) for pre in trains] for post in trains]
    np.testing.assert_allclose(anywhere(build, 60 * ms, dt=1 * ms)[1].weight_matrix(), expected, atol=1e-12)


@pytest.mark.parametrize("delay", [None, "0 * ms"])
def test_the_sliding_threshold_starts_at_its_target_and_follows_the_rate(anywhere, delay):
    rng, rule = (
        np.random.default_rng(4),
        rb.load_rule("triplet", sliding=True, tau_rate=80 * ms, rho_0="90 Hz"),
    )
    pre, post = (np.append(0, 1 + np.flatnonzero(rng.random(150) < 0.05)) / 1000 for _ in range(2))

    def build():
        cells = generator([pre, post])
        synapses = rb.PlasticSynapses(cells[:1], cells[1:], rule, dendritic_delay=delay)
        synapses.connect()
        return cells, synapses

    expected = sliding(rule.values, pre, post, 0.5)
    assert abs(expected - rb.final_weights("triplet", [(pre * second, post * second)])[0]) > 0.005
    assert anywhere(build, 70 * ms, 90 * ms, dt=1 * ms)[1].w[0] == pytest.approx(expected, abs=1e-12)
    assert rb.final_weights(rule, [(pre * second, post * second)])[0] == pytest.approx(expected, abs=1e-12)
    assert rb.replay([pre, post], rule, time_unit="s").iloc[1, 0] == pytest.approx(expected, abs=1e-12)


def test_a_punishment_is_a_negative_reward(anywhere):
    def build():
        cells = generator([[0.01], [0.015], [0.05]])
        made = [
            rb.PlasticSynapses(
                cells[:1], cells[1:2], rb.load_rule("reward", d0=0, d_reward=size), inputs={event: cells[2:]}
            )
            for event, size in (("reward", 0.5), ("reward", -0.5), ("punishment", 0.5))
        ]
        for synapses in made:
            synapses.connect()
        return cells, *made

    gain = 0.1 * np.exp(-0.25 - 0.035) * 0.5 * (1 - np.exp(-0.15 * 6)) / 6 / 0.01
    weights = [synapses.w[0] for synapses in anywhere(build, 200 * ms, dt=1 * ms)[1:]]
    assert weights == pytest.approx([2 + gain, 2 - gain, 2 - gain], abs=1e-12)


def calcium_population(rule, interval, size, pairs=60):
    times = np.arange(pairs) + 0.1
    cells = generator([times, times + interval])
    synapses = rb.PlasticSynapses(cells[:1], cells[1:], rule)
    synapses.connect(n=size)
    synapses.w = np.arange(size) >= rule.beta * size
    return cells, synapses


@pytest.mark.parametrize(
    ("preset", "interval"), [("dp", 0.01), ("dp", -0.02), ("d_prime", -0.01), ("hippocampal_slices", -0.01)]
)
@pytest.mark.slow
def test_a_population_of_calcium_synapses_matches_the_closed_form(preset, interval):
    rule, size = rb.load_rule("calcium", preset), 40_000
    with rb.Simulation("cpp", seed=1) as simulation:
        synapses = [simulation.add(part) for part in calcium_population(rule, interval, size)][1]
    simulation.run(60 * second)
    strength = (1 + (rule.b - 1) * np.mean(synapses.w[:] > 0.5)) / (rule.beta + (1 - rule.beta) * rule.b)
    pairs = pd.DataFrame({"dt_ms": [1000 * interval], "repetitions": 60, "frequency_hz": 1})
    # Sampling gives 0.004. The closed form has no cubic term, and is itself 0.012 from the authors' runs.
    assert strength - 1 == pytest.approx(rb.predict(rule, pairs)["model"][0], abs=0.025)


def test_calcium_has_the_papers_noise_and_its_two_stable_states(anywhere):
    rule = rb.load_rule("calcium", "dp", tau="20 s", step="20 ms", sigma=0.5, gamma_p=20, gamma_d=10)

    def build():
        noisy = calcium_population(rule, 0.5, 4000, pairs=1)
        silent = generator([[], []])
        left_alone = rb.PlasticSynapses(silent[:1], silent[1:], rule)
        left_alone.connect(n=3)
        left_alone.w = [0.2, 0.5, 0.6]
        return *noisy, silent, left_alone

    _, noisy, _, left_alone = anywhere(build, 2 * second, dt=2 * ms)
    # One postsynaptic spike holds calcium above each threshold for tau_ca log(2 / theta).
    variance = 0.5**2 * 0.02 * (np.log(2 / 1.3) + np.log(2)) / 20 * np.exp(-1.4 / 20)
    assert np.var(noisy.w[:2000]) == pytest.approx(variance, rel=0.12)
    # With rho_star at one half, (w - 0.5)**2 / (w (1 - w)) grows as exp(t / (2 tau)).
    start, end = np.array([0.2, 0.5, 0.6]), left_alone.w[:]
    grown = (start - 0.5) ** 2 / (start * (1 - start)) * np.exp(2 / 40)
    assert list(end) == pytest.approx(0.5 + np.sign(start - 0.5) * np.sqrt(grown / (1 + grown)) / 2, abs=1e-5)
