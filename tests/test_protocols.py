import json
import math
import subprocess
import sys

import pandas as pd
import pytest

from reverie_brian.report import Claim, gallery, list_protocols
from reverie_brian.rules import declaration


@pytest.mark.parametrize("name", list_protocols())
def test_every_claim_holds_and_every_file_is_written(name, cli, tmp_path):
    status, _, err = cli("reproduce", name, "--out", tmp_path)
    assert status == 0, err
    assert {file.name for file in tmp_path.iterdir()} == {
        "index.html",
        *(f"{name}.{s}" for s in ("png", "pdf", "csv", "json")),
    }
    result = json.loads((tmp_path / f"{name}.json").read_text())
    assert result["claims"]
    assert all({"text", "expected", "measured", "passed"} <= claim.keys() for claim in result["claims"])
    assert result["provenance"].keys() == {"parameters", "seed", "target", "versions"}
    assert len(pd.read_csv(tmp_path / f"{name}.csv")) > 1


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("stdp_window", "w -= a_minus * y", "w -= a_plus * y"),
        ("pairing_frequency", "a3_plus * o2", "a3_plus * o1"),
        ("spike_triplets", "a3_plus * o2", "a3_plus * r2"),
    ],
)
def test_claims_fail_when_the_model_is_broken(name, old, new, cli, tmp_path, monkeypatch):
    parse = declaration.parse_toml
    monkeypatch.setattr(declaration, "parse_toml", lambda text: parse(text.replace(old, new)))
    status, _, err = cli("reproduce", name, "--out", tmp_path)
    assert status == 1
    assert "FAILS" in err
    assert 'class="fails"' in (tmp_path / "index.html").read_text()


def test_nan_fails_every_kind_of_claim():
    values = [1, math.nan]
    assert not any(
        c.passed
        for c in (Claim.close("", values, 1, 9), Claim.above("", values, 0), Claim.below("", values, 2))
    )


def test_ctrl_c_leaves_earlier_results_as_they_were(cli, tmp_path, monkeypatch):
    def interrupt(target, seed):
        raise KeyboardInterrupt

    monkeypatch.setattr(gallery.load_protocol("spike_triplets"), "run", interrupt)
    (tmp_path / "stdp_window.json").write_text("earlier")
    assert cli("reproduce", "stdp_window", "spike_triplets", "--out", tmp_path)[0] == 130
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("stdp_window.json", "earlier")]


def test_a_protocol_runs_as_a_script(tmp_path):
    script = gallery.load_protocol("spike_triplets").__file__
    subprocess.run([sys.executable, script, "--target", "numpy"], cwd=tmp_path, check=True)
    assert (
        json.loads((tmp_path / "figures/spike_triplets.json").read_text())["provenance"]["target"] == "numpy"
    )
