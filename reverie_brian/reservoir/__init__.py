"""A spiking reservoir, its readouts, its history and ensembles of it."""

from reverie_brian.reservoir.ensemble import Ensemble
from reverie_brian.reservoir.readout import TraceReadout
from reverie_brian.reservoir.reservoir import Reservoir

__all__ = ["Ensemble", "Reservoir", "TraceReadout"]
