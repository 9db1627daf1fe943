"""Multi-lag STDP as delayed synaptic pathways."""

from reverie_brian.lags.network import LagNetwork
from reverie_brian.lags.spiking import LagSynapses

__all__ = ["LagNetwork", "LagSynapses"]
