"""A Brian2 runtime device whose variables are NumPy arrays, and whose `network_run` is compiled."""

import weakref
from collections.abc import Mapping, Sequence

import numpy as np
from brian2 import BrianObject, CythonCodeObject, Function, Group, Network, NumpyCodeObject, Quantity, second
from brian2.codegen.codeobject import CodeObject
from brian2.core.namespace import get_local_namespace
from brian2.core.variables import ArrayVariable, Variable
from brian2.devices.device import RuntimeDevice
from brian2.groups.group import CodeRunner
from numpy.typing import ArrayLike

from reverie_brian.engine.codegen.arguments import storage_type
from reverie_brian.engine.codegen.delay_line import DelayLine
from reverie_brian.engine.codegen.kernel import CABLE, TEMPLATES, Kernel
from reverie_brian.engine.codegen.streams import Streams
from reverie_brian.engine.cpu import functions
from reverie_brian.engine.cpu.loop import CpuLoop
from reverie_brian.engine.cuda.loop import CudaLoop, cuda_obstacle
from reverie_brian.engine.cuda.mirror import Mirror
from reverie_brian.engine.internals import compiler_options
from reverie_brian.engine.stepping.clocks import Clocks
from reverie_brian.engine.stepping.loop import Loop, Slot
from reverie_brian.engine.stepping.planning import plan_for
from reverie_brian.engine.stepping.running import Report, run_network
from reverie_brian.engine.storage import GrowingArray, aligned_zeros, is_fixed

Variables = dict[str, Variable | Function]


class EngineDevice(RuntimeDevice):
    """Set-up code, such as `connect`, runs in NumPy. Each step runs on the target: numpy, cpp or cuda.

    `uncompiled` names the objects of the latest run that left compiled code, each with its reason.
    """

    is_private = False

    def __init__(self, target: str, seed: int | None = None) -> None:
        super().__init__()
        self.target, self.streams = target, Streams(seed)
        self.uncompiled: dict[str, str] = {}
        self.compiles_nothing = "the target is numpy" if target == "numpy" else None  # the reason
        self.build_options: dict[str, object] = {}
        self.preparing: BrianObject | None = None
        self.version, self.is_running = 0, False
        self._revisions: weakref.WeakKeyDictionary[ArrayVariable, int] = weakref.WeakKeyDictionary()
        self._mirror = Mirror() if target == "cuda" else None

    def __getstate__(self) -> dict[str, object]:
        if self._mirror is not None:
            self._mirror.fetch_all()
        return {**super().__getstate__(), "_revisions": dict(self._revisions), "_mirror": None}

    def __setstate__(self, state: dict[str, object]) -> None:
        super().__setstate__(state)
        self._revisions = weakref.WeakKeyDictionary(self._revisions)
        self._mirror = Mirror() if self.target == "cuda" else None

    def network_run(
        self,
        network: Network,
        duration: Quantity,
        report: Report = None,
        report_period: Quantity = 10 * second,
        namespace: Mapping[str, object] | None = None,
        profile: bool | None = None,
        level: int = 0,
    ) -> None:
        namespace = get_local_namespace(level + 2) if namespace is None else namespace
        profile = bool(self.build_options.get("profile") if profile is None else profile)
        if self.only_compiles():
            plan_for(self, network, network.sorted_objects, namespace, (network.t_, network.t_))
        else:
            run_network(self, network, duration, report, report_period, namespace, profile)

    def only_compiles(self) -> bool:
        return False

    def network_store(self, network: Network, name: str = "default", filename: str | None = None) -> None:
        self.streams.forget_namesakes({part.name: part.id for part in network})
        Network.store.original_function(network, name, filename)

    # Arrays.

    def add_array(self, var: ArrayVariable) -> None:
        if var.dynamic:
            self.arrays[var] = GrowingArray(var.size, var.dtype)
        elif var.size > 1 and np.dtype(var.dtype).kind in "fiub":
            self.arrays[var] = aligned_zeros(var.size, var.dtype)
        else:
            super().add_array(var)

    def get_capsule(self, var: ArrayVariable) -> object:
        """Brian2's Cython code works only on a dynamic array of its own."""
        if isinstance(self.arrays[var], GrowingArray):
            self._revise(var)
            values = self.stored(var)
            super().add_array(var)
            self.stored(var)[:] = values
        return super().get_capsule(var)

    def stored(self, variable: ArrayVariable) -> np.ndarray:
        """The host's array for a variable, whether or not it is up to date."""
        array: np.ndarray = super().get_value(variable)
        return array

    def get_value(self, var: ArrayVariable, access_data: bool = True) -> object:
        if var.device is not self:  # made before this device was set
            return var.device.get_value(var, access_data)
        if self._mirror is None or not access_data or is_fixed(var):
            return super().get_value(var, access_data)
        return self._mirror.lend(var)

    def lend(self, array: np.ndarray) -> np.ndarray:
        """One of the engine's own arrays, up to date and free to be changed."""
        return array if self._mirror is None else self._mirror.lend(array)

    def fill_with_array(self, var: ArrayVariable, arr: ArrayLike) -> None:
        stored = self.arrays[var]
        if (
            isinstance(stored, GrowingArray)
            and not var.read_only
            and self._mirror is None
            and stored.fill(arr)
        ):
            return
        if is_fixed(var):
            if np.shape(arr) == self.stored(var).shape and np.array_equal(self.stored(var), arr):
                return  # as after most calls of restore()
            self._revise(var)
        elif self._mirror is not None:
            self._mirror.lend(var)
        self.stored(var)[:] = arr

    def resize(self, var: ArrayVariable, new_size: int) -> None:
        is_record = var.read_only and not var.constant  # a monitor's, which no kernel is given
        if not is_record and new_size != var.size:
            self._revise(var)
        elif self._mirror is not None and is_fixed(var):
            self._mirror.lend(var)  # `connect` goes on to change the counts of synapses in place
        super().resize(var, new_size)

    def revision_of(self, variable: ArrayVariable) -> int:
        return self._revisions.get(variable, 0)

    def _revise(self, variable: ArrayVariable) -> None:
        if self._mirror is not None:
            self._mirror.lend(variable)
        self._revisions[variable] = self.revision_of(variable) + 1
        self.version += 1

    def spike_queue(self, source_start: int, source_end: int) -> DelayLine:
        return DelayLine(self, source_start, source_end, super().spike_queue(source_start, source_end))

    # Random numbers.

    def seed(self, seed: int | None = None) -> None:
        super().seed(seed)
        self.streams.restore({})

    def get_random_state(self) -> dict[str, object]:
        return {**super().get_random_state(), "streams": self.streams.state(), "mark": self.streams.mark}

    def set_random_state(self, state: dict) -> None:
        super().set_random_state(state)
        self.streams.restore(state.get("streams", {}))
        self.streams.mark = state.get("mark", ())

    # Code.

    def code_object_class(self, codeobj_class: type | None = None, fallback_pref: str = "") -> type:
        chosen: type = super().code_object_class(codeobj_class or NumpyCodeObject)
        return chosen

    def code_object(
        self,
        owner: Group,
        name: str,
        abstract_code: dict[None, str],
        variables: Variables,
        template_name: str,
        variable_indices: dict[str, str],
        codeobj_class: type | None = None,
        template_kwds: dict[str, object] | None = None,
        override_conditional_write: set[str] | None = None,
        compiler_kwds: dict[str, list[object]] | None = None,
    ) -> CodeObject:
        runner, overridden = self.preparing, override_conditional_write or set()
        chosen = self.code_object_class(codeobj_class)
        has_kernel = template_name in TEMPLATES or (template_name == CABLE and self._takes_cable(variables))
        if chosen is NumpyCodeObject and self._is_for_cython(
            template_name == CABLE and not has_kernel, variables
        ):
            chosen, holder = CythonCodeObject, runner if template_name == "synapses" and runner else owner
            needed = getattr(CythonCodeObject.templater, template_name).variables - variables.keys()
            variables |= {name: holder.variables[name] for name in needed}
            compiler_kwds = compiler_options(
                [f for f in variables.values() if isinstance(f, Function)], chosen
            )
        elif chosen is NumpyCodeObject:
            is_step = isinstance(runner, CodeRunner) and name == f"{runner.name}_codeobject*"
            if is_step and has_kernel:
                return Kernel(self, runner, abstract_code, variables, variable_indices, overridden)
            variables = self.callable_from_numpy(variables, owner)
        return super().code_object(
            owner,
            name,
            abstract_code,
            variables,
            template_name,
            variable_indices,
            chosen,
            template_kwds,
            overridden,
            compiler_kwds,
        )

    def callable_from_numpy(self, variables: Variables, owner: Group) -> Variables:
        if self.compiles_nothing:
            return dict(variables)
        in_cpp = [n for n, f in variables.items() if functions.is_users(n, f) and functions.has_cpp(f)]
        return variables | {name: functions.for_numpy(name, variables[name], owner) for name in in_cpp}

    def _takes_cable(self, variables: Variables) -> bool:
        """Unlike the other kernels, that of the cable equation cannot fall back on NumPy later."""
        users = [function for name, function in variables.items() if functions.is_users(name, function)]
        arrays = [variable for variable in variables.values() if isinstance(variable, ArrayVariable)]
        are_ours = all(array.device is self and storage_type(array.dtype) for array in arrays)
        compiles_cpp = self.target == "cpp" and not self.compiles_nothing
        return compiles_cpp and are_ours and all(map(functions.has_cpp, users))

    def _is_for_cython(self, is_cable: bool, variables: Variables) -> bool:
        """Where we have no kernel and Brian2's runtime would use Cython, so do we."""
        users = [function for name, function in variables.items() if functions.is_users(name, function)]
        lacks_cpp = not all(map(functions.has_cpp, users)) or bool(users and self.compiles_nothing)
        gains = is_cable or lacks_cpp
        possible = all(functions.implementation(function, "cython") for function in users)
        return (
            gains and possible and self.target != "numpy" and super().code_object_class() is CythonCodeObject
        )

    def obstacle(self, kernel: Kernel) -> str | None:
        """Why this target cannot compile a kernel, if that is so."""
        if self.compiles_nothing:
            return self.compiles_nothing
        for name in kernel.analysis.user_functions:
            function = kernel.variables[name]
            if self.target == "cuda" and (obstacle := cuda_obstacle(name, function)):
                return obstacle
            if self.target == "cpp" and not (
                functions.is_users(name, function) and functions.has_cpp(function)
            ):
                return f"{name} is a Python function"
        return None

    def loop_for(self, slots: Sequence[Slot], clocks: Clocks) -> Loop:
        if all(slot.obstacle for slot in slots):
            return Loop(slots, clocks)
        return CpuLoop(slots, clocks) if self._mirror is None else CudaLoop(slots, clocks, self._mirror)
