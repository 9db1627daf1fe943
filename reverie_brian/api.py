from reverie_brian.errors import InputError, TargetError
from reverie_brian.targets import Simulation

__all__ = ["InputError", "Simulation", "TargetError"]
