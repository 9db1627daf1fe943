"""A rule's arithmetic is that of real numbers, wherever it runs."""

import math
import random

import pytest
from brian2 import ms

import reverie_brian as rb

FILE = """
[parameters]
tau = {{ default = "17 ms", positive = true }}
w_min = {{ default = -inf }}
w_max = {{ default = inf }}
[traces]
x = {{ side = "pre", tau = "tau" }}
[events]
post = '''{}'''
"""
X = math.exp(-10 / 17)
PLAIN = {
    "x": X,
    "int": lambda value: float(math.trunc(value)),
    "sign": lambda value: float((value > 0) - (value < 0)),
    "clip": lambda value, low, high: min(max(value, low), high),
}
TRAPS = [
    "10**-2 * x",
    "x * 2**-7",
    "3 / 2 * x",
    "2**40 * 2**40 * 1e-24",
    "clip(int(x > 0), 0.25, 0.5)",
    "(x > 0) + (x < 1)",
    "(x > 0) - (x > 1)",
    "-(x > 0)",
    "int(x > 0) / (int(x > 0) + int(x < 1))",
    "(int(x > 0) + int(x < 1))**-1",
    "int(5 * x)**-int(5 * x)",
    "sign(x) / (sign(x) + sign(x))",
    "abs(-3) / 2",
    "+".join(["x"] * 150),
]


def random_expression(rng, depth):
    if not depth:
        return rng.choice(["x", "2", "3", "7", "int(x > 0)", "(x < 1)", "sign(x)", "int(7 * x)"])
    first, second = random_expression(rng, depth - 1), random_expression(rng, depth - 1)
    forms = ["({} + {})", "({} * {})", "({} / {})", "({}**-1 + {})", "({}**2 / {})", "clip({}, 0.5, 1 + {})"]
    return rng.choice(forms).format(first, second)


def test_every_target_and_the_hand_driven_synapse_agree_with_python(write, target):
    rng = random.Random(0)
    expressions = [*TRAPS, *(random_expression(rng, 3) for _ in range(30))]
    # Each gets a weight of its own in one sum, so that two errors cannot cancel.
    values = [eval(expression, PLAIN) for expression in expressions]
    factors = [rng.uniform(1, 2) / value for value in values]
    code = "\n".join(f"w += {factor} * ({e})" for factor, e in zip(factors, expressions, strict=True))
    rule = rb.load_rule(write("sum.toml", FILE.format(code)))
    expected = sum(factor * value for factor, value in zip(factors, values, strict=True))
    assert rb.final_weights(rule, [([0] * ms, [10] * ms)], target=target)[0] == pytest.approx(expected, 1e-12)
    single = rb.STDP(rule=rule)
    single.pre_spike(0, 0)
    assert single.post_spike(10, 0) == pytest.approx(expected, 1e-12)


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("w += 9**9**9**9 * x", "not a finite real number"),
        ("w += x * (1 / 0)", "not a finite real number"),
        ("w += x * (-8)**0.5", "not a finite real number"),
        ("w += x * 1" + "0" * 400, "not a finite real number"),
        ("w += " + "+".join(["x"] * 5000), "operations deep"),
        ("w += " + "-" * 5000 + "x", "operations deep"),
        ("é = x; w += é", "cannot be a name"),
    ],
    ids=lambda value: value[:20],
)
def test_what_has_no_value_or_is_too_deep_is_refused_when_loaded(write, code, cause):
    with pytest.raises(rb.InputError, match=cause) as refusal:
        rb.load_rule(write("bad.toml", FILE.format(code)))
    assert len(str(refusal.value)) < 500


def test_deep_tables_and_a_cell_models_nonsense_are_refused(write, cli):
    deep = write("deep.toml", "a = " + "[" * 5000 + "]" * 5000)
    nonsense = write("cell.toml", '[equations]\nfoo = "this is not ( code"')
    for path, cause in ((deep, "nested too deeply"), (nonsense, "Cannot parse the statements of 'foo'")):
        status, _, err = cli("models", path)
        assert status != 0 and cause in err
