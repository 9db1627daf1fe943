# The public names. Each one's module is loaded when the name is first used.

from .engine import Simulation
from .errors import InputError, TargetError
from .experiments.comparison import Comparison, compare
from .experiments.dataset import Dataset, built_in_data, load_data
from .experiments.fitting import Fit, fit
from .experiments.leaderboard import leaderboard
from .experiments.prediction import final_weights, fit_error, predict, predict_many
from .experiments.recordings import replay, surrogate_test
from .io.series import Series, read_series
from .io.spikes import Spikes, read_spikes
from .io.symbols import read_symbols
from .lags import LagNetwork, LagSynapses
from .lags.depth import adapt_depth
from .reservoir import Ensemble, Reservoir, TraceReadout
from .rules import Rule, built_in_models, load_rule
from .sweeps import sweep, sweep_file
from .synapses.plastic import PlasticSynapses
from .synapses.single import STDP
from .tasks.sequences import learn_sequences
from .tasks.series import classify, forecast

__version__: str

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
    "Series",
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
    "leaderboard",
    "learn_sequences",
    "load_data",
    "load_rule",
    "predict",
    "predict_many",
    "read_series",
    "read_spikes",
    "read_symbols",
    "replay",
    "surrogate_test",
    "sweep",
    "sweep_file",
]
