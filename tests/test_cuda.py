"""The cuda target as far as it can be checked with no GPU.

Every test that takes `target` also runs the generated CUDA logic, built by g++ against a stand-in.
"""

import re
import shutil

import brian2
import numpy as np
import pytest
from brian2 import Hz, NeuronGroup, PoissonGroup, SpikeGeneratorGroup, Synapses, ms

import reverie_brian as rb
from reverie_brian.engine.compilers import cache_directory
from reverie_brian.rules import load_declaration
from reverie_brian.synapses.exact import TrainBatch

needs_nvcc = pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc, from the CUDA toolkit")
RULES = [name for name in rb.built_in_models() if load_declaration(name).is_rule]


def network_of(name):
    with rb.Simulation("cuda") as simulation:
        cells, reward = (
            simulation.add(NeuronGroup(9, "g : 1", threshold="g < 1", reset="")),
            simulation.add(PoissonGroup(1, 1 * Hz)),
        )
        for delay in (1 * ms, "j * ms"):
            inputs = {"reward": reward} if name == "reward" else {}
            simulation.add(
                rb.PlasticSynapses(cells, cells, name, on_pre="g += w", axonal_delay=delay, inputs=inputs)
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
def test_every_model_compiles_and_links_with_no_serial_pathway(model, monkeypatch):
    monkeypatch.setenv("REVERIE_BRIAN_CUDA_ARCH", "sm_90")
    simulation = MODELS[model]()
    simulation.prepare()
    assert b"sm_90" in simulation._engine.path.read_bytes()
    pathways = [code.code for _, code in simulation._engine.schedule if code.template_name == "synapses"]
    assert pathways
    assert all("_threads = _THREADS" in code for code in pathways)


@needs_nvcc
def test_the_device_builds_a_users_script_with_no_preferences(tmp_path, monkeypatch):
    monkeypatch.setenv("REVERIE_BRIAN_CUDA_ARCH", "sm_90")
    preferences = dict(brian2.prefs)
    brian2.set_device("reverie_cuda", directory=str(tmp_path), run=False)
    brian2.seed(np.int64(3))
    inputs, cells = (
        PoissonGroup(20, 10 * Hz),
        NeuronGroup(5, "dv/dt = -v / (9 * ms) : 1", threshold="v > 1", reset="v = 0"),
    )
    synapses = rb.PlasticSynapses(inputs, cells, "triplet", on_pre="v += w", dendritic_delay=1 * ms)
    synapses.connect(p=0.5)
    synapses.delay = "rand() * 5 * ms"
    brian2.Network(inputs, cells, synapses).run(1 * ms)
    assert b"sm_90" in (tmp_path / "main").read_bytes()
    serial = re.compile("Synaptic effects modify (source|target)")
    assert not [file for file in tmp_path.rglob("*.cu") if serial.search(file.read_text())]
    assert all(brian2.prefs[k] == v for k, v in preferences.items())


def counter(target="cuda"):
    with rb.Simulation(target) as simulation:
        simulation.add(NeuronGroup(1000, "v : 1")).run_regularly("v += 1")
    return simulation


def test_no_nvcc_is_one_message_and_never_a_fallback(monkeypatch, cli):
    monkeypatch.setenv("CUDACXX", "no-such-nvcc")
    status, out, err = cli("predict", "pair", "wang2005_hippocampal", "--target", "cuda")
    assert (status, out, err.count("\n"), "needs NVIDIA's compiler nvcc" in err) == (2, "", 1, True)
    assert re.search(
        r"cpp +works .*\ncuda +does not work +The cuda target needs NVIDIA's compiler", cli("doctor")[1]
    )


@needs_nvcc
@pytest.mark.skipif(bool(shutil.which("nvidia-smi")), reason="needs a machine with no GPU")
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
