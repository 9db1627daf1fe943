"""Workload B: the default reservoir (43 million synapses) with readout learning, for 1,000 ticks."""

import numpy as np
from common import FOLDER, SCALE, choose_device, device_times, main, stopwatch

N, N_IN, N_OUT, TICKS = int(65_536 * SCALE), 14, 16, 1000
P = 0.01 / SCALE
INPUTS = np.sin(2 * np.pi * np.arange(1, TICKS + 1)[:, None] / (50 + 13 * np.arange(N_IN)))
SD, SD_IN, SD_OUT = 0.9 / (N * P) ** 0.5, (2 / N_IN) ** 0.5, (2 / N) ** 0.5


def product(target="cpp"):
    import reverie_brian as rb

    reservoir, result = rb.Reservoir(N, connection_probability=P, seed=1, target=target), {}
    if target == "cuda":  # brian2cuda's time also leaves out starting the GPU and copying the model to it
        reservoir.step(INPUTS[0])
        reservoir.reset()
    with stopwatch(result):
        rate = reservoir.run(INPUTS).rate_hz
    return result | {"checks": {"rate": rate}}


def recurrent_input():
    """Not timed: at full size, a tick's recurrent input must equal W times the spikes before it."""
    import reverie_brian as rb

    reservoir = rb.Reservoir(N, connection_probability=P, seed=1, sigma=0, input_gain=3)
    reservoir.run(INPUTS[:30])
    result = reservoir.run(INPUTS[30:37], record=("spikes", "v"))
    before, after = result.v[-2:].astype(float)
    found = after - before - (reservoir.v_rest - before) / reservoir.tau_m - 3 * reservoir.w_in @ INPUTS[36]
    expected, free = reservoir.w @ result.spikes[-2].astype(np.float32), ~result.spikes.any(axis=0)
    error = np.abs(found - expected)[free].max() / expected.std()
    assert error < 1e-3, error  # single precision allows about 1e-4 of the input's spread
    return {"error": error}


def textbook(device="cpp_standalone", threads=0, expert=False):
    from brian2 import Network, NeuronGroup, Synapses, TimedArray, defaultclock, ms, prefs

    choose_device(device, int(threads))
    defaultclock.dt = 1 * ms
    if expert:
        prefs.core.default_float_dtype = np.float32
    stimulus = TimedArray(INPUTS, dt=1 * ms)
    cells = NeuronGroup(
        N,
        """
        dv/dt = (-65 - v) / (20 * ms) + (drive + arriving) / ms + 2 * xi / sqrt(ms) : 1 (unless refractory)
        dtrace/dt = -trace / (20 * ms) : 1
        drive : 1
        arriving : 1
        fired : integer
        """,
        threshold="v > -50",
        reset="v = -70; trace += 1; fired += 1",
        refractory=6 * ms,
        method="euler",
    )
    cells.v = -65
    cells.run_regularly("arriving = 0", when="after_groups")
    delay = {"delay": 0 * ms} if expert else {}
    recurrent = Synapses(cells, cells, "w : 1", on_pre="arriving_post += w", **delay)
    recurrent.connect(j=f"k for k in sample(N_post, p={P}) if k != i")
    recurrent.w = f"randn() * {SD}"
    inputs = NeuronGroup(N_IN, "u = stimulus(t, i) : 1 (constant over dt)")
    feed = Synapses(inputs, cells, "w : 1\ndrive_post = w * u_pre : 1 (summed)")
    feed.connect()
    feed.w = f"randn() * {SD_IN}"
    outputs = NeuronGroup(N_OUT, "y : 1")
    outputs.run_regularly("y = 0", when="before_synapses")
    readout = Synapses(cells, outputs, "w : 1", on_pre="y_post += w", **delay)
    readout.connect()
    readout.w = f"randn() * {SD_OUT}"
    readout.run_regularly(
        "w = clip(w + 0.001 * int(y_post > 0) * trace_pre, -1, 1)", dt=10 * ms, when="thresholds"
    )
    Network(cells, recurrent, inputs, feed, outputs, readout).run(
        TICKS * ms, namespace={"stimulus": stimulus}
    )
    return device_times() | {"checks": {"rate": cells.fired[:].mean() * 1000 / TICKS}}


def expert(threads=0):
    """Single precision, and no delay stored for each synapse."""
    return textbook(threads=threads, expert=True)


def annarchy(threads=1):
    """Single precision, the input as a sum in the neuron, and no readout at all."""
    import ANNarchy as ann

    net, result = ann.Network(dt=1.0, seed=1), {}
    net.config(dtype=ann.float32, num_threads=int(threads))
    drive = " + ".join(f"w{c} * u{c}" for c in range(N_IN))
    neuron = ann.Neuron(
        parameters={f"w{c}": ann.Parameter(0.0, locality="local") for c in range(N_IN)},
        equations=[
            *(
                ann.Variable(f"u{c} = sin(2 * pi * (t + 1) / {50.0 + 13 * c})", locality="global")
                for c in range(N_IN)
            ),
            ann.Variable(f"v += (-65.0 - v) / 20.0 + g_exc + {drive} + 2.0 * Normal(0.0, 1.0)", init=-65.0),
            "fired = fired",
        ],
        spike="v > -50.0",
        reset="v = -70.0; fired += 1",
        refractory=5.0,
    )
    cells = net.create(N, neuron)
    for c, weights in enumerate(np.random.default_rng(1).normal(0, SD_IN, (N_IN, N))):
        setattr(cells, f"w{c}", weights.astype(np.float32))
    net.connect(cells, cells, "exc").fixed_probability(
        P, weights=ann.Normal(0, SD), storage_format="csr", storage_order="pre_to_post"
    )
    net.compile(directory=FOLDER, silent=True)
    with stopwatch(result):
        net.simulate(float(TICKS))
    return result | {"checks": {"rate": cells.fired.mean() * 1000 / TICKS}}


if __name__ == "__main__":
    main(globals())
