"""How many cores and how much memory this process may use."""

import math
import os
from contextlib import suppress
from pathlib import Path

from reverie_brian.errors import InputError


def usable_cores() -> int:
    """The cores that this process may run on, or fewer if OMP_NUM_THREADS says so."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, int(asked)) if asked.isdecimal() else cores


def memory_limit() -> float:
    """The bytes of memory in this machine, or in the container or cluster job if that has fewer."""
    limits = [math.inf]
    with suppress(AttributeError, ValueError):
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    with suppress(OSError, ValueError):
        limits.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return min(limits)


def require_memory(needed: float, what: str) -> None:
    if needed > 1e8 and needed > (limit := memory_limit()):
        raise InputError(
            f"{what} needs about {needed / 1e9:,.1f} GB of memory, and there is {limit / 1e9:,.1f} GB."
        )
