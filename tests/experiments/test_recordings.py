"""A replay of trials, and its test against surrogates."""

import io

import numpy as np
import pandas as pd
import pytest
from brian2 import ms
from oracles import pair_sum

import reverie_brian as rb
from reverie_brian.experiments.recordings import _corrected_test
from reverie_brian.synapses.all_pairs import PairNetwork, timeline_of
from reverie_brian.synapses.offline import without_network


def in_trials(seed, n_trials=4):
    rng = np.random.default_rng(seed)
    rows = [
        (trial, unit, time / 1000)
        for trial in range(n_trials)
        for unit in "abc"
        for time in np.unique(rng.integers(-20, 80, rng.integers(1, 6)))
    ]
    return pd.DataFrame(rows, columns=["trial", "unit", "time_s"]).sample(frac=1, random_state=seed)


def train(frame, unit):
    return np.sort(frame["time_s"][frame["unit"] == unit])


def test_no_pair_crosses_a_trial(target):
    frame = in_trials(0)
    weights = rb.replay(frame, "pair", target=target)
    within = sum(pair_sum(train(trial, "a"), train(trial, "b")) for _, trial in frame.groupby("trial"))
    assert weights.loc["b", "a"] == pytest.approx(0.5 + within, abs=1e-12)


@pytest.mark.parametrize("name", ["triplet", "calcium", "power_law"])
def test_only_the_weight_carries_over_to_the_next_trial(name):
    frame, rule = in_trials(1), rb.load_rule(name, axonal_delay="2 ms")
    weight = rule.w0
    for _, trial in frame.groupby("trial", sort=False):
        trains = [(train(trial, "c") * 1000 * ms, train(trial, "a") * 1000 * ms)]
        (weight,) = rb.final_weights(rule.replace(w0=weight), trains)
    assert weight != rule.w0
    assert rb.replay(frame, rule).loc["a", "c"] == pytest.approx(weight, rel=1e-9)


@pytest.mark.parametrize("name", ["pair", "calcium"])
def test_a_network_that_is_used_again_gives_what_a_new_one_does(name, target):
    rule, frame = without_network(rb.load_rule(name)), in_trials(2)
    first, second = rb.read_spikes(frame), rb.read_spikes(frame.assign(time_s=-frame["time_s"])[3:])
    network = PairNetwork(rule, first, timeline_of(rule, first), range(3), target)
    network.run(bounded=False)
    network.load(second)
    expected = rb.replay(second, rule, target=target).to_numpy()
    np.testing.assert_allclose(np.where(np.eye(3), np.nan, network.run()), expected, rtol=1e-12)


def test_p_values_are_ranks_among_the_largest_scores():
    values = np.random.default_rng(0).standard_t(3, (40, 7)) * np.arange(1, 8)
    # Whichever row is taken for the recording, exactly 2 in 40 are flagged at 5%.
    smallest = [_corrected_test(np.roll(values, row, axis=0))[1].min() for row in range(40)]
    np.testing.assert_allclose(np.sort(smallest), np.arange(1, 41) / 40)
    assert list(_corrected_test(np.ones((20, 2)))[1]) == [1, 1]


def bursts(rng, duration):
    starts = rng.uniform(0, duration, rng.poisson(2 * duration))
    return np.sort((starts[:, None] + np.arange(5) * 0.004).ravel())


@pytest.mark.slow
def test_independent_bursting_trains_lie_among_their_surrogates():
    rng = np.random.default_rng(0)
    table = rb.surrogate_test({unit: bursts(rng, 200) for unit in range(30)}, "pair", 99, time_unit="s")
    # Moving each spike on its own would break the bursts, and narrow these intervals far too much.
    assert 0.89 < table["weight"].between(table["low"], table["high"]).mean() < 0.97
    assert table["expected"].mean() == pytest.approx(0.5, abs=0.005)


@pytest.mark.slow
def test_a_planted_connection_stands_out_although_the_bounds_hide_it(cli, tmp_path):
    rng = np.random.default_rng(0)
    trains = {unit: rng.uniform(0, 900, 9000) for unit in "abcde"}
    trains["d"] = np.append(trains["d"], trains["b"][:450] + rng.uniform(0.002, 0.006, 450))
    rb.read_spikes(trains, "s").to_frame().to_csv(tmp_path / "s.csv", index=False)
    command = [
        "replay",
        tmp_path / "s.csv",
        "--rule",
        "pair",
        "--set",
        "a_plus=0.05",
        "--set",
        "a_minus=0.05",
    ]
    status, out, err = cli(*command, "--surrogates", 99, "--out", tmp_path)
    table = pd.read_csv(io.StringIO(out)).set_index(["pre", "post"])
    assert (status, list(table.index[table["p"] <= 0.05])) == (0, [("b", "d"), ("d", "b")])
    assert table["z"]["b", "d"] > 0 > table["z"]["d", "b"]
    assert (table["high"] - table["low"]).min() > 0.7
    assert "2 of 20 pairs stand out" in err
    assert (tmp_path / "pairs.csv").read_text() == out
    assert list(table["weight"]) == list(pd.read_csv(io.StringIO(cli(*command)[1]))["weight"])


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"surrogates": 5}, "19"), ({"jitter": 100}, "100ms"), ({"jitter": "0 ms"}, "positive")],
)
def test_bad_surrogate_options(options, cause):
    with pytest.raises(rb.InputError, match=cause):
        rb.surrogate_test({"a": [0] * ms, "b": [10] * ms}, **options)
