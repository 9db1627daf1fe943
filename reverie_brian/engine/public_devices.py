"""The `reverie_cpp` and `reverie_cuda` devices, which also take scripts written for standalone ones."""

import warnings
from typing import NoReturn

from brian2 import second
from brian2.devices.device import all_devices

from reverie_brian.engine.build.compilers import why_no_cpp
from reverie_brian.engine.device import EngineDevice
from reverie_brian.engine.host.gpu import visible_gpu
from reverie_brian.engine.internals import keep_synapses_compact, speed_up_bookkeeping

_REMEDIES = {
    "run_args": "Call store() once, and then restore(), assign and run() for each set of values.",
    "insert_code": "Do it in Python between two runs or in a network_operation, or in a C++ function.",
    "run_function": "Put those lines in a Python function, and call that.",
    "a second device.run()": "To repeat a simulation, call store() before it, and then restore() and run().",
}


class ScriptDevice(EngineDevice):
    """Every `run` happens at once, so what would build or start a separate program has nothing left to do."""

    def __init__(self, target: str) -> None:
        super().__init__(target)
        # After `build(run=False)`, the first `run()` asks for what has been done already.
        self._may_run = False

    def activate(self, build_on_run: bool = True, **options: object) -> None:
        if options.get("run_args") is not None:
            self._refuse("run_args")
        super().activate(build_on_run, **options)
        self._may_run = options.get("run") is False
        speed_up_bookkeeping()
        keep_synapses_compact()
        if self.target == "cpp":
            self._check_compiler()

    def _check_compiler(self) -> None:
        """A script that sets this device must run on a colleague's laptop too."""
        reason = why_no_cpp()
        self.compiles_nothing = "there is no usable C++ compiler" if reason else None
        if reason:
            warnings.warn(f"reverie_cpp will run in NumPy, which is far slower. {reason}", stacklevel=2)

    def only_compiles(self) -> bool:
        return self.target == "cuda" and self.build_options.get("run") is False and not visible_gpu()

    def build(
        self,
        directory: object = None,
        *more: object,
        run: bool = True,
        run_args: object = None,
        **options: object,
    ) -> None:
        if run_args is not None:
            self._refuse("run_args")
        self._may_run = not run

    def run(self, *places: object, run_args: object = None, **options: object) -> None:
        if run_args is not None:
            self._refuse("run_args")
        if not self._may_run:
            self._refuse("a second device.run()")
        self._may_run = False

    def reinit(self) -> None:
        if self.defaultclock is not None:
            self.defaultclock.set_interval(0 * second, 0 * second)

    def insert_code(self, slot: str, code: str) -> None:
        self._refuse("insert_code")

    def run_function(self, name: str, include_in_parent: bool = True) -> None:
        self._refuse("run_function")

    def _refuse(self, what: str) -> NoReturn:
        raise NotImplementedError(
            f"reverie_{self.target} runs in memory, with no separate program, so it cannot take {what}. "
            f"{_REMEDIES[what]}"
        )


all_devices.update({f"reverie_{target}": ScriptDevice(target) for target in ("cpp", "cuda")})
