"""Conjunctive binding: coincidence cells, wired with no knowledge of the task."""

import numpy as np
from brian2 import Synapses
from numpy.typing import ArrayLike

from reverie_brian.engine import Simulation
from reverie_brian.engine.internals import connect_all
from reverie_brian.errors import InputError
from reverie_brian.io.arrays import checked_array
from reverie_brian.lags.model import LagValues, for_lags
from reverie_brian.lags.pathways import STAGE, Activity, LagPathways
from reverie_brian.rules.cell_models import CellModel

_MOST_INPUTS = 8


def count_pairs(values: LagValues) -> tuple[int, int]:
    """How many coincidence cells there are to be, and how many pairs of (cell, lag) exist."""
    n_inputs = values.n_cells * values.stdp_lags
    possible = n_inputs * (n_inputs - 1) // 2
    return int(min(values.coincidence_cells, possible)), possible


def choose_pairs(values: LagValues, seed: int) -> np.ndarray:
    """Distinct pairs of inputs, as (pairs, 2). Input number m is cell m % n_cells at lag m // n_cells + 1."""
    wanted, possible = count_pairs(values)
    numbers = np.sort(np.random.default_rng(seed).choice(possible, wanted, replace=False))
    # Pairs are numbered row by row through the triangle below a matrix's diagonal.
    rows = ((1 + np.sqrt(1 + 8 * numbers)) // 2).astype(np.int64)
    columns = numbers - rows * (rows - 1) // 2
    return np.column_stack([columns, rows])


def checked_inputs(coincidences: ArrayLike, values: LagValues) -> np.ndarray:
    """From each coincidence cell's list of (cell, lag) to its inputs' numbers."""
    given = checked_array("coincidences", coincidences, ("cells", "inputs", 2))
    if not 2 <= given.shape[1] <= _MOST_INPUTS:
        raise InputError(f"In coincidences, each cell needs from 2 to {_MOST_INPUTS} inputs.")
    cells, lags = given[..., 0], given[..., 1]
    is_outside = (cells < 0) | (cells >= values.n_cells) | (lags < 1) | (lags > values.stdp_lags)
    if np.any(given % 1) or is_outside.any():
        raise InputError(
            f"In coincidences, cells go from 0 to {values.n_cells - 1} and lags from 1 to {values.stdp_lags}."
        )
    return np.asarray((lags - 1) * values.n_cells + cells, np.int64)


def add_binding(
    simulation: Simulation, model: CellModel, cells: Activity, inputs: np.ndarray, values: LagValues
) -> LagPathways:
    """Add the coincidence cells, one for each row of `inputs`, and return their synapses onto `cells`."""
    names = [f"input_{side}" for side in range(inputs.shape[1])]
    coincidence = model.code("coincidence", {"first": names[0], "others": " * ".join(names[1:])})
    update = "\n".join([coincidence, *(f"{name} = 0" for name in names)])
    equations = "\n".join(f"{name} : 1" for name in names)
    layer = simulation.add(
        Activity(len(inputs), 1, update, equations, stage=1, namespace=model.numbers(values))
    )
    layer.variables.add_reference("continuing", cells)

    # An input at lag k predicts the coming tick, so it left its cell k - 1 ticks ago.
    ages, sources = np.divmod(inputs.T.ravel(), len(cells))
    arriving = " + ".join(for_lags(f"int(age == {k}) * a_k_pre", [k]) for k in range(values.stdp_lags))
    handing_on = [f"{name}_post += int(side == {side}) * value" for side, name in enumerate(names)]
    feed = Synapses(
        cells,
        layer,
        "age : integer\nside : integer",
        on_pre="\n".join([f"value = {arriving}", *handing_on]),
        on_event="active",
    )
    sides, targets = np.divmod(np.arange(inputs.size), len(inputs))
    feed.connect(i=sources, j=targets, namespace={})
    feed.age = ages
    feed.side = sides
    feed.delay = ages * cells.clock.dt
    feed.pre.when = "end"
    feed.pre.order = STAGE - 1
    simulation.add(feed)

    rates = np.array([values.binding_rate])
    decays = np.array([values.binding_decay])
    synapses = LagPathways(layer, cells, model, values, rates, decays, hebbian_rate=None)
    connect_all(synapses)
    return simulation.add(synapses)
