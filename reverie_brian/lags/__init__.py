"""Multi-lag STDP as delayed synaptic pathways."""

from reverie_brian.lags.depth import adapt_depth
from reverie_brian.lags.network import LagNetwork
from reverie_brian.lags.spiking import LagSynapses

__all__ = ["LagNetwork", "LagSynapses", "adapt_depth"]
