import math
import shutil
import subprocess

import numpy as np
import pytest
from brian2 import ms

import reverie_brian as rb
from reverie_brian.rules import load_declaration

PAIR = load_declaration("pair").text


def test_values_carry_units_however_they_are_spelled():
    for spelling in (16.8 * ms, "16.8ms", " 16.8 ms", "16.8*ms", "0.0168 s", "1.68e4 us"):
        assert rb.load_rule("pair", tau_plus=spelling).tau_plus / ms == pytest.approx(16.8)
    assert rb.load_rule("pair", w_max="inf", multiplicative="False").w_max == math.inf


@pytest.mark.parametrize(
    ("bounds", "w0"),
    [((0, 1), 0.5), ((2, 6), 4), ((-math.inf, math.inf), 0), ((1, math.inf), 1), ((-math.inf, -2), -2)],
)
def test_the_default_starting_weight(bounds, w0):
    assert rb.load_rule("pair", w_min=bounds[0], w_max=bounds[1]).w0 == w0


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"a_plus": -0.1}, "a_plus must be at least 0"),
        ({"a_plus": math.inf}, "a_plus must be finite"),
        ({"a_plus": "nan"}, "a_plus must be a number"),
        ({"a_plus": [1, 2]}, "not a single number"),
        ({"a_plus": "__import__('os')"}, "not a number"),
        ({"tau_plus": 20}, "tau_plus needs a unit such as ms"),
        ({"tau_plus": "20 mV"}, "tau_plus needs a unit such as ms"),
        ({"tau_plus": "0 ms"}, "tau_plus must be positive"),
        ({"tau_pluss": "1 ms"}, "Did you mean 'tau_plus'"),
        ({"pairing": "closest"}, "pairing must be all or nearest"),
        ({"w_min": 1}, "w_min must be below w_max"),
        ({"w0": 2}, "outside the bounds"),
        ({"multiplicative": True, "w_max": math.inf}, "w_max must be finite"),
        ({"axonal_delay": "-1 ms"}, "axonal_delay must be at least 0 ms"),
        ({"preset": "song"}, "Unknown preset"),
    ],
)
def test_a_bad_value_names_its_cause(values, cause):
    with pytest.raises(rb.InputError, match=cause):
        rb.load_rule("pair", **values)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("[traces]", "[traces", "Not valid TOML.*line"),
        ("[traces]", "[trace]", "Did you mean 'traces'"),
        ('a_plus * x"', 'a_plus * z"', "Unknown name.*'z'"),
        ('a_plus * x"', 'tau_plus * x"', "units of .* do not match"),
        ('a_plus * x"', 'exp(tau_plus)"', "units inside"),
        ('a_plus * x"', 'a_plus * x +"', "Cannot parse"),
        ('a_plus * x"', 'x^2"', r"x\*\*2"),
        ('a_plus * x"', 'clip(x)"', "clip needs 3"),
        ('a_plus * x"', 'x.real"', "more than plain arithmetic"),
        ('a_plus * x"', "open('f')\"", "Unknown function"),
        ("w += a_plus * x", "w = w + x", r"with \+= or -="),
        ("w += a_plus * x", "a_plus = x", "cannot change 'a_plus'"),
        ("(w_max - w)", "(w_top - w)", "Unknown name.*'w_top'"),
        ('side = "pre"', 'side = "left"', "must be 'pre' or 'post'"),
        ('tau = "tau_plus"', 'tau = "a_plus"', "must be a time"),
        ('\npost = "w', '\npots = "w', "Did you mean 'post'"),
        ('default = "20 ms"', 'default = "20 parsecs"', "default of parameter 'tau_plus'"),
        ("default = 0.01, ", "", "lacks 'default'"),
        ("default = 0.01", "default = -1", "at least 0"),
        ("range = [0, inf]", "range = 3", "two numbers"),
        ("\nx = {", "\nw = {", "'w' is taken"),
        ("a_plus = 0.005", "a_plus = -5", "at least 0"),
    ],
)
def test_a_bad_file_names_itself_and_the_cause(write, old, new, cause):
    assert old in PAIR
    with pytest.raises(rb.InputError, match=f"mine.toml: .*{cause}"):
        rb.load_rule(write("mine.toml", PAIR.replace(old, new, 1)))


def test_a_users_file_works_in_every_interface(write, cli):
    """An anti-Hebbian rule with a local value, saved as Notepad saves it."""
    text = PAIR.replace('"w += a_plus * x"', '"step = a_plus * x; w -= 2 * step"')
    path, expected = write("anti.toml", "\ufeff" + text.replace("\n", "\r\n")), -0.02 * math.exp(-0.5)
    assert rb.STDP(rule=path).window(10) == pytest.approx(expected)
    assert rb.replay({"a": [0] * ms, "b": [10] * ms}, path).loc["b", "a"] == pytest.approx(0.5 + expected)
    status, out, _ = cli("predict", path, "wang2005_hippocampal")
    assert (status, float(out.splitlines()[1].split(",")[-1])) == (0, pytest.approx(60 * expected))


def test_a_rules_repr_loads_it_again():
    rule = rb.load_rule("triplet", "hippocampal_nearest_full", axonal_delay=1.25 * ms)
    assert eval(repr(rule), {"load_rule": rb.load_rule}).values == pytest.approx(rule.values)


def test_models_are_described_with_their_equations(cli):
    assert "w -= o1 * (a2_minus + a3_minus * r2)" in cli("models", "triplet")[1]
    assert r"w &\leftarrow w + a_{+} \, x" in rb.load_rule("pair")._repr_markdown_()
    assert r"x &\leftarrow 1" in rb.load_rule("pair", pairing="nearest")._repr_markdown_()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_every_methods_table_compiles(cli, write):
    awkward = write("awkward.toml", PAIR.replace("Pair STDP", r"100% of $5 & \\input{x} _^~#"))
    tables = [cli("models", name, "--format", "latex")[1] for name in (*rb.built_in_models(), awkward)]
    body = "\\clearpage\n".join(tables)
    paper = write(
        "paper.tex",
        f"\\documentclass{{article}}\\usepackage{{amsmath}}\\begin{{document}}\n{body}\\end{{document}}",
    )
    done = subprocess.run(["pdflatex", "-halt-on-error", paper.name], cwd=paper.parent, capture_output=True)
    assert done.returncode == 0, done.stdout[-800:]


@pytest.mark.parametrize("multiplicative", [False, True])
def test_the_anti_hebbian_variant_reverses_both_changes(multiplicative):
    rule = rb.load_rule("pair", anti_hebbian=True, multiplicative=multiplicative, a_minus=0.02, w0=0.2)
    down, up = np.array([0.01, 0.02]) * math.exp(-0.5) * ([0.2, 0.8] if multiplicative else 1)
    weights = rb.final_weights(rule, [([0] * ms, [10] * ms), ([10] * ms, [0] * ms)])
    assert list(weights) == pytest.approx([0.2 - down, 0.2 + up])
