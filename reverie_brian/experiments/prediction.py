"""What a rule predicts for spike trains and for experiments."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from brian2 import Quantity, get_dimensions
from numpy.typing import ArrayLike

from reverie_brian.errors import InputError
from reverie_brian.experiments.dataset import DataLike, load_data
from reverie_brian.experiments.stimuli import Stimuli
from reverie_brian.io.spikes import read_spikes
from reverie_brian.rules import Rule, RuleLike, load_rule
from reverie_brian.rules.parameters import Parameter
from reverie_brian.synapses.batches import TrainBatch
from reverie_brian.synapses.parameters import delay_names


def final_weights(
    rule: RuleLike, trains: Sequence[tuple[ArrayLike, ArrayLike]], *, target: str | None = None
) -> np.ndarray:
    """Run a rule on pairs of spike trains, and give the weight that each pair leaves.

    Every synapse starts at the rule's `w0`, and stays within its bounds.

    Parameters
    ----------
    rule : Rule, str or path
        A rule, the name of a built-in one, or a TOML file.
    trains : sequence of (Quantity, Quantity)
        For each synapse, its presynaptic and its postsynaptic spike times, with a unit of time.
    target : {'numpy', 'cpp', 'cuda'}, optional
        Where the generated code runs. By default it is the quickest that works.

    Returns
    -------
    ndarray
        The weight after each pair of trains.

    Examples
    --------
    >>> import reverie_brian as rb
    >>> from brian2 import ms
    >>> trains = [([0] * ms, [10] * ms), ([10] * ms, [0] * ms)]
    >>> print(rb.final_weights("pair", trains, target="numpy").round(4))
    [0.5061 0.4939]
    """
    pairs = []
    for pre, post in trains:
        spikes = read_spikes({"pre": pre, "post": post}, drop_doubled=False)
        pairs.append((spikes.times[spikes.units == 0], spikes.times[spikes.units == 1]))
    rule = load_rule(rule)
    if not pairs:
        return np.zeros(0)
    weights, _ = TrainBatch(rule, pairs, target=target).run()
    return weights[0]


def as_in_experiments(rule: Rule) -> Rule:
    """An additive rule starts at 1 with no bounds. One that depends on the weight keeps its own."""
    if not rule.weight_dependent:
        return rule.replace(w0=1, w_min=-math.inf, w_max=math.inf)
    if rule.w0 == 0 and not rule.dynamics.readout:
        raise InputError("An experiment reports (w - w0) / w0, so w0 cannot be 0.")
    return rule


def check_can_meet(rule: Rule, stimuli: Stimuli) -> None:
    if reason := stimuli.why_not(rule):
        raise InputError(f"{rule.name} cannot be run on these experiments: {reason}.")


def predict(rule: RuleLike, data: DataLike, *, target: str | None = None) -> pd.DataFrame:
    """Predict the relative change (w − w0) / w0 in each of some experiments.

    An additive rule starts at w0 = 1 and has no bounds here. A rule that depends on the weight keeps its
    own start and bounds.

    Parameters
    ----------
    rule : Rule, str or path
        A rule, the name of a built-in one, or a TOML file.
    data : Dataset, DataFrame, str or path
        The experiments, as `load_data` takes or gives them.
    target : {'numpy', 'cpp', 'cuda'}, optional
        Where the generated code runs. By default it is the quickest that works.

    Returns
    -------
    DataFrame
        For each row of the data, its `label`, the measured `dw` and `sem`, and the prediction as `model`.
        `attrs["reading"]` says how the data were read.

    Examples
    --------
    >>> import pandas as pd
    >>> import reverie_brian as rb
    >>> table = pd.DataFrame({"dt_ms": [10, -10], "repetitions": 60, "frequency_hz": 1})
    >>> print(rb.predict("pair", table, target="numpy")[["label", "model"]].round(3))
           label  model
    0  1Hz_dt+10  0.364
    1  1Hz_dt-10 -0.364
    """
    data = load_data(data)
    table = data.table[["label", "dw", "sem"]].assign(model=predict_many(rule, data, {}, target=target)[0])
    table.attrs["reading"] = data.reading
    return table


def predict_many(
    rule: RuleLike, data: DataLike, parameters: Mapping[str, ArrayLike], *, target: str | None = None
) -> np.ndarray:
    """Predict experiments as `predict` does, for many sets of parameters in one run.

    Parameters
    ----------
    rule : Rule, str or path
        A rule, the name of a built-in one, or a TOML file.
    data : Dataset, DataFrame, str or path
        The experiments, as `load_data` takes or gives them.
    parameters : dict
        For each parameter that varies, a flat array with a value for each set, with its unit if it has one.
        The others keep the rule's values. A choice, a delay or a bound of the weight cannot vary.
    target : {'numpy', 'cpp', 'cuda'}, optional
        Where the generated code runs. By default it is the quickest that works.

    Returns
    -------
    ndarray
        The relative changes, as (sets, rows of the data).

    Examples
    --------
    >>> import pandas as pd
    >>> import reverie_brian as rb
    >>> from brian2 import ms
    >>> table = pd.DataFrame({"dt_ms": [10, -10], "repetitions": 60, "frequency_hz": 1})
    >>> print(rb.predict_many("pair", table, {"tau_plus": [10, 20, 40] * ms}, target="numpy").round(3))
    [[ 0.221 -0.364]
     [ 0.364 -0.364]
     [ 0.467 -0.364]]
    """
    rule = as_in_experiments(load_rule(rule))
    data = load_data(data)
    check_can_meet(rule, data.stimuli)
    varied = {name: _in_si_units(variable_parameter(rule, name), given) for name, given in parameters.items()}
    sizes = {len(values) for values in varied.values()} or {1}
    if len(sizes) > 1 or 0 in sizes:
        raise InputError("Every parameter needs the same number of values, and at least one.")
    for end in (np.min, np.max):  # the rule's own checks, such as a positive time constant
        rule.with_values({name: float(end(values)) for name, values in varied.items()})
    _, changes = data.stimuli.batch(rule, sizes.pop(), target).run(varied)
    return changes


def _in_si_units(parameter: Parameter, given: ArrayLike) -> np.ndarray:
    quantity = Quantity(given, force_quantity=True)
    if get_dimensions(quantity) != get_dimensions(parameter.scale) or quantity.ndim != 1:
        unit = f" in {parameter.unit}" if parameter.unit else ""
        raise InputError(f"{parameter.name} must be a flat array{unit}.")
    values = np.asarray(quantity, float)
    parameter.check_numbers(values)
    return values


class ManySets:
    """A rule on some protocols, ready for any number of parameter sets in each call."""

    _WIDE = 64  # sets in a run that is the fastest for each set
    _NARROW = 8  # and in one that takes the last few

    def __init__(self, rule: Rule, stimuli: Stimuli, target: str) -> None:
        check_can_meet(rule, stimuli)
        self._rule = as_in_experiments(rule)
        self._stimuli = stimuli
        self._target = target
        self._batches: dict[int, TrainBatch] = {}

    def predict(self, varied: Mapping[str, np.ndarray], count: int) -> np.ndarray:
        """The changes as (sets, protocols), for `count` values of each parameter in SI units."""
        found = np.empty((count, len(self._stimuli)))
        done = 0
        while done < count:
            few_are_left = count - done <= 3 * self._NARROW
            width = self._NARROW if few_are_left and self._target == "cpp" else self._WIDE
            if width not in self._batches:
                self._batches[width] = self._stimuli.batch(self._rule, width, self._target)
            sets = np.minimum(np.arange(done, done + width), count - 1)  # the last one fills the run
            _, changes = self._batches[width].run({name: values[sets] for name, values in varied.items()})
            found[done : done + width] = changes[: count - done]
            done += width
        return found


def variable_parameter(rule: Rule, name: str) -> Parameter:
    """A parameter that may differ between sets that run side by side."""
    parameter = rule.declaration.parameter(name)
    if parameter.choices or name in delay_names(rule) or name == rule.dynamics.step:
        raise InputError(
            f"{name} changes the rule's structure or its order of events, so it takes one value."
        )
    if name in ("w_min", "w_max") or (name == "w0" and not rule.weight_dependent):
        raise InputError(f"{name} sets the scale of an experiment's weights, so it takes one value.")
    return parameter


def fit_error(prediction: pd.DataFrame) -> float:
    """Score a prediction by E = mean(((dw − model) / sem)²), as in Pfister and Gerstner 2006.

    Parameters
    ----------
    prediction : DataFrame
        The result of `predict`, or any table with `dw`, `sem` and `model` in every row.

    Returns
    -------
    float
        E. It is about 1 for a model that misses the means by no more than their noise.

    Examples
    --------
    >>> import pandas as pd
    >>> import reverie_brian as rb
    >>> prediction = pd.DataFrame({"dw": [0.5, -0.25], "sem": [0.25, 0.25], "model": [0.25, -0.25]})
    >>> rb.fit_error(prediction)
    0.5
    """
    if prediction[["dw", "sem"]].isna().any(axis=None):
        raise InputError("The fit error needs dw and sem in every row.")
    return float(np.mean(((prediction["dw"] - prediction["model"]) / prediction["sem"]) ** 2))
