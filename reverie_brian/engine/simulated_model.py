"""What the models that keep a `Simulation` of their own have in common."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from brian2 import Quantity

from reverie_brian.engine.simulation import Simulation
from reverie_brian.io.archive import Archive
from reverie_brian.rules.cell_models import CellModel, restored_model

type Setting = float | str | Quantity | Sequence[float | str] | np.ndarray  # a parameter, as a user gives it
type Value = bool | int | float | str | list[float]  # a parameter, once it has been checked


class Values(dict[str, Value]):
    """A model's checked parameters. They also read as attributes, whose types a subclass declares."""

    def __getattr__(self, name: str) -> Value:
        if name not in self:
            raise AttributeError(f"There is no parameter {name!r}.")
        return self[name]


def build[Model, Option](kind: Callable[..., Model], options: Mapping[str, Option]) -> Model:
    """Make a model from arguments that were gathered by name. The model checks each of them itself."""
    return kind(**options)


def saved_model(kind: str, archive: Archive) -> CellModel:
    """The equations in a saved file, or the built-in ones if it holds none."""
    is_built_in = archive.header.get("model") is None
    return restored_model(kind, None if is_built_in else archive.entry("model", str))


class SimulatedModel:
    """Its state stays in memory between calls, and its parameters read back as attributes."""

    _simulation: Simulation
    _values: Values

    def __getattr__(self, name: str) -> Value:
        if not self._is_parameter(name):
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}.")
        return self._values[name]

    @property
    def target(self) -> str:
        """Where it runs: `"numpy"`, `"cpp"` or `"cuda"`."""
        return self._simulation.target

    @property
    def parameters(self) -> dict[str, Value]:
        """A copy of all its parameters by name. Those with a unit are plain numbers in ms or mV."""
        return dict(self._values)

    def _is_parameter(self, name: str) -> bool:
        return name in vars(self).get("_values", ())  # there are none until the model is built

    def _as_call(self, defaults: Values, *always: str) -> str:
        """A call that would make it, without the parameters that are at their defaults."""
        shown = {name: getattr(self, name) for name in always}
        shown |= {name: value for name, value in self._values.items() if value != defaults[name]}
        shown["target"] = self.target
        arguments = ", ".join(f"{name}={value!r}" for name, value in shown.items())
        return f"{type(self).__name__}({arguments})"
