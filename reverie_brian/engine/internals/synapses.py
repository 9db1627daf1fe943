"""Connecting synapses, and giving them more pathways."""

from brian2 import Synapses


def is_connected(synapses: Synapses) -> bool:
    return bool(synapses._connect_called)


def mark_connected(synapses: Synapses, connected: bool) -> None:
    synapses._connect_called = connected
