"""The limits that a container or a cluster job sets through Linux's control groups, of version 1 or 2."""

import math
from collections.abc import Iterator
from pathlib import Path


def core_quota(root: Path = Path("/")) -> float:
    """How many cores' worth of time this process may use."""
    quotas = [math.inf]
    for folder in _groups("cpu", root):
        match _words(folder / "cpu.max", folder / "cpu.cfs_quota_us", folder / "cpu.cfs_period_us"):
            case [allowed, period] if allowed.isdecimal():  # no limit reads "max" or -1
                quotas.append(int(allowed) / int(period))
    return min(quotas)


def memory_quota(root: Path = Path("/")) -> float:
    """How many bytes this process may use."""
    quotas = [math.inf]
    for folder in _groups("memory", root):
        words = _words(folder / "memory.max", folder / "memory.limit_in_bytes")
        quotas += [int(word) for word in words if word.isdecimal()]
    return min(quotas)


def _groups(controller: str, root: Path) -> Iterator[Path]:
    """The folders of this process's group and of those above it. SLURM limits the job, not the task in it."""
    for line in _text(root / "proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers:  # version 2 has one tree for all
            tree = root / "sys/fs/cgroup"
        elif controller in controllers.split(","):
            tree = root / "sys/fs/cgroup" / controller
        else:
            continue
        own = Path(path.lstrip("/"))
        for group in (own, *own.parents):
            yield tree / group


def _words(*files: Path) -> list[str]:
    return [word for file in files for word in _text(file).split()]


def _text(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8")
    except OSError:
        return ""
