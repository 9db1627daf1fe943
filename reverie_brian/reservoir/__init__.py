"""A spiking reservoir, its readouts, its history and ensembles of it."""

from reverie_brian.reservoir.ensemble import Ensemble
from reverie_brian.reservoir.lobe import Reservoir
from reverie_brian.reservoir.readout import TraceReadout

__all__ = ["Ensemble", "Reservoir", "TraceReadout"]
