"""The rules beyond pair and triplet, each against a direct sum or its differential equation."""

import brian2
import numpy as np
import pandas as pd
import pytest
from brian2 import Network, SpikeGeneratorGroup, ms, second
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
    "inhibitory": (inhibitory, {"w0": 1}, 1e-12),
    "calcium": (calcium, {"D": "4 ms", "w0": 0.1}, 2e-5),
    "calcium with its thresholds swapped": (calcium, {"D": "0 ms", "theta_d": 1.6}, 2e-5),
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
