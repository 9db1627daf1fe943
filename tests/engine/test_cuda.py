"""The cuda target as far as it can be checked with no GPU.

Every test that takes `target` also runs the generated CUDA logic, built by g++ against a stand-in.
"""

import ctypes
import re
import shutil

import brian2
import numpy as np
import pytest
from brian2 import Hz, NeuronGroup, PoissonGroup, SpikeGeneratorGroup, Synapses, ms
from networks import every_feature

import reverie_brian as rb
from reverie_brian.engine.build.cache import cache_directory
from reverie_brian.engine.codegen.phases import is_serial
from reverie_brian.engine.cuda.shapes import Shape, Shapes
from reverie_brian.rules import load_declaration
from reverie_brian.synapses.batches import TrainBatch

needs_nvcc = pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc, from the CUDA toolkit")
RULES = [name for name in rb.built_in_models() if load_declaration(name).is_rule]


def network_of(name):
    with rb.Simulation("cuda") as simulation:
        cells, reward = (
            simulation.add(NeuronGroup(9, "g : 1 \n v : volt \n plateau : 1", threshold="g < 1", reset="")),
            simulation.add(PoissonGroup(1, 1 * Hz)),
        )
        for delay in (1 * ms, "j * ms"):
            inputs = {"reward": reward} if name == "reward" else {}
            on_pre = "g += w * release" if name == "short_term" else "g += w"
            simulation.add(
                rb.PlasticSynapses(cells, cells, name, on_pre=on_pre, axonal_delay=delay, inputs=inputs)
            ).connect()
    return simulation


MODELS = {
    **{name: lambda name=name: network_of(name) for name in RULES},
    "given times": lambda: (
        TrainBatch(rb.load_rule("calcium"), [(np.zeros(1), np.ones(1))], 2, "cuda")._simulation
    ),
    "lag network": lambda: rb.LagNetwork(4, coincidence_cells=9, target="cuda")._simulation,
    "delta readout": lambda: (
        rb.Reservoir(99, connection_probability=0.2, plasticity="delta", target="cuda")._simulation
    ),
    "ensemble": lambda: (
        rb.Ensemble(
            99, connection_probability=0.2, plasticity="recurrent_stdp", dtype=np.float32, target="cuda"
        )
        .lobes["Fast"]
        ._simulation
    ),
}


@needs_nvcc
@pytest.mark.parametrize("model", MODELS)
@pytest.mark.slow
def test_every_model_compiles_and_links_with_no_serial_pathway(model, monkeypatch):
    monkeypatch.setenv("REVERIE_BRIAN_CUDA_ARCH", "sm_90")
    simulation = MODELS[model]()
    simulation.prepare()
    assert b"sm_90" in simulation._plan.loop.path.read_bytes()
    pathways = [kernel for kernel in simulation._plan.kernels if kernel.template_name == "synapses"]
    assert pathways
    assert not any(map(is_serial, pathways))


@needs_nvcc
@pytest.mark.skipif(bool(shutil.which("nvidia-smi")), reason="needs a machine with no GPU")
@pytest.mark.slow
def test_every_kind_of_kernel_compiles_on_a_node_with_no_gpu(tmp_path, monkeypatch):
    monkeypatch.setenv("REVERIE_BRIAN_CUDA_ARCH", "sm_90")
    monkeypatch.setenv("REVERIE_BRIAN_CACHE", str(tmp_path))
    brian2.set_device("reverie_cuda", directory=str(tmp_path), run=False)
    objects, _ = every_feature(0)
    cells, inputs = objects[0], PoissonGroup(20, "10 * Hz * sin(t / second)")
    code = "drive = table(t, i % 2) + poisson(v) + exprel(v // 3) + sign(v) ** 3 + twice(randn()) % 0.3"
    cells.run_regularly(code)
    cells.namespace.update(table=brian2.TimedArray(np.ones((2, 2)), dt=1 * ms), twice=twice)
    objects += [inputs, brian2.SpikeMonitor(inputs[3:]), brian2.PopulationRateMonitor(cells)]
    objects += [brian2.StateMonitor(cells, "v", True), brian2.PoissonInput(cells, "v", 9, 1 * Hz, 0.1)]
    brian2.Network(objects, brian2.NetworkOperation(lambda: None)).run(1 * ms)
    (library,) = tmp_path.glob("*.so")
    assert b"sm_90" in library.read_bytes()


@brian2.implementation("cuda", "__host__ __device__ static double twice(double x) { return 2 * x; }")
@brian2.check_units(x=1, result=1)
def twice(x):
    raise NotImplementedError


twice.stateless = True


def test_a_users_cuda_function_stays_on_the_gpu(stand_in):
    with rb.Simulation("cuda") as simulation:
        cells = NeuronGroup(20, "v : 1")
        cells.run_regularly("v = twice(v + i)")
    simulation.run(2)
    assert (list(cells.v), simulation.uncompiled) == (list(range(0, 120, 6)), {})


def test_later_calls_allocate_nothing_and_copy_only_what_python_holds(stand_in):
    with rb.Simulation("cuda", dt=1 * ms) as simulation:
        cells = NeuronGroup(50, "v : 1\nu : 1\nunseen : 1", threshold="u > 0", reset="unseen += 1")
        cells.run_regularly("v += u")
        spikes = brian2.SpikeMonitor(cells)
    held = cells.v[:]

    def call():
        return simulation.run(3, feed={(cells, "u"): np.ones((3, 50))}, record=[(cells, "v")])

    call()
    allocations = ctypes.c_int.in_dll(simulation._plan.loop.library, "allocations")
    before = allocations.value
    held[0] = 100
    call()
    assert allocations.value == before > 0
    assert (held[0], held[1], spikes.num_spikes) == (103, 6, 300)
    assert (simulation._device.stored(cells.variables["unseen"])[0], cells.unseen[0]) == (0, 6)


@pytest.mark.parametrize("shuffle", range(3))
def test_the_order_of_threads_within_a_phase_changes_nothing(shuffle, stand_in, monkeypatch):
    def results():
        objects, probes = every_feature(shuffle)
        crowd = NeuronGroup(60, "", threshold="(i + t_in_timesteps) % 7 < 3", reset="")
        judge = NeuronGroup(2, "winner : integer\nmix : 1")
        race = Synapses(crowd, judge, on_pre={"pre": "winner_post = i", "mix": "mix_post = mix_post / 2 + i"})
        race.connect()
        monitors = brian2.SpikeMonitor(crowd[5:]), brian2.StateMonitor(judge, ["winner", "mix"], True)
        brian2.Network(objects, crowd, judge, race, monitors).run(20 * ms)
        probes += [(monitors[0], "i"), (monitors[1], "winner"), (monitors[1], "mix")]
        return [group.variables[name].get_value().copy() for group, name in probes]

    expected = results()
    monkeypatch.setenv("STAND_IN_SHUFFLE", str(shuffle))
    brian2.set_device("reverie_cuda")
    for ours, theirs in zip(results(), expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-10)


def test_two_inputs_that_add_to_one_variable_share_a_phase_only_with_atomics(stand_in, write):
    """The stand-in cannot interleave two threads, so this reads the code."""
    text = '[parameters]\n[state]\nd = {about = "Sum"}\n[events]\npre = "w += d"\n'
    text += 'reward = {do = "d += 1"}\npunishment = {do = "d -= 2"}'
    with rb.Simulation("cuda") as simulation:
        cells, signal = PoissonGroup(4, 0 * Hz), SpikeGeneratorGroup(1, [0], [0] * ms)
        inputs = {"reward": signal, "punishment": signal}
        synapses = rb.PlasticSynapses(cells, cells, write("two.toml", text), inputs=inputs)
        synapses.connect()
    simulation.run(1)
    assert set(synapses.rule_variable("d")[:]) == {-1}
    total = synapses.variables["d_stdp"]
    phases = [
        [piece for piece in pieces if total in piece.written]
        for pieces in simulation._plan.loop.stretches[0].turns
    ]
    (together,) = filter(None, phases)
    assert ["add_atomically" in piece.block.writer.vector_code for piece in together] == [True, True]


def counter(target="cuda"):
    with rb.Simulation(target) as simulation:
        simulation.add(NeuronGroup(1000, "v : 1")).run_regularly("v += 1")
    return simulation


def test_no_nvcc_is_one_message_and_never_a_fallback(monkeypatch, cli):
    monkeypatch.setenv("CUDACXX", "no-such-nvcc")
    status, out, err = cli("predict", "pair", "wang2005_hippocampal", "--target", "cuda")
    reading, message = err.splitlines()
    assert (status, out, reading.startswith("Read wang2005_hippocampal")) == (2, "", True)
    assert "needs NVIDIA's compiler nvcc" in message
    assert re.search(
        r"cpp +works .*\ncuda +does not work +The cuda target needs NVIDIA's compiler", cli("doctor")[1]
    )


@needs_nvcc
@pytest.mark.skipif(bool(shutil.which("nvidia-smi")), reason="needs a machine with no GPU")
@pytest.mark.slow
def test_no_gpu_is_one_message():
    with pytest.raises(rb.TargetError, match="needs an NVIDIA GPU"):
        counter().run(1)
    assert list(cache_directory().glob("*.cu"))


def test_too_little_gpu_memory_is_one_message(stand_in, monkeypatch):
    monkeypatch.setenv("STAND_IN_GPU_BYTES", "4000")
    with pytest.raises(rb.TargetError, match="ran out of memory"):
        counter().run(1)


# The ways in which stock brian2cuda is silently wrong.


def test_a_second_clock_leaves_delays_and_order_alone_after_64_seconds(target):
    with rb.Simulation(target) as simulation:
        source = simulation.add(SpikeGeneratorGroup(1, [0], [0] * ms, period=0.7 * ms))
        cell = simulation.add(NeuronGroup(1, "heard : integer\nslow : integer"))
        cell.run_regularly("slow += t_in_timesteps", dt=1 * ms)
        simulation.add(Synapses(source, cell, on_pre="heard = t_in_timesteps", delay=0.4 * ms)).connect()
    simulation.step = 700_000
    heard, slow = simulation.run(200, record=[(cell, "heard"), (cell, "slow")])
    assert list(np.unique(heard[4:])) == list(range(700_004, 700_200, 7))
    assert slow[-1] == sum(range(700_000, 700_200, 10))


def test_capital_letters_partial_assignments_and_second_runs_keep_their_values(target):
    with rb.Simulation(target) as simulation:
        cells = simulation.add(NeuronGroup(3, "U : 1\nStep : 1", name="Cells"))
        cells.run_regularly("U += Step")
    simulation.run(2, feed={(cells, "Step"): [[1, 2, 3]] * 2})
    simulation.array(cells, "U")[0] = 100
    simulation.run(1)
    with simulation:
        cells.U[[1]] = 200
    np.testing.assert_array_equal(simulation.run(1, record=[(cells, "U")])[0], [[102, 202, 12]])


def test_pathway_code_means_what_it_does_on_the_cpu(target):
    with rb.Simulation(target, dt=1 * ms) as simulation:
        source = simulation.add(SpikeGeneratorGroup(3, [0, 1, 2], [10] * 3 * ms))
        cells = simulation.add(NeuronGroup(3, "v : 1\nsum : 1\ncount : 1 (shared)"))
        cells.run_regularly("count += 1")
        on_pre = {
            "pre": "v_post += 1; seen = v_post",
            "draw": "drawn = rand()",
            "early": "at = t_in_timesteps",
        }
        synapses = simulation.add(
            Synapses(source, cells, "seen : 1\ndrawn : 1\nat : 1", on_pre=on_pre, delay={"pre": 5 * ms})
        )
        synapses.connect(j="i")
        synapses.early.when = "start"
        crowd = simulation.add(Synapses(source, cells))
        crowd.connect(n=400)
        crowd.run_regularly("sum_post += 1")
    simulation.run(30)
    assert (list(synapses.seen), list(synapses.at), len(set(synapses.drawn[:]))) == ([1] * 3, [11] * 3, 3)
    assert (cells.count[:], list(cells.sum)) == (30, [36_000] * 3)


def test_single_precision_leaves_time_and_integers_exact(target):
    with rb.Simulation(target, dt=1 * ms, dtype=np.float32) as simulation:
        cells = simulation.add(NeuronGroup(1, "big : integer\nrest : integer\nstep : integer\nx28e2 : 1"))
        cells.big = 123_456_789
        cells.run_regularly("rest = big % 1000; step = timestep(t, dt); x28e2 += 0.5")
    simulation.step = 19_999_901
    rest, step = simulation.run(99, record=[(cells, "rest"), (cells, "step")])
    assert (set(rest.ravel()), list(step.ravel()), cells.x28e2[0]) == (
        {789},
        list(range(19_999_901, 20_000_000)),
        49.5,
    )


@pytest.mark.parametrize("threads", [1, 1500, 8192, 10**6])
@pytest.mark.parametrize("in_crews", [False, True])
def test_every_shape_gives_the_same_run(target, threads, in_crews, monkeypatch):
    def run(target):
        with rb.Simulation(target, seed=1) as simulation:
            inputs = PoissonGroup(600, 80 * Hz)
            cells = NeuronGroup(
                700, "dv/dt = -v / (9 * ms) : 1", threshold="v > 1", reset="v = 0", refractory=1 * ms
            )
            synapses = rb.PlasticSynapses(
                inputs, cells, "triplet", on_pre="v += w / 4", axonal_delay=0.3 * ms
            )
            synapses.connect("(i * 7 + j) % 40 == 0")
            spikes = brian2.SpikeMonitor(cells)
        simulation.run(300)
        return list(spikes.i), synapses.w[:]

    if target != "cuda":
        pytest.skip("Only the GPU has shapes.")
    monkeypatch.setattr(Shapes, "take", lambda self, ticks, advance: advance(Shape(threads, in_crews), ticks))
    (spikes, weights), (expected_spikes, expected_weights) = run("cuda"), run("cpp")
    assert len(spikes) > 100
    assert spikes == expected_spikes
    np.testing.assert_allclose(weights, expected_weights, rtol=1e-10)


def test_trials_of_shapes_take_each_tick_once_and_keep_the_quickest(monkeypatch):
    shapes, taken, now = Shapes(10**6), [], [0.0]
    monkeypatch.setattr("time.perf_counter", lambda: now[0])

    def advance(shape, ticks):
        taken.append(ticks)
        now[0] += ticks * {8192: 1, 512: 9}.get(shape.threads, 2)
        return False

    for _ in range(9):
        shapes.take(700, advance)
    assert (sum(taken), min(taken) > 0, shapes.best) == (6300, True, Shape(8192, True))
