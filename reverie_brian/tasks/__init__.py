"""Tasks for the lag network and the reservoir, each beside plain baselines."""

from reverie_brian.tasks import symbol_tasks
from reverie_brian.tasks.sequences import Stream, hits, last_symbol_accuracy, learn, ngram_hits, one_hot
from reverie_brian.tasks.series import delay_line, narma10, nrmse
from reverie_brian.tasks.trains import poisson_pairs

__all__ = [
    "hits",
    "last_symbol_accuracy",
    "learn",
    "one_hot",
    "Stream",
    "ngram_hits",
    "poisson_pairs",
    "delay_line",
    "narma10",
    "nrmse",
    "symbol_tasks",
]
