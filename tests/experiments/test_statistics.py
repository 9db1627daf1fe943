"""The likelihood, verdicts and suggestions, against SciPy's distributions and simulated studies."""

import json
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import reverie_brian as rb
from reverie_brian.experiments.axes import axes_of
from reverie_brian.experiments.descent import descend
from reverie_brian.experiments.likelihood import Measurements

recovery = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/recovery.py"))
PAIRS = pd.DataFrame({"dt_ms": [5, 10, 30, -5, -10, -30], "repetitions": 60, "frequency_hz": 1})


def cells(seed, counts=(5, 6, 7, 8, 9, 5)):
    """From an additive pair rule with the time constants that fits hold."""
    rng, dt = np.random.default_rng(seed), PAIRS["dt_ms"].to_numpy()
    changes = np.where(dt > 0, 0.6 * np.exp(-dt / 16.8), -0.3 * np.exp(dt / 33.7)).repeat(counts)
    return PAIRS.loc[PAIRS.index.repeat(counts)].assign(dw=rng.normal(changes, 0.15))


def means(table):
    groups = table.groupby(list(PAIRS), sort=False)["dw"]
    return groups.agg(dw="mean", sem="sem", n="size").reset_index()


def test_the_likelihood_is_students():
    table = means(cells(0))
    measured, models = Measurements.of(rb.load_data(table)), np.random.default_rng(0).normal(0, 0.3, (2, 6))
    expected = -2 * stats.t.logpdf(models, table["n"] - 1, table["dw"], table["sem"]).sum(axis=1)
    assert np.diff(measured.misfit(models)) == pytest.approx(np.diff(expected))
    values, derivatives = measured.residuals(models[0], measured.means)
    moved = measured.residuals(models[0] + 1e-7, measured.means)[0]
    np.testing.assert_allclose((moved - values) / 1e-7, derivatives, rtol=1e-4)


@pytest.mark.slow
def test_cells_and_their_means_get_the_same_verdict():
    first, second = (rb.compare("pair", table, bootstrap=30) for table in (cells(1), means(cells(1))))
    pd.testing.assert_frame_equal(first.ranking, second.ranking, atol=1e-4)
    assert first.verdicts["table"].text == second.verdicts["table"].text


def test_a_mean_of_too_few_cells_borrows_the_others_variance():
    table = cells(2, (5, 6, 7, 8, 1, 2))
    measured, groups = Measurements.of(rb.load_data(table)), table.groupby("dt_ms")["dw"]
    pooled = np.sum((table["dw"] - groups.transform("mean")) ** 2) / (len(table) - 6)
    assert list(measured.sems[4:]) == pytest.approx(np.sqrt(pooled / np.array([1, 2])))
    assert list(measured.freedom) == [4, 5, 6, 7, 23, 23]


def test_pairs_of_cells_get_the_lack_of_fit_test():
    table = cells(3, (2,) * 6)
    fit = rb.fit("pair", table, bootstrap=0)
    total = np.sum((fit.prediction["dw"] - fit.prediction["model"]) ** 2)
    within = np.sum((table["dw"] - table.groupby("dt_ms")["dw"].transform("mean")) ** 2)
    assert fit.p_fit == pytest.approx(stats.f.sf((total - within) / 4 / (within / 6), 4, 6), rel=0.02)


@pytest.mark.slow
def test_intervals_and_verdicts_hold_on_simulated_studies():
    simulated = recovery["Simulated"]("pair all", ["pair"])
    simulated._separates = lambda *_: False  # the benchmark measures that
    found = pd.DataFrame([simulated.study(seed) for seed in range(30)]).astype(float).mean()
    # Wide enough for 30 studies, where the benchmark takes 200.
    assert 0.87 < found["bands"] < 0.995
    assert found["parameters"] > 0.85
    assert found["rejected"] <= 4 / 30
    assert found["wrong winner"] <= 2 / 30


def test_the_descent_agrees_with_scipy_also_on_bounds():
    x, rng = np.linspace(0, 2, 9), np.random.default_rng(0)
    targets = rng.uniform(-0.3, 1.3, (20, 1)) * np.exp(rng.uniform(-2, 0.5, (20, 1)) * x) + rng.normal(
        0, 0.02, (20, 9)
    )

    def model(points):
        return points[..., :1] * np.exp(-3 * points[..., 1:] * x)

    def residuals(predictions, problems):
        return predictions - targets[problems], np.ones(predictions.shape)

    ends = descend(model, residuals, np.full((20, 2), 0.5), 1e-14, 30)
    expected = [
        2 * optimize.least_squares(lambda p, y=y: model(p) - y, [0.5, 0.5], bounds=(0, 1)).cost
        for y in targets
    ]
    np.testing.assert_allclose(ends.costs, np.square(model(ends.points) - targets).sum(axis=1))
    assert np.all((ends.points >= 0) & (ends.points <= 1))
    assert np.all(ends.costs < np.array(expected) + 1e-7)


@pytest.mark.slow
def test_the_calcium_rule_finds_its_narrow_optimum_and_a_short_search_says_that_it_has_not():
    fit = rb.fit("calcium", "wang2005_hippocampal", bootstrap=0, seed=1)
    assert (fit.converged, round(fit.chi2, 1)) == (True, 27.6)  # a broad optimum lies at 37.3
    found = rb.compare("calcium", "nevian2006_bursts", cross_validate=False, bootstrap=0, most_starts=16)
    assert "has not converged for calcium" in found.verdicts["nevian2006_bursts"].text


def test_cells_of_one_protocol_cannot_tell_rules_apart(cli, tmp_path):
    cells(4, (30, 0, 0, 0, 0, 0)).to_csv(tmp_path / "one.csv", index=False)
    status, _, err = cli("compare", "--rule", "pair", "--data", tmp_path / "one.csv", "--out", tmp_path)
    assert (status, "cannot tell rules apart: all 30 rows share one protocol" in err) == (0, True)
    assert json.loads((tmp_path / "comparison.json").read_bytes())["verdicts"]["one"]["winner"] is None


def test_striatal_data_need_the_anti_hebbian_rule():
    found = rb.compare("pair", "cui2016_pairings", cross_validate=False, bootstrap=0)
    assert {"anti_hebbian" in name for name in found.verdicts["cui2016_pairings"].contenders} == {True}


def test_the_next_experiment_separates_the_pairing_schemes_with_a_change_that_can_happen(tmp_path, cli):
    table = PAIRS.assign(dw=[0.4, 0.3, 0.1, -0.55, -0.5, -0.25], sem=0.05, n=8)
    found = rb.compare("pair", table, fixed={"multiplicative": False}, cross_validate=False)
    suggestion = found.suggestions["table"]
    assert {suggestion.best, suggestion.rival} == {"pair all", "pair nearest"}
    assert min(suggestion.best_dw, suggestion.rival_dw) > -1
    # With the cells that it asks for, the two predictions lie over three standard errors apart.
    assert abs(suggestion.best_dw - suggestion.rival_dw) > 3.2 * 0.05 * np.sqrt(8 / suggestion.cells)
    pd.concat([found.next_experiment] * 2).assign(data=["a", "b"], separation=[3.5, 4.5]).to_csv(
        tmp_path / "next.csv", index=False
    )
    assert cli("predict", "pair", tmp_path / "next.csv")[0] == 0


@pytest.mark.parametrize(
    ("data", "varied", "n_others"),
    [
        ("sjostrom2001_frequency", ["frequency_hz"] * 2, 0),
        ("bi1998_window", ["dt_ms"], 0),
        ("cui2016_pairings", ["repetitions"] * 2, 0),
        ("nevian2006_bursts", ["burst_hz", "burst_hz", "dt_ms", "n_post", "n_post"], 0),
    ],
)
def test_protocols_are_put_on_real_axes(data, varied, n_others):
    data = rb.load_data(data)
    axes, others = axes_of(data)
    assert (sorted(axis.varied for axis in axes), len(others)) == (varied, n_others)
    for axis in axes:
        for protocol, value in axis.places.items():
            pre, post = axis.pattern.but(axis.varied, value).trains()
            own_pre, own_post = data.protocol_trains[protocol]
            np.testing.assert_allclose(post - pre[0], own_post - own_pre[0], atol=1e-9)


def test_few_bare_means_or_copies_of_them_rank_nothing():
    table = PAIRS[:5].assign(dw=[0.5, 0.3, 0.1, -0.3, -0.2])
    for given in (table, pd.concat([table] * 4)):
        found = rb.compare("pair", given, cross_validate=False)
        assert found.verdicts["table"].text.startswith("These data cannot tell rules apart")
        assert found.ranking["wins"].isna().all()
        assert "Levenberg" not in found.methods["table"]


@pytest.mark.parametrize(("at_30_ms", "winner"), [(0.1, "pair"), (0.5, None)])
def test_a_rule_with_no_rival_wins_only_if_it_fits(at_30_ms, winner):
    table = PAIRS.assign(dw=[0.45, 0.33, at_30_ms, -0.26, -0.22, -0.12], sem=0.05, n=20)
    one_version = {"pairing": "all", "multiplicative": False, "anti_hebbian": False}
    verdict = rb.compare("pair", table, fixed=one_version, cross_validate=False, bootstrap=0).verdicts[
        "table"
    ]
    assert (verdict.contenders, verdict.winner) == (["pair"], winner)
