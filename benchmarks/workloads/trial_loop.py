"""Workload H: a trial loop in the manner of Diehl and Cook (2015). Times are for one pattern."""

import numpy as np
from brian2 import (
    Hz,
    Network,
    NeuronGroup,
    PoissonGroup,
    SpikeMonitor,
    Synapses,
    defaultclock,
    ms,
    mV,
    prefs,
    seed,
    set_device,
)
from common import FOLDER, main, stopwatch

SIDE, N, N_CLASSES, N_PATTERNS = 28, 100, 10, 60
N_INPUTS, N_ACTIVE, MAX_RATE, DURATION = SIDE**2, 150, 63.75 * Hz, 350 * ms
TOTAL_WEIGHT = 78  # onto each neuron

NEURON = """
dv/dt = (-65*mV - v - ge * v + gi * (-100*mV - v)) / (100*ms) : volt (unless refractory)
dge/dt = -ge / (1*ms) : 1
dgi/dt = -gi / (2*ms) : 1
dtheta/dt = -theta / (1e4*second) : volt
"""
SYNAPSE = """
w : 1
dx/dt = -x / (20*ms) : 1 (event-driven)
dy_fast/dt = -y_fast / (20*ms) : 1 (event-driven)
dy_slow/dt = -y_slow / (40*ms) : 1 (event-driven)
"""
# A spike sets its traces to 1 instead of adding to them, so only the nearest spike counts.
ON_PRE = "ge_post += 2 * w; x = 1; w = clip(w - 1e-4 * y_fast, 0, 1)"
ON_POST = "w = clip(w + 1e-2 * x * y_slow, 0, 1); y_fast = 1; y_slow = 1"


def stroke(corners):
    """An image of a line through the corners, brightest along its middle, with values from 0 to 1."""
    line = np.concatenate(np.linspace(corners[:-1], corners[1:], 20))
    pixels = np.indices((SIDE, SIDE)).reshape(2, -1).T
    distance = np.linalg.norm(pixels[:, None] - line, axis=2).min(axis=1)
    return np.clip(2 * (1 - distance / np.sort(distance)[N_ACTIVE]), 0, 1)


def patterns(count):
    """Like handwritten digits: a few shapes, each drawn a little differently every time."""
    random = np.random.default_rng(1)
    shapes = random.uniform(4, SIDE - 4, (N_CLASSES, 5, 2))
    return [stroke(random.normal(shapes[k % N_CLASSES], 0.7)) for k in range(count)]


def trial_loop():
    seed(1)
    defaultclock.dt = 0.5 * ms
    inputs = PoissonGroup(N_INPUTS, 0 * Hz)
    neurons = NeuronGroup(
        N,
        NEURON,
        threshold="v > -52*mV + theta",
        reset="v = -65*mV; theta += 0.05*mV",
        refractory=5 * ms,
        method="euler",
    )
    neurons.v = -65 * mV
    synapses = Synapses(inputs, neurons, SYNAPSE, on_pre=ON_PRE, on_post=ON_POST)
    synapses.connect()
    synapses.w = "0.3 * rand()"
    inhibition = Synapses(neurons, neurons, on_pre="gi_post += 17")
    inhibition.connect("i != j")
    spikes = SpikeMonitor(neurons)
    network = Network(inputs, neurons, synapses, inhibition, spikes)

    def present(pattern):
        inputs.rates = pattern * MAX_RATE
        weights = synapses.w[:].reshape(N_INPUTS, N)
        synapses.w = (weights * (TOTAL_WEIGHT / weights.sum(axis=0))).ravel()
        before = np.array(spikes.count)
        network.run(DURATION)
        return spikes.count[:] - before

    (warm_up, *timed), result = patterns(1 + N_PATTERNS), {}
    present(warm_up)  # generates and compiles the code
    start = np.array(synapses.w)
    with stopwatch(result):
        counts = [present(pattern) for pattern in timed]
    checks = {
        "rate": np.mean(counts) / float(DURATION),
        "spread": synapses.w[:].std(),
        "change": (synapses.w[:] - start).std(),  # the spread alone would hardly show a lack of learning
    }
    return {"seconds": result["seconds"] / N_PATTERNS, "checks": checks}


def cython():
    prefs.codegen.target = "cython"
    prefs.codegen.runtime.cython.cache_dir = FOLDER
    return trial_loop()


def product(device="reverie_cpp"):
    import reverie_brian  # noqa: F401

    set_device(device)
    return trial_loop()


if __name__ == "__main__":
    main(globals())
