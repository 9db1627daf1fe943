"""Tasks for the lag network and the reservoir, each beside plain baselines, and sweeps over them."""

from reverie_brian.tasks import puzzles
from reverie_brian.tasks.sequences import hits, last_symbol_accuracy, learn, one_hot

__all__ = ["hits", "last_symbol_accuracy", "learn", "one_hot", "puzzles"]
