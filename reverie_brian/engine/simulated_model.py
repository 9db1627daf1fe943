"""What the models that keep a `Simulation` of their own have in common."""

from typing import Any

from reverie_brian.engine.simulation import Simulation


class SimulatedModel:
    """Its state stays in memory between calls, and its parameters read back as attributes."""

    _simulation: Simulation
    _values: dict[str, Any]

    def __getattr__(self, name: str) -> Any:
        if name not in vars(self).get("_values", ()):
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}.")
        return self._values[name]

    @property
    def target(self) -> str:
        return self._simulation.target

    @property
    def parameters(self) -> dict[str, Any]:
        return dict(self._values)

    def _as_call(self, defaults: dict[str, Any], *always: str) -> str:
        """A call that would make it, without the parameters that are at their defaults."""
        shown = {name: value for name, value in self._values.items() if value != defaults[name]}
        shown = {name: getattr(self, name) for name in always} | shown | {"target": self.target}
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in shown.items())})"
