import json
import math
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from reverie_brian.report import gallery, list_protocols
from reverie_brian.rules import declaration
from reverie_brian.rules.cell_models import built_in_model

# For each protocol, a text in its model's file and a plausible slip in it. An edited
# equation compiles again for each K, so the protocols with many depths get an edited default.
BREAKS = {
    "assemblies": ("positive(v - theta_plus)", "positive(v - theta_plus - 5 * mV)"),
    "balanced_network": ("2 * rho_0 * tau", "2.4 * rho_0 * tau"),
    "btsp_equilibrium": ("k_minus * W * q_minus", "k_minus * w * q_minus"),
    "calcium_curves": ("-c / tau_ca", "-c / (1.1 * tau_ca)"),
    "delay_selection": ("w_k -= rate_k", "w_k -= 1.05 * rate_k"),
    "delayed_reward": ("-d / tau_d", "-d / (1.1 * tau_d)"),
    "distal_reward": ("-c / tau_c", "-c / tau_d"),
    "inhibitory_balance": ("2 * rho_0 * tau", "2.2 * rho_0 * tau"),
    "lag_adaptive_depth": ("retention = { default = 0,", "retention = { default = 0.3,"),
    "lag_arithmetic": ("w_k += rate_k * a_k_pre * a_0_post", "w_k += rate_k * a_k_pre * (1 - a_0_post)"),
    "lag_basics": ("2 * (baseline + saturation)", "baseline + 2 * saturation"),
    "lag_binding": ("first * others", "first + others"),
    "lag_dreaming": ("+ u + g * p", "+ u - g * p"),
    "lag_growth": ("encoding_gain = { default = 0,", "encoding_gain = { default = 0.05,"),
    "lag_horizon": ("retention = { default = 0,", "retention = { default = 0.1,"),
    "lag_matrices": ("w_k -= rate_k", "w_k -= 1.05 * rate_k"),
    "lag_rates": ("1 - decay_k", "1 - 0.0002"),
    "lag_single": ("1 - decay_k", "exp(-decay_k)"),
    "leaderboard": ("a3_plus * o2", "a3_plus * r2"),
    "pairing_frequency": ("a3_plus * o2", "a3_plus * o1"),
    "pattern_finding": ("w -= a_minus * y", "w -= 1.5 * a_minus * y"),
    "place_field": ('tau = "tau_ET"', 'tau = "tau_ET / 5"'),
    "poisson_drift": ('tau = "tau_y"', 'tau = "tau_x"'),
    "power_law_fixed_point": ("alpha * y", "1.05 * alpha * y"),
    "reservoir_covariance": ("eta * (together", "1.5 * eta * (together"),
    "reservoir_inhibition": ("held = 5 * s", "held = 4 * s"),
    "reservoir_memory": ("(arriving - current) / tau_synapse", "arriving - current / tau_synapse"),
    "reservoir_narma": ("arriving_post += w", "arriving_post += abs(w)"),
    "reservoir_readout": ("int(y_pre > 0)", "int(y_pre >= 0)"),
    "reservoir_reflex": ("1 + 4 * int", "1 + 5 * int"),
    "reservoir_trace": ("(1 - 1 / tau_trace)", "exp(-1 / tau_trace)"),
    "short_term_trains": ("0, 1) * (1 - u)", "0, 1) * (1 - U)"),
    "sliding_threshold": ("a2_minus * rate**2", "1.25 * a2_minus * rate**2"),
    "spike_suppression": ('tau = "tau_post"', 'tau = "tau_pre"'),
    "spike_triplets": ("a3_plus * o2", "a3_plus * r2"),
    "stdp_window": ("w -= a_minus * y", "w -= a_plus * y"),
    "three_models": ("first * others", "first + others"),
    "voltage_clamp": ("u_plus - theta_minus", "u_plus - theta_plus"),
    "voltage_frequency": ("u_plus) / tau_plus", "u_plus) / tau_minus"),
    "weight_dependence": ("w -= a_minus * y * (w - w_min)", "w -= 1.2 * a_minus * y * (w - w_min)"),
}
# The sound model and the broken one both run with these.
SMALLER = {
    "distal_reward": {"runs": 1},
    "lag_binding": {"repeats": 1, "epochs": 3},
    "leaderboard": {
        "most_starts": 8,
        "rules": "pair,triplet,voltage,short_term",
        "data": "sjostrom2001_frequency_bursts,ngezahayo2000_clamp,chamberland2018_short_term",
    },
    "pattern_finding": {"runs": 1},
    "power_law_fixed_point": {"trains": 10},
    "reservoir_memory": {"n": 256, "train": 1500},
    "reservoir_narma": {"n": 256, "train": 1500, "repeats": 1},
}


def options(name):
    return [f"--set={key}={value}" for key, value in SMALLER.get(name, {}).items()]


@pytest.mark.parametrize("name", list_protocols())
@pytest.mark.slow
def test_every_claim_holds_and_every_file_is_written(name, cli, tmp_path):
    status, _, err = cli("reproduce", name, "--out", tmp_path, *options(name))
    assert status == 0, err
    assert {file.name for file in tmp_path.iterdir()} == {
        "index.html",
        *(f"{name}.{s}" for s in ("png", "pdf", "csv", "json")),
    }
    result = json.loads((tmp_path / f"{name}.json").read_text())
    assert result["claims"]
    assert all({"text", "expected", "measured", "passed"} <= claim.keys() for claim in result["claims"])
    texts = [claim["text"] for claim in result["claims"]]
    assert len(set(texts)) == len(texts)  # a sweep has one column for each text
    assert not re.search(r">1</td>\s*<td[^>]*>equal to 1<", (tmp_path / "index.html").read_text("utf-8"))
    assert result["provenance"].keys() == {"parameters", "seed", "target", "versions"}
    assert len(pd.read_csv(tmp_path / f"{name}.csv")) > 1


@pytest.fixture
def edit_models(monkeypatch):
    """Replace a text in every model's file, and give a list that gains each edited file as it is read."""

    def edit(old, new):
        parse, edited = declaration.parse_toml, []

        def parse_edited(text):
            if old in text:
                edited.append(text)
            return parse(text.replace(old, new))

        monkeypatch.setattr(declaration, "parse_toml", parse_edited)
        built_in_model.cache_clear()
        return edited

    yield edit
    built_in_model.cache_clear()


def test_every_protocol_has_a_break():
    assert BREAKS.keys() == list_protocols().keys()


@pytest.mark.parametrize("name", BREAKS)
@pytest.mark.slow
def test_claims_fail_when_the_model_is_broken(name, edit_models, cli, tmp_path, monkeypatch):
    monkeypatch.setattr("reverie_brian.report.results.save_figure", lambda *_: None)  # drawing is slow
    edited = edit_models(*BREAKS[name])
    status, _, err = cli("reproduce", name, "--out", tmp_path, *options(name))
    assert edited
    assert (status, "FAILS" in err) == (1, True), err
    claims = json.loads((tmp_path / f"{name}.json").read_text())["claims"]
    assert any(not claim["passed"] and math.isfinite(float(claim["measured"])) for claim in claims)
    assert 'class="fails"' in (tmp_path / "index.html").read_text()


def test_the_leaderboard_names_what_its_claims_need(cli, tmp_path):
    status, _, err = cli("reproduce", "leaderboard", "--out", tmp_path, "--set", "rules=pair,triplet")
    assert (status, "also need voltage, short_term" in err) == (2, True), err


def test_ctrl_c_leaves_earlier_results_as_they_were(cli, tmp_path, monkeypatch):
    def interrupt(target, seed):
        raise KeyboardInterrupt

    monkeypatch.setattr(gallery.load_protocol("spike_triplets"), "run", interrupt)
    (tmp_path / "stdp_window.json").write_text("earlier")
    assert cli("reproduce", "stdp_window", "spike_triplets", "--out", tmp_path)[0] == 130
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("stdp_window.json", "earlier")]


@pytest.mark.slow
def test_an_edited_copy_runs_in_place_of_the_built_in_protocol(tmp_path):
    text = Path(gallery.load_protocol("lag_matrices").__file__).read_text(encoding="utf-8")
    (tmp_path / "lag_matrices.py").write_text(
        text.replace("rounds: int = 10", "rounds: int = 4"), encoding="utf-8"
    )
    subprocess.run([sys.executable, "lag_matrices.py", "--out", "."], cwd=tmp_path, check=True)
    assert json.loads((tmp_path / "lag_matrices.json").read_text())["settings"] == {"rounds": 4}


@pytest.mark.parametrize("setting", ["lag=4", "lag=0", "lag=two", "ticks=-5", "lags=1"])
def test_a_bad_setting_is_refused_by_name(setting, cli, tmp_path):
    status, _, err = cli("reproduce", "delay_selection", "--out", tmp_path, "--set", setting)
    assert (status, setting.partition("=")[0] in err) == (2, True), err


@pytest.mark.slow
def test_a_protocol_runs_as_a_script(tmp_path):
    script = gallery.load_protocol("spike_triplets").__file__
    subprocess.run([sys.executable, script, "--target", "numpy"], cwd=tmp_path, check=True)
    assert (
        json.loads((tmp_path / "figures/spike_triplets.json").read_text())["provenance"]["target"] == "numpy"
    )
