"""The public names. `import reverie_brian as rb` offers each of them, and loads this on first use."""

from reverie_brian.errors import InputError, TargetError
from reverie_brian.experiments.dataset import Dataset, built_in_data, load_data
from reverie_brian.experiments.prediction import final_weights, fit_error, predict, predict_many, replay
from reverie_brian.io.spikes import Spikes, read_spikes
from reverie_brian.rules import Rule, built_in_models, load_rule
from reverie_brian.synapses.by_hand import STDP
from reverie_brian.synapses.plastic import PlasticSynapses
from reverie_brian.targets import Simulation

__all__ = [
    "STDP",
    "Dataset",
    "InputError",
    "PlasticSynapses",
    "Rule",
    "Simulation",
    "Spikes",
    "TargetError",
    "built_in_data",
    "built_in_models",
    "final_weights",
    "fit_error",
    "load_data",
    "load_rule",
    "predict",
    "predict_many",
    "read_spikes",
    "replay",
]
