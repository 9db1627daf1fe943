"""The Brian2 objects of one reservoir, and the order of their work in a tick."""

import math

import numpy as np
from brian2 import NeuronGroup, Synapses, ms

from reverie_brian.engine import Simulation
from reverie_brian.engine.internals import connect_all, connect_sorted
from reverie_brian.reservoir.model import ReservoirValues, n_taps
from reverie_brian.reservoir.readout import DeltaReadout, HebbianReadout, schedule
from reverie_brian.reservoir.weights import Connections, generator
from reverie_brian.rules.cell_models import CellModel
from reverie_brian.rules.statements import evaluate


class Circuit:
    """A tick begins by sending the spikes of the last, so it uses the weights as they are by then."""

    def __init__(
        self,
        model: CellModel,
        values: ReservoirValues,
        connections: Connections,
        w_in: np.ndarray,
        seed: int,
        dtype: np.dtype,
        target: str | None,
    ) -> None:
        """Of `w_in`, only the places of its nonzero entries count, and only if the input is sparse."""
        self.model = model
        numbers = model.numbers(values)
        with Simulation(target, dt=1 * ms, seed=seed, dtype=dtype.type) as self.simulation:
            self.cells = cells = _neurons(model, values, seed)
            update = _update(model, is_noisy=bool(values.sigma) or not model.is_built_in)

            self.inputs = NeuronGroup(n_taps(values), "u : 1", threshold="u != 0", reset="")
            self.input_synapses = Synapses(
                self.inputs, cells, "w : 1", on_pre=model.code("input"), delay=0 * ms, namespace=numbers
            )
            if values.input_synapses:
                _, listeners = np.nonzero(w_in.T)
                connect_sorted(self.input_synapses, np.count_nonzero(w_in, axis=0), listeners)
            else:
                connect_all(self.input_synapses)
            self.recurrent = _recurrent(
                model, cells, connections, numbers, values.plasticity == "recurrent_stdp"
            )
            schedule(
                self.inputs.thresholder["spike"],
                self.input_synapses.pre,
                cells.thresholder["sent"],
                self.recurrent.deliver,
                cells.run_regularly(update),
                cells.thresholder["spike"],
                after=0,
            )
            readout_kind = DeltaReadout if values.plasticity == "delta" else HebbianReadout
            self.readout = readout_kind(model, cells, values)
            self.outputs = self.readout.source
            connect_all(self.readout)
            self.words, packing = _packed_spikes(cells)
            for part in (
                cells,
                self.inputs,
                self.input_synapses,
                self.recurrent,
                self.readout,
                self.words,
                packing,
            ):
                self.simulation.add(part)
        self.simulation.seal()

    def state(self) -> dict[str, np.ndarray]:
        """The arrays that change as the reservoir runs, apart from its weights."""
        found = {name: self.simulation.array(self.cells, name) for name in self.model.state}
        found["y"] = self.simulation.array(self.outputs, "y")
        return found

    def learned(self) -> dict[str, np.ndarray]:
        """What the readout has learned."""
        probes = {"w_out": (self.readout, "w")}
        if isinstance(self.readout, DeltaReadout):
            probes["average"] = (self.cells, "average")
            probes["offset"] = (self.outputs, "offset")
            probes["lessons"] = (self.outputs, "lessons")
        return {name: self.simulation.array(*probe) for name, probe in probes.items()}


def _neurons(model: CellModel, values: ReservoirValues, seed: int) -> NeuronGroup:
    """Each with its own leak and bias."""
    n = values.n_neurons
    numbers = model.numbers(values)
    names = [*model.state, "arriving", "drive", "leak", "bias"]
    if values.plasticity == "delta":
        names.append("average")
    equations = [f"{name} : 1" for name in names]
    equations += [f"{name} : 1 (shared)" for name in ("inhibition", "continuing", "listening")]
    cells = NeuronGroup(
        n, "\n".join(equations), threshold="s > 0", reset="", events={"sent": "s > 0"}, namespace=numbers
    )
    variables = numbers | {"jitter": generator(seed, "leak").uniform(-1, 1, n)}
    evaluate(model.code("time_constants"), variables)
    cells.leak = variables["leak"]
    cells.bias = generator(seed, "bias").normal(values.input_bias, values.bias_spread, n)
    return cells


def _update(model: CellModel, is_noisy: bool) -> str:
    """`continuing` is 0 on the first tick of a new sequence, which starts from rest. `listening` is 0
    while the spikes that arrive are still those of the sequence before.
    """
    restart = [
        f"{name} = continuing * {name} + (1 - continuing) * ({start})" for name, start in model.state.items()
    ]
    neuron = model.code("neuron", {"xi": "randn()" if is_noisy else "0"})  # the draws are most of its cost
    return "\n".join(
        [*restart, "arriving *= listening", neuron, model.code("trace"), "arriving = 0", "drive = 0"]
    )


def _recurrent(
    model: CellModel, cells: NeuronGroup, connections: Connections, numbers: dict[str, float], plastic: bool
) -> Synapses:
    on_pre = {"deliver": model.code("recurrence")}
    on_post = {}
    if plastic:
        on_pre["leaving"] = f"once = 1\n{model.code('recurrent_stdp')}"
        on_post["reaching"] = f"once = 1 - sign(s_pre)\n{model.code('recurrent_stdp')}"
    synapses = Synapses(
        cells,
        cells,
        "w : 1",
        on_pre=on_pre,
        on_post=on_post,
        on_event={"deliver": "sent"},
        delay=dict.fromkeys(on_pre | on_post, 0 * ms) | {"deliver": numbers["recurrent_delay"] * ms},
        namespace=numbers,
    )
    connect_sorted(synapses, connections.counts, connections.targets, w=connections.weights)
    if plastic:
        schedule(synapses.leaving, synapses.reaching)
    return synapses


def _packed_spikes(cells: NeuronGroup) -> tuple[NeuronGroup, Synapses]:
    """A group whose `word` holds the tick's spikes, one bit for each of 32 neurons."""
    words = NeuronGroup(math.ceil(len(cells) / 32), "word : integer")
    packing = Synapses(cells, words, "bit : integer", on_pre="word_post += bit", delay=0 * ms)
    numbers = np.arange(len(cells), dtype=np.int32)
    connect_sorted(packing, 1, numbers // 32, bit=np.int32(1) << (numbers % 32))
    schedule(words.run_regularly("word = 0"), packing.pre)
    return words, packing
