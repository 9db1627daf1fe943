import copy
from math import exp, inf, nan

import numpy as np
import pytest
from brian2 import ms, mV, second
from hypothesis import given
from hypothesis import strategies as st

import reverie_brian as rb


def test_the_fields_and_their_defaults():
    stdp = rb.STDP()
    assert (stdp.a_plus, stdp.a_minus, stdp.tau_plus, stdp.tau_minus) == (0.01, 0.01, 20, 20)
    assert (stdp.w_min, stdp.w_max, stdp.multiplicative, stdp.accumulated_dw) == (0, 1, False, 0)
    assert stdp.pairing == "nearest"


@pytest.mark.parametrize(
    ("stdp", "dw"), [(rb.STDP(), 0.0060653066), (rb.STDP().as_multiplicative(), 0.0030326533)]
)
def test_one_pair(stdp, dw):
    assert stdp.pre_spike(0, 0.5) == 0
    assert stdp.post_spike(10 * ms, 0.5) == stdp.accumulated_dw == pytest.approx(dw, abs=1e-10)
    assert stdp.apply_update(0.5) == pytest.approx(0.5 + dw, abs=1e-10)
    assert stdp.accumulated_dw == 0


def test_changes_are_unclipped_until_they_are_applied():
    stdp = rb.STDP.with_params(5, 5, 17, 0.034 * second)
    assert (stdp.tau_plus, stdp.tau_minus) == (17, 34)
    stdp.post_spike(-1e6, 0.5)
    assert stdp.pre_spike(-1e6 + 34, 0.5) == pytest.approx(-5 / np.e)
    assert stdp.apply_update(0.5) == 0


@given(st.floats(-200, 200).filter(lambda dt: dt == 0 or abs(dt) > 1e-5), st.booleans())
def test_the_window_is_the_formula(dt, multiplicative):
    stdp = rb.STDP(a_minus=0.02, tau_minus=30, multiplicative=multiplicative)
    expected = 0 if dt == 0 else 0.01 * exp(-dt / 20) if dt > 0 else -0.02 * exp(dt / 30)
    assert stdp.window(dt) == pytest.approx(expected, rel=1e-12)
    assert stdp.window([dt, dt] * ms) == pytest.approx([expected] * 2, rel=1e-12)


@pytest.mark.parametrize("order", [("pre", "post"), ("post", "pre")])
def test_simultaneous_spikes_pair_only_with_earlier_ones(order):
    stdp = rb.STDP(a_minus=0.02)
    assert [getattr(stdp, f"{side}_spike")(0, 0.5) for side in order] == [0, 0]
    changes = {side: getattr(stdp, f"{side}_spike")(20, 0.5) for side in order}
    assert changes == pytest.approx({"pre": -0.02 / np.e, "post": 0.01 / np.e})


def test_copies_share_nothing_and_reset_forgets():
    stdp = rb.STDP()
    stdp.pre_spike(0, 0.5)
    twin, clone = copy.copy(stdp), rb.STDP()
    clone.clone_from(stdp)
    twin.a_plus = 0.02
    assert [s.post_spike(20, 0.5) for s in (twin, clone, stdp)] == pytest.approx(
        np.array([2, 1, 1]) * 0.01 / np.e
    )
    stdp.reset()
    assert (stdp.accumulated_dw, stdp.post_spike(1, 0.5)) == (0, 0)
    assert repr(eval(repr(twin), {"STDP": rb.STDP})) == repr(twin)


@pytest.mark.parametrize(
    "bad",
    [{"a_plus": -1}, {"tau_plus": 0}, {"tau_minus": nan}, {"tau_plus": 1 * mV}, {"w_min": 2}, {"tau": 3}],
)
def test_a_bad_value_is_refused_and_changes_nothing(bad):
    with pytest.raises(ValueError):
        rb.STDP(**bad)
    stdp = rb.STDP()
    with pytest.raises(ValueError):
        setattr(stdp, *next(iter(bad.items())))
    assert repr(stdp) == repr(rb.STDP())


def test_a_bad_spike_is_refused_and_changes_nothing():
    stdp = rb.STDP(multiplicative=True)
    stdp.pre_spike(10, 0.5)
    for time, weight, cause in (
        (9, 0.5, "backwards"),
        (inf, 0.5, "finite"),
        (11, nan, "finite"),
        (11, 2, "bounds"),
    ):
        with pytest.raises(ValueError, match=cause):
            stdp.post_spike(time, weight)
    assert stdp.post_spike(20, 0.5) == pytest.approx(0.0030326533)
