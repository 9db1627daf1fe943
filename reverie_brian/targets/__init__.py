"""Devices, compilers, the build cache and Brian2's internals. No other layer knows about them."""

from reverie_brian.targets.choice import TARGETS, choose_target
from reverie_brian.targets.simulation import Simulation

__all__ = ["TARGETS", "Simulation", "choose_target"]
