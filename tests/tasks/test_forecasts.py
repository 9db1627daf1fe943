"""Input delays, trials, tuning and forecasts past the end."""

import json

import numpy as np
import oracles
import pandas as pd
import pytest

import reverie_brian as rb
from reverie_brian.tasks import nrmse

SMALL = {"preset": "series", "n_neurons": 60}
UNTUNED = {"n_neurons": 30, "delay_scale": 2, "input_synapses": 2}


def test_a_delayed_synapse_hears_its_input_whole_frames_late_also_after_a_reload(target, tmp_path):
    rng = np.random.default_rng(0)
    inputs, given = rng.normal(1, 2, (90, 2)), {"input_bias": 0.5, "tau_m": 10}
    reservoir = rb.Reservoir(
        30,
        n_in=2,
        n_out=3,
        input_delay=4,
        ticks_per_frame=3,
        input_synapses=2,
        sigma=0,
        connection_probability=0.2,
        target=target,
        **given,
    )
    taps = np.hstack([np.vstack([np.zeros((3 * d, 2)), inputs])[:90] for d in range(5)])
    expected = oracles.reservoir(
        taps, reservoir.w.toarray(), reservoir.w_in, reservoir.w_out, "readout_only", **given
    )["output"]
    parts = [reservoir.run(inputs[:5]).output, reservoir.run(inputs[5:40]).output]
    reservoir.save(tmp_path / "reservoir")
    parts.append(rb.Reservoir.load(tmp_path / "reservoir", target=target).run(inputs[40:]).output)
    assert np.ptp(expected) > 0.1
    np.testing.assert_allclose(np.vstack(parts), expected, atol=1e-9)


def test_short_delays_are_likelier_by_the_stated_factor():
    w_in = rb.Reservoir(
        20_000, n_in=1, input_delay=5, input_synapses=1, delay_scale=2, connection_probability=0
    ).w_in
    chances = np.exp(-np.arange(6) / 2)
    np.testing.assert_allclose((w_in != 0).mean(axis=0), chances / chances.sum(), atol=0.012)


def test_sparse_input_weights_can_change_but_not_move():
    reservoir = rb.Reservoir(n_in=1, **SMALL)
    reservoir.w_in = doubled = 2 * reservoir.w_in
    np.testing.assert_array_equal(reservoir.w_in, doubled)
    with pytest.raises(rb.InputError, match="no synapse"):
        reservoir.w_in = np.ones_like(doubled)


def test_trials_of_unequal_length_each_start_from_rest():
    rng = np.random.default_rng(0)
    trials = [rng.normal(size=frames) for frames in (150, 90, 220, 60, 75)]
    answers = [np.convolve(trial, [0, 0, 1, -2])[: len(trial)] for trial in trials]
    reservoir = rb.Reservoir(n_in=1, **SMALL).fit(trials[:3], answers[:3], washout=5)
    together = reservoir.predict(trials[3:])
    assert [len(own) for own in together] == [60, 75]
    assert max(nrmse(own[5:], answer[5:]) for own, answer in zip(together, answers[3:], strict=True)) < 0.01
    np.testing.assert_allclose(reservoir.predict(trials[4:])[0], together[1], atol=1e-12)
    with pytest.raises(rb.InputError, match="trial 1"):
        reservoir.fit(trials[:2], [answers[0], answers[2]])
    with pytest.raises(rb.InputError, match="shortest has 60"):
        reservoir.fit(trials, answers, washout=60)


@pytest.mark.slow
def test_tuning_finds_a_far_product_without_a_look_at_the_held_out_part():
    u = np.random.default_rng(0).uniform(-1, 1, 1500)
    y = np.roll(u, 12) ** 2
    found = rb.forecast(u, y, horizon=0, n_neurons=256)
    scores = found.scores.set_index("model")["nrmse"]
    assert found.tuned["delay_scale"] >= 8
    assert scores["reservoir"] < 0.5 < 0.95 < min(scores["no delays"], scores["linear"])
    spoiled = rb.forecast(u, np.append(y[:1200], u[1200:]), horizon=0, n_neurons=256)
    assert spoiled.tuned == found.tuned
    np.testing.assert_array_equal(spoiled.predicted["reservoir"], found.predicted["reservoir"])


def test_a_target_of_noise_does_not_blunt_another():
    u, noise = np.random.default_rng(0).uniform(-1, 1, (2, 700))
    alone, beside = (
        rb.Reservoir(n_in=1, **SMALL).fit(u[:600], y[:600]).predict(u[600:])
        for y in (u**2, np.column_stack([u**2, noise]))
    )
    np.testing.assert_allclose(beside[:, 0], alone, atol=1e-8)


def test_random_walks_get_exactly_the_linear_model():
    walks = np.random.default_rng(0).normal(size=(700, 2)).cumsum(axis=0)
    found = rb.forecast(walks, **UNTUNED)
    assert found.linear_columns == [0, 1]
    np.testing.assert_allclose(found.predicted["reservoir"], found.predicted["linear"], atol=1e-9)


def test_the_control_of_a_given_matrix_has_as_many_neurons():
    """A matrix of zeros has no effect, so its control must predict the same."""
    u = np.random.default_rng(0).uniform(-1, 1, 300)
    found = rb.forecast(u, u**2, horizon=0, w=np.zeros((20, 20)), input_delay=0)
    np.testing.assert_allclose(found.predicted["no recurrence"], found.predicted["reservoir"], atol=1e-9)


def test_a_forecast_of_an_autoregression_has_the_closed_forms_mean_and_width():
    rng, x = np.random.default_rng(0), [0.0]
    for noise in rng.normal(size=8000):
        x.append(0.8 * x[-1] + noise)
    x[-1] = 4.0
    future = rb.forecast(x, ahead=5, test_fraction=0.4, **UNTUNED).future
    ahead = np.arange(1, 6)
    np.testing.assert_allclose(future["forecast"], 4 * 0.8**ahead, atol=0.45)
    deviation = np.sqrt((1 - 0.64**ahead) / 0.36)
    np.testing.assert_allclose(future["high"] - future["low"], 2 * 1.96 * deviation, rtol=0.08)


def test_the_command_reads_the_chosen_columns_and_continues_each_by_name(cli, tmp_path):
    t = np.arange(620)
    table = pd.DataFrame(
        {"a": np.sin(t / 5), "junk": np.random.default_rng(0).normal(size=620), "=b": np.cos(t / 9)}
    )
    table[:600].to_csv(tmp_path / "s.csv", index=False)
    settings = [f"--set={name}={value}" for name, value in UNTUNED.items()]
    command = ["reservoir", tmp_path / "s.csv", "--out", tmp_path, *settings, "--input", "a", "--input", "=b"]
    status, _, err = cli(*command, "--ahead", 20)
    assert status == 0, err
    future = pd.read_csv(tmp_path / "reservoir_future.csv").pivot(
        index="ahead", columns="column", values="forecast"
    )
    np.testing.assert_allclose(future[["a", "'=b"]], table[["a", "=b"]][600:], atol=0.01)
    assert json.loads((tmp_path / "reservoir.json").read_text())["provenance"]["parameters"]["n_in"] == 2
    assert "held-out frames" in cli(*command, "--ahead", 100)[2]
