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
