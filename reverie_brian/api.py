"""The public names. `import reverie_brian as rb` offers each of them, and loads this on first use."""

from reverie_brian.errors import InputError, TargetError
from reverie_brian.experiments.comparison import Comparison, compare
from reverie_brian.experiments.dataset import Dataset, built_in_data, load_data
from reverie_brian.experiments.fitting import Fit, fit
from reverie_brian.experiments.prediction import final_weights, fit_error, predict, predict_many, replay
from reverie_brian.io.spikes import Spikes, read_spikes
from reverie_brian.io.symbols import read_symbols
from reverie_brian.lags import LagNetwork, LagSynapses, adapt_depth
from reverie_brian.reservoir import Ensemble, Reservoir, TraceReadout
from reverie_brian.rules import Rule, built_in_models, load_rule
from reverie_brian.sweeps import sweep, sweep_file
from reverie_brian.synapses.by_hand import STDP
from reverie_brian.synapses.plastic import PlasticSynapses
from reverie_brian.targets import Simulation
from reverie_brian.tasks.sequences import learn_sequences
from reverie_brian.tasks.series import classify, forecast

__all__ = [
    "Comparison",
    "Dataset",
    "Ensemble",
    "Fit",
    "InputError",
    "LagNetwork",
    "LagSynapses",
    "PlasticSynapses",
    "Reservoir",
    "Rule",
    "STDP",
    "Simulation",
    "Spikes",
    "TargetError",
    "TraceReadout",
    "adapt_depth",
    "built_in_data",
    "built_in_models",
    "classify",
    "compare",
    "final_weights",
    "fit",
    "fit_error",
    "forecast",
    "learn_sequences",
    "load_data",
    "load_rule",
    "predict",
    "predict_many",
    "read_spikes",
    "read_symbols",
    "replay",
    "sweep",
    "sweep_file",
]
