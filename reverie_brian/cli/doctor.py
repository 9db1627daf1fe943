"""Run a plastic network on each target, and say what stands in the way of any that fails."""

from argparse import Namespace

import numpy as np
from brian2 import Hz, NeuronGroup, PoissonGroup, SpikeMonitor, ms

from reverie_brian.engine import TARGETS, Simulation, usable_cores
from reverie_brian.engine.build.cache import cache_directory
from reverie_brian.engine.build.compilers import cpp_compiler, cuda_architecture
from reverie_brian.engine.host.gpu import visible_gpu
from reverie_brian.engine.host.machine import memory_limit
from reverie_brian.errors import TargetError
from reverie_brian.report.results import versions
from reverie_brian.rules import Rule, load_rule
from reverie_brian.synapses.plastic import PlasticSynapses
from reverie_brian.synapses.single import STDP


def run(arguments: Namespace) -> None:
    print(", ".join(f"{name} {version}" for name, version in versions().items()))
    print(f"Allowed cores: {usable_cores()}. Allowed memory: {memory_limit() / 1e9:,.1f} GB.")
    print(f"Build cache: {cache_directory()}")
    rule = load_rule("pair")
    for target in TARGETS:
        try:
            _learn(rule, target)
        except Exception as error:  # whatever is broken, the other targets must still be tried
            print(f"{target:6} {'does not work':14} {error}", flush=True)
        else:
            print(f"{target:6} {'works':14} {_runs_on(target)}", flush=True)


def _learn(rule: Rule, target: str) -> None:
    """Let Poisson inputs drive a neuron through the rule, and check every weight."""
    with Simulation(target, seed=0) as simulation:
        inputs = PoissonGroup(20, 100 * Hz)
        neuron = NeuronGroup(1, "dv/dt = -v / (10*ms) : 1", threshold="v > 1", reset="v = 0", method="exact")
        synapses = PlasticSynapses(inputs, neuron, rule, on_pre="v += 0.2 * w")
        synapses.connect()
        input_spikes, own_spikes = SpikeMonitor(inputs), SpikeMonitor(neuron)
    simulation.prepare()
    try:
        simulation.run(100 * ms)
    except TargetError as error:
        raise TargetError(f"It compiles for {cuda_architecture()}, but cannot run. {error}") from None
    weights = synapses.w[:]
    if np.all(weights == rule.w0):
        raise TargetError("It runs, but no weight changes.")
    expected = [
        _final_weight(rule, train / ms, own_spikes.t / ms) for train in input_spikes.spike_trains().values()
    ]
    if not np.allclose(weights, expected, rtol=0, atol=1e-9):
        raise TargetError("It runs, but its weights are not those that the rule gives for its spikes.")


def _final_weight(rule: Rule, pre_times: np.ndarray, post_times: np.ndarray) -> float:
    """The same rule, spike by spike in plain Python."""
    synapse = STDP(rule=rule)
    weight = rule.w0
    for time in np.union1d(pre_times, post_times):
        if time in pre_times:
            synapse.pre_spike(time, weight)
            weight = synapse.apply_update(weight)
        if time in post_times:
            synapse.post_spike(time, weight)
            weight = synapse.apply_update(weight)
    return weight


def _runs_on(target: str) -> str:
    if target == "cuda":
        gpu = visible_gpu()
        return gpu.name if gpu else "no GPU that the driver knows"
    if target == "cpp":
        return " ".join(cpp_compiler().command)
    return f"NumPy {np.__version__}"
