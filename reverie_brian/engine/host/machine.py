"""How many cores and how much memory this process may use."""

import math
import os
from functools import cache

import psutil

from reverie_brian.engine.host.cgroups import core_quota, memory_quota
from reverie_brian.errors import InputError

_MEGABYTE = 2**20  # SLURM's


def usable_cores() -> int:
    """What OMP_NUM_THREADS asks for, or else the most that the system, a container and SLURM all allow."""
    if asked := _count("OMP_NUM_THREADS"):
        return asked
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    in_job = _count("SLURM_CPUS_PER_TASK") or _count("SLURM_CPUS_ON_NODE") or math.inf
    # Rounded down: threads that wait for each other all stall once a quota is spent.
    return max(1, int(min(allowed, in_job, _core_quota())))


def memory_limit() -> float:
    """The bytes of memory in this machine, or in the container or SLURM job if that has fewer."""
    by_core = _count("SLURM_MEM_PER_CPU") * _count("SLURM_CPUS_ON_NODE")
    in_job = _count("SLURM_MEM_PER_NODE") or by_core or math.inf
    return min(_system_memory(), in_job * _MEGABYTE)


def require_memory(needed: float, what: str) -> None:
    if needed > 1e8 and needed > (limit := memory_limit()):
        raise InputError(
            f"{what} needs about {needed / 1e9:,.1f} GB of memory, and there is {limit / 1e9:,.1f} GB."
        )


_core_quota = cache(core_quota)


@cache
def _system_memory() -> float:
    return min(psutil.virtual_memory().total, memory_quota())


def _count(variable: str) -> int:
    """An environment variable's number, or 0 if it has none. OpenMP allows a list, whose first is ours."""
    text = os.environ.get(variable, "").partition(",")[0].strip()
    return int(text) if text.isdecimal() else 0
