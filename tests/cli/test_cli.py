import io
import re

import pytest


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("predict pairs wang2005_hippocampal", "Did you mean 'pair'"),
        ("predict pair wang2005", "Unknown data set"),
        ("predict pair missing.csv", "Cannot read missing.csv"),
        ("predict pair wang2005_hippocampal --set tau_plus=17", "needs a unit"),
        ("predict pair wang2005_hippocampal --set tau_plus", "NAME=VALUE"),
        ("predict pair wang2005_hippocampal --set a_plus=1 --set a_plus=2", "twice"),
        ("replay missing.csv --rule pair --w0 3", "outside the bounds"),
        ("reproduce stdp_windows", "Did you mean 'stdp_window'"),
        ("reproduce stdp_window --seed -1", "seed must be"),
        ("models missing.toml", "Cannot read"),
    ],
)
def test_bad_input_exits_2_with_one_message(cli, arguments, cause):
    status, out, err = cli(*arguments.split())
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err


def test_predict_takes_presets_and_values_with_units(cli):
    changes = (
        "--preset",
        "visual_nearest_full",
        "--set",
        "a3_minus=0",
        "--set",
        "tau_y=40ms",
        "--set",
        "a2_plus=0",
    )
    more = ("--set", "a3_plus=5e-2", "--set", "a2_minus=0.008")
    status, out, err = cli("predict", "triplet", "sjostrom2001_frequency", *changes, *more)
    assert (status, out.splitlines()[0], err.splitlines()[1]) == (
        0,
        "label,dw,sem,model",
        "Fit error E = 0.3482",
    )


@pytest.mark.slow
def test_compare_shows_its_progress_off_a_terminal(cli, tmp_path):
    data = ("--data", "sjostrom2001_frequency")
    status, out, err = cli("compare", "--rule", "pair", *data, "--no-cv", "--bootstrap", 0, "--out", tmp_path)
    percents = [int(percent) for percent in re.findall(r"(?m)^Fits: (\d+)% after \d+ s$", err)]
    assert (status, "Fits" in out) == (0, False)
    assert {percent // 10 for percent in percents} >= set(range(1, 11))
    assert percents == sorted(percents)


def test_data_go_out_as_utf8_whatever_the_code_page(cli, write, monkeypatch):
    table = write("d.csv", "label,dt_ms,repetitions,frequency_hz\nΔt −10,-10,1,1\n")
    pipe = io.TextIOWrapper(io.BytesIO(), encoding="cp1252")
    with monkeypatch.context() as patch:
        patch.setattr("sys.stdout", pipe)
        assert cli("predict", "pair", table)[0] == 0
    assert "Δt −10," in pipe.buffer.getvalue().decode("utf-8")
