from pathlib import Path

import numpy as np
import pytest
from brian2 import Hz, PoissonGroup

import reverie_brian as rb

PRE, POST, WEIGHTS = [2, 0, 2, 1], [1, 0, 1, 1], [0.1, 0.2, 0.3, 1.0]


def made(n_pre=3, rule="pair", **options):
    cells = PoissonGroup(9, 0 * Hz)
    synapses = rb.PlasticSynapses(cells[2 : 2 + n_pre], cells[6:8], rule, **options)
    return cells, synapses


@pytest.fixture
def file(tmp_path):
    _cells, synapses = made()
    synapses.connect(i=PRE, j=POST)
    synapses.w = WEIGHTS
    synapses.save_weights(tmp_path / "weights.npz")
    return tmp_path / "weights.npz"


def test_loading_in_place_of_connect_makes_the_saved_synapses(file, device):
    for path in (file, Path(__file__).parents[1] / "saved/weights_1.npz"):
        _cells, synapses = made(weight="strength")
        synapses.load_weights(path)
        assert [list(own[:]) for own in (synapses.i, synapses.j, synapses.strength)] == [PRE, POST, WEIGHTS]


def test_weights_find_their_synapses_in_any_order(file):
    _cells, synapses = made()
    synapses.connect(i=[0, 1, 2, 2], j=[0, 1, 1, 1])
    synapses.load_weights(file)
    assert list(synapses.w[:]) == [0.2, 1.0, 0.1, 0.3]
    assert list(np.load(file)["w"]) == WEIGHTS


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"n_pre": 4}, "from 3 neurons onto 2"),
        ({}, "other pairs"),
        ({"rule": rb.load_rule("pair", w_max=0.8, w0=0.5)}, "outside the bounds"),
    ],
)
def test_weights_of_another_network_are_refused_and_change_nothing(file, options, cause):
    _cells, synapses = made(**options)
    synapses.connect()
    with pytest.raises(rb.InputError, match=cause):
        synapses.load_weights(file)
    assert set(synapses.w[:]) == {0.5}


def test_single_precision_weights_at_their_bound_load_in_double_precision(tmp_path):
    rule = rb.load_rule("pair", w_max=0.3, w0=0.3)
    (_cells, single), (_others, double) = made(rule=rule, dtype=np.float32), made(rule=rule)
    single.connect()
    single.save_weights(tmp_path / "weights.npz")
    double.load_weights(tmp_path / "weights.npz")
    assert list(double.w[:]) == [0.3] * 6


def test_a_projection_with_no_synapse_loads(tmp_path):
    (_cells, empty), (_others, loaded) = made(), made()
    empty.connect(p=0.0)
    empty.save_weights(tmp_path / "weights.npz")
    loaded.load_weights(tmp_path / "weights.npz")
    assert not loaded.weight_matrix().any()
