"""The generated code's own maths against extended precision, and its draws against their laws."""

import numpy as np
import pytest
from brian2 import BinomialFunction, NeuronGroup, ms
from scipy import stats

import reverie_brian as rb

SPECIAL = [0, -0.0, 1, -1, 2, -2, 3, -3, 0.5, -0.5, 1e300, -1e300, 1e-300, np.inf, -np.inf, np.nan]


def evaluated(expression, dtype=np.float64, target="cpp", **values):
    with rb.Simulation(target, dtype=dtype, seed=1) as simulation:
        cells = NeuronGroup(len(values["x"]), "\n".join(f"{name} : 1" for name in (*values, "result")))
        cells.run_regularly(f"result = {expression}")
    for name, column in values.items():
        simulation.array(cells, name)[:] = column
    simulation.run(1)
    return simulation.array(cells, "result")


def units_off(found, exact):
    """In the last place. Where the exact value is no normal number, it must be met, or flushed to zero."""
    limits = np.finfo(found.dtype)
    is_normal = (np.abs(exact) >= limits.tiny) & (np.abs(exact) <= limits.max)
    with np.errstate(all="ignore"):
        rounded = exact.astype(found.dtype)
    np.testing.assert_allclose(found[~is_normal], rounded[~is_normal], rtol=0, atol=limits.tiny)
    errors = np.zeros(len(found))
    errors[is_normal] = np.abs(found[is_normal] - exact[is_normal]) / np.spacing(np.abs(rounded[is_normal]))
    return errors


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize(("name", "units"), [("expm1", 3), ("tanh", 4), ("exprel", 4)])
def test_functions_are_as_accurate_as_the_manual_says(name, units, dtype):
    rng = np.random.default_rng(0)
    sizes = np.concatenate([10 ** rng.uniform(-20, 2.8, 40_000), rng.uniform(0, 3, 40_000)])
    with np.errstate(all="ignore"):
        x = np.concatenate([sizes * rng.choice([-1, 1], len(sizes)), SPECIAL]).astype(dtype)
        wide = x.astype(np.longdouble)
        exprel = np.where(wide == 0, 1, np.where(wide > 1e4, np.inf, np.expm1(wide) / wide))
        exact = exprel if name == "exprel" else getattr(np, name)(wide)
    assert units_off(evaluated(f"{name}(x)", dtype, x=x), exact).max() < units


@pytest.mark.parametrize("name", ["sin", "cos"])
def test_sine_and_cosine_are_as_accurate_as_the_manual_says(name):
    rng = np.random.default_rng(0)
    x = np.concatenate(
        [10 ** rng.uniform(-9, 15, 50_000) * rng.choice([-1, 1], 50_000), np.arange(999) * np.pi / 2]
    )
    assert units_off(evaluated(f"{name}(x)", x=x), getattr(np, name)(x.astype(np.longdouble))).max() < 2
    assert np.isnan(evaluated(f"{name}(x)", x=[np.inf, np.nan])).all()


def test_powers_are_as_accurate_as_the_manual_says():
    rng = np.random.default_rng(0)
    x = np.concatenate([10 ** rng.uniform(-30, 30, 50_000), rng.uniform(0.5, 2, 50_000)])
    y = 10 ** rng.uniform(-2, 2.5, len(x)) * rng.choice([-1, 1], len(x))
    with np.errstate(all="ignore"):
        errors = units_off(evaluated("x ** y", x=x, y=y), x.astype(np.longdouble) ** y)
    assert np.all(errors < 1 + np.abs(y) / 16)


def test_special_and_whole_powers_are_numpys():
    whole = [(base, power) for base in range(-12, 13) for power in range(13)]
    roots = [(base**power, 1 / power) for base in range(1, 200) for power in (2, 4)]
    x, y = np.array([*((a, b) for a in SPECIAL for b in SPECIAL if abs(b) != 0.5), *whole, *roots]).T
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(
            evaluated("x ** y", x=x, y=y)[: -len(whole + roots)], (x**y)[: -len(whole + roots)], 4e-16
        )
    exact = [base**power for base, power in whole] + [base for base in range(1, 200) for _ in (2, 4)]
    assert evaluated("x ** y", x=x, y=y)[-len(exact) :].tolist() == exact


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_decaying_trace_ends_at_zero_and_python_keeps_its_denormals(dtype):
    tiny = np.finfo(dtype).tiny
    assert evaluated("0.75 * x", dtype, x=[2 * tiny, tiny]).tolist() == [1.5 * tiny, 0]
    assert dtype(tiny) / 2 > 0


@pytest.mark.parametrize("steps", [0, 1, 3, 50])
def test_refractoriness_ends_at_the_step_that_brian_counts(steps, target):
    since = -np.concatenate([np.arange(-3, 60), np.arange(-3, 60) - 2e-3, np.arange(-3, 60) - 5e-4]) * 1e-4
    found = evaluated(f"int(timestep(t - x * second, dt) >= {steps})", target=target, x=since)
    np.testing.assert_array_equal(found, np.trunc((1e-7 - since) / 1e-4) >= steps)


LAWS = {
    "rare": (BinomialFunction(3, 1e-3), stats.binom(3, 1e-3)),
    "drive": (BinomialFunction(1000, 0.002), stats.binom(1000, 0.002)),
    "nearly all": (BinomialFunction(40, 0.97), stats.binom(40, 0.97)),
    "too wide for a table": (BinomialFunction(4000, 0.4, approximate=False), stats.binom(4000, 0.4)),
    "poisson(0.3)": (None, stats.poisson(0.3)),
    "poisson(14)": (None, stats.poisson(14)),
    "poisson(x)": (None, stats.poisson(2.5)),
    "poisson(+x)": (None, stats.poisson(300.5)),
}


@pytest.mark.parametrize("name", LAWS)
def test_counts_follow_their_laws_on_every_target(name, target):
    def counts(target):
        with rb.Simulation(target, seed=2) as simulation:
            cells = NeuronGroup(5003, "count : integer\nx : 1", namespace={"draw": LAWS[name][0]})
            cells.run_regularly("count = draw()" if LAWS[name][0] else f"count = {name}")
            cells.x = law.mean()
        return simulation.run(2 * ms, record=[(cells, "count")])[0]

    law = LAWS[name][1]
    found = counts(target)
    np.testing.assert_array_equal(found, counts("numpy"))
    values = np.arange(found.min() - 1, found.max() + 1)
    below = np.searchsorted(np.sort(found.ravel()), values, side="right") / found.size
    assert np.abs(below - law.cdf(values)).max() < 1.95 / found.size**0.5  # Kolmogorov's 0.1% level
    assert abs(found.mean() - law.mean()) < 4 * law.std() / found.size**0.5
    assert abs(np.corrcoef(found[1:].ravel(), found[:-1].ravel())[0, 1]) < 4 / found.size**0.5
