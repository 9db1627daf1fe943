"""A private Brian2 device for each simulation, so that the user's own device is never touched."""

import inspect
import sys
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from brian2 import Clock, Function, NumpyCodeObject, TimedArray, prefs, second
from brian2.codegen import generators, translation
from brian2.core.variables import Constant, DynamicArrayVariable
from brian2.devices.device import RuntimeDevice
from numpy.typing import DTypeLike

from reverie_brian.engine.codegen import steps_between
from reverie_brian.engine.delay_line import DelayLine
from reverie_brian.engine.draws import DRAWS
from reverie_brian.engine.loops import with_counted_draws
from reverie_brian.engine.storage import GrowingArray
from reverie_brian.errors import InputError

STEP_TEMPLATES = {
    *("stateupdate", "threshold", "reset", "spikegenerator"),
    *("synapses", "synapses_push_spikes", "summed_variable"),
}
_activation = threading.RLock()  # Brian2 has one active device for the whole process


@contextmanager
def _uncached_statements() -> Iterator[None]:
    """Brian2's cache of statements is keyed by every variable in reach, which takes longer than the work."""
    cached = translation.make_statements
    translation.make_statements = generators.base.make_statements = inspect.unwrap(cached)
    try:
        yield
    finally:
        translation.make_statements = generators.base.make_statements = cached


class PrivateDevice(RuntimeDevice):
    """Keeps every variable in a NumPy array. Set-up code runs in NumPy, and each step on the target."""

    def __init__(self, dt: float, seed: int, dtype: DTypeLike) -> None:
        super().__init__()
        self.stream_seed, self.dtype = seed, np.dtype(dtype).type
        self.setup_draws: Any = np.random.RandomState(np.random.MT19937(seed)).get_state()
        self.step_code: type | None = None  # the class of code object, while the steps are generated
        self.ranks: dict[str, int] = {}
        self.draw_sites: Counter[str] = Counter()
        self.analyses: dict[str, Any] = {}  # what the generator found out about each code object
        self.mirror: Any = None  # the engine, if it keeps copies of the arrays elsewhere
        self.changed = True
        self.build_options: dict[str, Any] = {}
        with self.active():
            self.defaultclock = Clock(dt * second, name="defaultclock")

    @contextmanager
    def active(self) -> Iterator[None]:
        """Stand in for the user's device. `set_device` would copy dt back to the user's clock."""
        devices = vars(sys.modules["brian2.devices.device"])
        with _activation:
            if devices["active_device"] is self:
                yield
                return
            device, dtype = devices["active_device"], prefs.core.default_float_dtype
            draws = np.random.get_state()
            devices["active_device"], prefs.core.default_float_dtype = self, self.dtype
            np.random.set_state(self.setup_draws)
            try:
                with _uncached_statements():
                    yield
            finally:
                self.setup_draws = np.random.get_state()
                devices["active_device"], prefs.core.default_float_dtype = device, dtype
                np.random.set_state(draws)

    def add_array(self, var: Any) -> None:
        if isinstance(var, DynamicArrayVariable) and var.ndim == 1:
            self.arrays[var] = GrowingArray(var.size, var.dtype)
        else:
            super().add_array(var)

    def release(self) -> None:
        """Note that the generated code is out of date, and take back any arrays that it holds."""
        self.changed = True
        if self.mirror is not None:
            self.mirror.close()

    def get_value(self, var: Any, access_data: bool = True) -> Any:
        if self.mirror is not None and not var.read_only:
            self.mirror.lend(self.stored(var))
        return super().get_value(var, access_data)

    def stored(self, var: Any) -> np.ndarray:
        """The host's array for a variable, whether or not it is up to date."""
        return np.asarray(super().get_value(var))

    def fill_with_array(self, var: Any, arr: Any) -> None:
        self.get_value(var)[:] = arr

    def resize(self, var: Any, new_size: Any) -> None:
        self.release()  # the array may move, and generated code holds its address
        super().resize(var, new_size)

    def spike_queue(self, source_start: int, source_end: int) -> DelayLine:
        return DelayLine(source_start, source_end)

    def synaptic_pathway_before_run(self, pathway: Any, run_namespace: dict[str, Any]) -> None:
        if not pathway.synapses._connect_called:
            raise InputError(f"Call connect() on {pathway.synapses.name!r} before the run.")
        if steps_between(pathway.clock, self) != 1:
            raise InputError(f"The spike source of {pathway.name!r} must run on the simulation's own dt.")
        pathway.queue.lay_out(pathway)
        pathway._pushspikes_codeobj = None  # Brian2 would keep this one from the previous run
        type(pathway).before_run.original_function(pathway, run_namespace)

    def code_object_class(self, codeobj_class: type | None = None, fallback_pref: str = "") -> type:
        is_setup = fallback_pref or codeobj_class is NumpyCodeObject  # such as `group.v = "rand()"`
        return NumpyCodeObject if is_setup or self.step_code is None else self.step_code

    def code_object(
        self, owner: Any, name: str, abstract_code: dict[Any, str], variables: dict[str, Any], **rest: Any
    ) -> Any:
        if rest["template_name"] in STEP_TEMPLATES:
            code = self._with_counted_draws(owner, abstract_code[None], variables, rest["variable_indices"])
            abstract_code = {None: code}
            if rest["template_name"].startswith("synapses"):
                variables["_queue"] = rest["template_kwds"].get("pathway", owner).queue
        return super().code_object(owner, name, abstract_code, variables, **rest)

    def _with_counted_draws(
        self, owner: Any, code: str, variables: dict[str, Any], indices: dict[str, str]
    ) -> str:
        for name, function in variables.items():
            own_state = isinstance(function, Function) and not function.stateless and name not in DRAWS
            if own_state or isinstance(function, TimedArray):
                raise InputError(
                    f"A Simulation cannot call {name!r}. Use rand() and randn() for random numbers, "
                    "and run(feed=...) for inputs."
                )

        def new_key() -> str:
            site = self.draw_sites[owner.name]
            self.draw_sites[owner.name] += 1
            stream = np.random.SeedSequence(self.stream_seed, spawn_key=(self.ranks[owner.name], site))
            key = f"_key{site}"
            variables[key] = Constant(key, int(stream.generate_state(1, np.uint64)[0]) >> 1)
            variables["_draw_step"], indices["_draw_step"] = self.defaultclock.variables["timestep"], "0"
            return key

        return with_counted_draws(code, variables, new_key)
