"""Tasks for the lag network and the reservoir, each beside plain baselines."""

from reverie_brian.tasks import symbol_tasks
from reverie_brian.tasks.ngrams import ngram_hits
from reverie_brian.tasks.sequences import last_symbol_accuracy, learn
from reverie_brian.tasks.signals import delay_line, narma10, nrmse
from reverie_brian.tasks.streams import Stream, hits, one_hot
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
