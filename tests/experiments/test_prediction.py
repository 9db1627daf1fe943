import io

import numpy as np
import pandas as pd
import pytest
from brian2 import ms
from oracles import final_weight, pair_sum

import reverie_brian as rb
from reverie_brian.synapses import all_pairs

DATA = {"visual": "sjostrom2001_frequency", "hippocampal": "wang2005_hippocampal"}
# From an independent event-driven calculation. The paper's own values are checked by the protocols.
ERRORS = {
    "visual_all_full": 0.3416,
    "visual_all_minimal": 0.3560,
    "visual_nearest_full": 0.2322,
    "visual_nearest_minimal": 0.3482,
    "hippocampal_all_full": 2.8274,
    "hippocampal_all_minimal": 3.2666,
    "hippocampal_nearest_full": 2.7174,
    "hippocampal_nearest_minimal": 2.7131,
}


@pytest.mark.parametrize("preset", ERRORS)
def test_published_triplet_parameters_give_their_errors(preset, target):
    prediction = rb.predict(rb.load_rule("triplet", preset), DATA[preset.split("_")[0]], target=target)
    assert round(rb.fit_error(prediction), 4) == ERRORS[preset]


@pytest.mark.parametrize("name", rb.built_in_data())
def test_every_data_set_is_credited_and_predicted(name):
    data, rule = rb.load_data(name), rb.load_rule("pair", multiplicative=True, w0=0.3)
    if not data.stimuli.are_pairings:
        assert name.partition("20")[0] in data.citation.lower()
        with pytest.raises(rb.InputError, match="membrane potential|short-term"):
            rb.predict(rule, name)
        return
    assert "doi:" in data.citation
    expected = [final_weight(rule, *trains) / 0.3 - 1 for trains in data.trains]
    np.testing.assert_allclose(rb.predict(rule, name)["model"], expected, rtol=0, atol=1e-9)


def test_an_additive_rule_has_no_bounds_in_an_experiment():
    table = pd.DataFrame({"dt_ms": [10, -10], "repetitions": 60, "frequency_hz": 0.1})
    model = rb.predict(rb.load_rule("pair", a_plus=0.1, a_minus=0.1), table)["model"]
    assert list(model) == pytest.approx([6 * np.exp(-0.5), -6 * np.exp(-0.5)])


def test_parameter_sets_run_side_by_side(target):
    rng, data = np.random.default_rng(0), rb.load_data(DATA["visual"])
    a_plus, tau = rng.uniform(0, 0.02, 11), rng.uniform(5, 50, 11)
    got = rb.predict_many("pair", data, {"a_plus": a_plus, "tau_minus": tau * ms}, target=target)
    expected = [
        [pair_sum(*t, a_plus=a, tau_minus=s / 1e3) for t in data.trains]
        for a, s in zip(a_plus, tau, strict=True)
    ]
    np.testing.assert_allclose(got, expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"tau_plus": [1, 2]}, "flat array in ms"),
        ({"a_plus": [1, -2]}, "at least 0"),
        ({"a_plus": [1], "a_minus": [1, 2]}, "same number"),
        ({"axonal_delay": [1, 2] * ms}, "one value"),
    ],
)
def test_bad_parameter_sets_are_refused(parameters, cause):
    with pytest.raises(rb.InputError, match=cause):
        rb.predict_many("pair", DATA["visual"], parameters)


def test_replay_of_a_long_recording_with_ties_equals_the_direct_sum(cli, tmp_path):
    rng = np.random.default_rng(1)
    trains = {f"u{k}": 4400 + np.unique(rng.integers(0, 60_000, 1200)) / 1000 for k in (10, 2, 1)}
    rb.read_spikes(trains, "s").to_frame().sample(frac=1, random_state=0).to_csv(
        tmp_path / "s.csv", index=False
    )
    lifted = ("--set", "w_min=-inf", "--set", "w_max=inf")
    status, out, _ = cli(
        "replay", tmp_path / "s.csv", "--rule", "pair", "--w0", 2, *lifted, "--out", tmp_path
    )
    table = pd.read_csv(io.StringIO(out))
    assert status == 0
    assert list(table["pre"]) == ["u1", "u1", "u2", "u2", "u10", "u10"]
    matrix = pd.read_csv(tmp_path / "weights.csv", index_col=0)
    for pre, post, weight in table.itertuples(index=False):
        assert (
            weight
            == matrix.loc[post, pre]
            == pytest.approx(2 + pair_sum(trains[pre], trains[post]), abs=1e-9)
        )


@pytest.mark.parametrize("rule", ["triplet", "calcium"])
def test_a_replay_shared_among_cores_gives_the_same_weights(rule, monkeypatch):
    rng, rule = np.random.default_rng(2), rb.load_rule(rule, axonal_delay="2 ms")
    trains = {unit: np.unique(rng.integers(0, 900, 40)) * ms for unit in range(7)}
    whole = rb.replay(trains, rule, target="cpp")
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    for limit in ("_UNITS_IN_A_PART", "_UPDATES_IN_A_PART"):
        monkeypatch.setattr(all_pairs, limit, 1)
    np.testing.assert_array_equal(rb.replay(trains, rule, target="cpp"), whole)
    assert whole.loc[5, 2] == pytest.approx(rb.final_weights(rule, [(trains[2], trains[5])])[0], rel=1e-5)
