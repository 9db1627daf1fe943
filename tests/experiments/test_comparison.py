import io
import sys

import numpy as np
import pandas as pd
import pytest
from oracles import pair_sum
from scipy import stats

import reverie_brian as rb

VISUAL, HIPPOCAMPAL = "sjostrom2001_frequency", "wang2005_hippocampal"
# From an independent fit, with the triplet rule's time constants between 10 and 1000 ms
ERRORS = {
    VISUAL: {
        "triplet all full": 0.3174,
        "triplet all minimal_visual": 0.3180,
        "triplet nearest full": 0.2275,
    },
    HIPPOCAMPAL: {"triplet all full": 2.7888, "triplet all minimal": 3.1754, "triplet nearest full": 2.7103},
}
ERRORS[VISUAL] |= {
    "triplet nearest minimal_visual": 0.3474,
    "pair all": 7.5823,
    "pair nearest": 7.4661,
    "no plasticity": 9.1982,
}
ERRORS[HIPPOCAMPAL] |= {
    "triplet nearest minimal": 2.7103,
    "pair all": 8.8953,
    "pair nearest": 10.1820,
    "no plasticity": 20.3564,
}


@pytest.mark.slow
def test_fits_reach_the_known_errors_and_the_ranking_repeats():
    first, second = (
        rb.compare(["pair", "triplet", "reward", "inhibitory"], cross_validate=False, bootstrap=20, seed=3)
        for _ in "ab"
    )
    pd.testing.assert_frame_equal(first.ranking, second.ranking)
    for data, errors in ERRORS.items():
        ranking = first.ranking[first.ranking["data"] == data].set_index("rule")
        assert dict(ranking["error"][list(errors)]) == pytest.approx(errors, abs=1e-4)
        assert ranking.index[0].startswith("triplet")
        assert ranking.loc[["reward", "inhibitory"], "note"].str.startswith("not applicable", na=False).all()
        assert ranking.loc[["reward", "inhibitory"], "error"].isna().all()
    flags = first.parameters.set_index(["data", "rule", "parameter"])["flag"]
    assert flags[VISUAL, "triplet nearest full", "tau_x"] == "on a bound; not determined"
    assert flags[VISUAL, "triplet nearest minimal_visual", "tau_y"] == ""
    suggested = first.next_experiment.iloc[[0]]
    fits = [first.fits[VISUAL][suggested[side].item()] for side in ("best", "rival")]
    predicted = [rb.predict(fit.rule, suggested)["model"].item() for fit in fits]
    assert predicted == pytest.approx([suggested["best_dw"].item(), suggested["rival_dw"].item()])
    assert -1 < min(predicted) < max(predicted) < 2
    assert first.verdicts[VISUAL].p_fit == pytest.approx(stats.chi2.sf(3.180, 7), abs=0.03)
    assert "cannot tell it apart from triplet nearest minimal_visual" in first.verdicts[VISUAL].text
    assert first.verdicts[HIPPOCAMPAL].winner is None
    assert first.verdicts[HIPPOCAMPAL].text.startswith("No rule fits")
    assert list(first.ranking.groupby("data")["wins"].sum()) == pytest.approx([1, 1])
    moved = first.transfer.iloc[0]
    assert moved["error"] == pytest.approx(
        rb.fit_error(rb.predict(first.fits[VISUAL][moved["rule"]].rule, HIPPOCAMPAL))
    )


def test_the_statistics_of_a_linear_rule_match_linear_algebra():
    data = rb.load_data(HIPPOCAMPAL)
    x = (
        np.array([[pair_sum(*t, *a, 0.0168, 0.0337) for a in ((1, 0), (0, 1))] for t in data.trains])
        / data.table[["sem"]].to_numpy()
    )
    y = (data.table["dw"] / data.table["sem"]).to_numpy()
    amplitudes, (chi2,), *_ = np.linalg.lstsq(x, y)
    leverage, sd = np.diag(x @ np.linalg.pinv(x)), np.sqrt(np.diag(np.linalg.inv(x.T @ x)))
    fit = rb.fit("pair", data, cross_validate=True, bootstrap=2000)
    assert [fit.rule.a_plus, fit.rule.a_minus] == pytest.approx(amplitudes, rel=1e-4)
    assert fit.aicc == pytest.approx(chi2 + 4, rel=1e-6)
    assert fit.p_fit == pytest.approx(stats.chi2.sf(chi2, 11), rel=0.02)
    assert fit.cv_error == pytest.approx(np.mean(((y - x @ amplitudes) / (1 - leverage)) ** 2), rel=1e-3)
    assert list(fit.parameters["ci_high"] - fit.parameters["ci_low"]) == pytest.approx(
        2 * 1.96 * sd, rel=0.08
    )


def test_parameters_can_be_fixed_freed_and_bounded():
    table = rb.load_data(HIPPOCAMPAL).table
    table = table.assign(
        dw=rb.predict(rb.load_rule("pair", a_plus=0.004, tau_plus="11 ms", tau_minus="30 ms"), table)["model"]
    )
    fit = rb.fit("pair", table, fixed={"tau_minus": "30 ms"}, free=["tau_plus"])
    assert dict(fit.parameters.set_index("parameter")["value"]) == pytest.approx(
        {"a_plus": 0.004, "a_minus": 0.01, "tau_plus": 11}, rel=1e-3
    )
    bounded = rb.fit(
        "pair", table, fixed={"tau_minus": "30 ms"}, bounds={"tau_plus": ("15 ms", "50 ms")}
    ).parameters.iloc[-1]
    assert (bounded["value"], bounded["flag"]) == (pytest.approx(15), "on a bound")


def test_data_without_sems_are_weighted_alike_on_one_scale():
    data = rb.load_data("bi1998_window")
    x = np.array([[pair_sum(*t, *a, 0.0168, 0.0337) for a in ((1, 0), (0, 1))] for t in data.trains])
    y = data.table["dw"].to_numpy()
    amplitudes, (squares,), *_ = np.linalg.lstsq(x, y)
    additive = {"pairing": "all", "multiplicative": False, "anti_hebbian": False}
    found = rb.compare("pair", data, fixed=additive, cross_validate=False, bootstrap=0)
    fit = found.fits["bi1998_window"]["pair"]
    assert [fit.rule.a_plus, fit.rule.a_minus] == pytest.approx(amplitudes, rel=1e-4)
    assert fit.aicc == pytest.approx(42 * np.log(squares / 42) + 6 + 24 / 38)
    assert np.isnan(fit.p_fit)
    # The best fit's scatter is the scale for all, so it is another row's error that shows how good that is.
    variance = squares / (42 - 2)
    cells = data.table.groupby("protocol")["dw"].transform("size")
    np.testing.assert_allclose(fit.sem**2, variance / cells, rtol=1e-6)
    assert found.ranking.set_index("rule")["error"]["no plasticity"] == pytest.approx(
        np.mean(y**2) / variance
    )


@pytest.mark.slow
def test_the_same_measurements_are_not_taken_for_two():
    with pytest.warns(UserWarning, match="same measurements"):
        found = rb.compare("pair", [VISUAL, f"{VISUAL}_bursts"], cross_validate=False)
    assert found.transfer.empty


@pytest.mark.skipif(sys.platform == "win32", reason="a file's name cannot hold < there")
def test_the_command_keeps_labels_as_text_and_writes_rules_that_load(cli, write, tmp_path):
    labels = ["<script>alert(1)</script>", "=1+1", r"$\oops$", "d", "e", "f"]
    rows = [
        f"{label},{dt},60,1,{0.3 * np.sign(dt)},0.1"
        for label, dt in zip(labels, (5, -5, 10, -10, 20, -20), strict=True)
    ]
    table = write("<b>lab.csv", "label,dt_ms,repetitions,frequency_hz,dw,sem\n" + "\n".join(rows))
    out = tmp_path / "out"
    status, text, err = cli(
        "compare", "--rule", "triplet", "--data", table, "--fix", "pairing=all", "--out", out
    )
    assert status == 0, err
    ranking = pd.read_csv(io.StringIO(text)).set_index("rule")
    assert text == (out / "ranking.csv").read_text()
    assert text.startswith("data,rule,n_parameters,error,aicc,cv_error")
    assert np.isnan(ranking["aicc"]["triplet full"]) and "unranked" in ranking["note"]["triplet full"]
    page = (out / "index.html").read_text(encoding="utf-8")
    assert "<script>alert" not in page and "&lt;script&gt;alert" in page
    assert "<b>lab" not in page and "&lt;b&gt;lab" in page and 'src="data:image/png' in page
    assert "'=1+1" in (out / "predictions.csv").read_text()
    assert rb.fit_error(rb.predict(out / "_b_lab.triplet_minimal.toml", table)) == pytest.approx(
        ranking["error"]["triplet minimal"]
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--fix a_pluss=1", "Did you mean 'a_plus'"),
        ("--fix a_plus=1 --free a_plus", "both fixed and free"),
        ("--bound a_plus=1", "two numbers"),
        ("--bound tau_plus=0ms:5ms", "must be positive"),
        ("--free axonal_delay", "takes one value"),
        ("--bootstrap -1", "at least 0"),
    ],
)
def test_bad_options_are_refused_and_write_nothing(cli, tmp_path, arguments, cause):
    status, _, err = cli("compare", "--rule", "pair", "--out", tmp_path, *arguments.split())
    assert (status, list(tmp_path.iterdir())) == (2, [])
    assert cause in err


def test_an_empty_change_is_told_apart_from_a_missing_column(write):
    rows = "dt_ms,frequency_hz,repetitions"
    with pytest.raises(rb.InputError, match="empty in row 2 of its data"):
        rb.fit("pair", write("gap.csv", f"{rows},dw\n10,1,50,0.3\n20,1,50,\n-10,1,50,-0.2\n"))
    with pytest.raises(rb.InputError, match="--column NAME=dw"):
        rb.fit("pair", write("plan.csv", f"{rows}\n10,1,50\n20,1,50\n"))
