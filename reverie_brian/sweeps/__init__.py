"""Run a protocol, a task or a function over a grid of parameters and seeds."""

from reverie_brian.sweeps.running import sweep, sweep_file

__all__ = ["sweep", "sweep_file"]
