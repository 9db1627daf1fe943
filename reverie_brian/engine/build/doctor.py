"""Try each target on a small model, and say what stands in the way of any that fails."""

from collections.abc import Iterator

import numpy as np
from brian2 import NeuronGroup

from reverie_brian.engine.build.compilers import cpp_compiler, cuda_architecture, gpus
from reverie_brian.engine.host.choice import TARGETS
from reverie_brian.engine.host.machine import usable_cores
from reverie_brian.engine.simulation import Simulation
from reverie_brian.errors import TargetError


def check_targets() -> Iterator[tuple[str, bool, str]]:
    """For each target: its name, whether it works, and what it runs on or why it does not."""
    reference = None
    for target in TARGETS:
        with Simulation(target, seed=0) as simulation:
            cells = simulation.add(NeuronGroup(64, "v : 1"))
            cells.run_regularly("v += rand()")
        built = ""
        try:
            simulation.prepare()
            built = f"It compiles for {cuda_architecture()}, but cannot run. " if target == "cuda" else ""
            (found,) = simulation.run(3, record=[(cells, "v")])
            reference = found if reference is None else reference
            if not np.array_equal(found, reference):
                raise TargetError("Its results differ from those of numpy.")
            yield target, True, _runs_on(target)
        except TargetError as error:
            yield target, False, f"{built}{error}"


def _runs_on(target: str) -> str:
    if target == "cuda":
        return gpus()[0][0]
    if target == "cpp":
        return f"{cpp_compiler().command[0]}, {usable_cores()} threads"
    return f"NumPy {np.__version__}"
