"""Trial loops: `store` and `restore`, parameters that change between trials, and the standalone devices.

The reference is a network that is built afresh and never restored, or an oracle.
"""

import gc
import re
import runpy
import shutil
import subprocess
import sys
from importlib.util import find_spec
from math import exp, inf
from pathlib import Path

import brian2
import numpy as np
import pytest
from brian2 import BrianObjectException, Network, SpikeGeneratorGroup, ms
from oracles import final_weight

import reverie_brian as rb
from reverie_brian.engine import sources
from reverie_brian.rules import load_declaration

RULES = [name for name in rb.built_in_models() if load_declaration(name).is_rule]
TRAINS = {"pre": ([2, 9, 17, 26], [4, 5, 21]), "post": ([6, 12, 24], [3, 10, 19, 30]), "reward": ([8, 22],)}


@pytest.fixture(autouse=True)
def _coarse_steps(_stock_brian):
    brian2.defaultclock.dt = 1 * ms


def load(rule, **values):
    """Noise would differ from one trial to the next."""
    return rb.load_rule(rule, **({"sigma": 0} if rule == "calcium" else {}), **values)


def cells(name):
    units = [unit for unit, train in enumerate(TRAINS[name]) for _ in train]
    return SpikeGeneratorGroup(len(TRAINS[name]), units, np.concatenate(TRAINS[name]) * ms, name=name)


def build(rule="pair", connect=True, **options):
    rule, groups = load(rule), {name: cells(name) for name in TRAINS}
    if rule.dynamics.reads:
        signals = {"v": "(-50 + 20 * sin(t / (3 * ms))) * mV", "plateau": "int(t > 8.5 * ms)"}
        reads = {read.variable: signals[read.variable] for read in rule.dynamics.reads.values()}
        options = {"reads": reads, "on_post": "unused = 0", **options}
    if not rule.dynamics.changes_weight:
        rule = rb.load_rule(["pair", rule])
    inputs = {"reward": groups["reward"]} if rule.name == "reward" else {}
    synapses = rb.PlasticSynapses(groups["pre"], groups["post"], rule, inputs=inputs, name="s", **options)
    if connect:
        synapses.connect()
    return Network(*groups.values(), synapses), synapses


def outcome(network, synapses):
    network.run(40 * ms - network.t)
    return list(synapses.w[:])


def by_oracle(rule, axonal=(0, 0, 0, 0), dendritic=0):
    pairs = [(np.array(pre) / 1e3, np.array(post) / 1e3) for pre in TRAINS["pre"] for post in TRAINS["post"]]
    weights = [
        final_weight(rb.load_rule(rule), pre, post, delay / 1e3, dendritic / 1e3)
        for (pre, post), delay in zip(pairs, axonal, strict=True)
    ]
    return pytest.approx(weights, abs=1e-12)


@pytest.mark.parametrize("rule", RULES)
def test_every_trial_from_a_state_before_the_first_run_is_the_same(rule):
    network, synapses = build(rule, axonal_delay=3 * ms, dendritic_delay="(0.6 + j) * ms")
    network.store()
    first = outcome(network, synapses)
    assert first != [synapses.rule.w0] * 4
    synapses.freeze()
    network.restore()
    assert outcome(network, synapses) == first


def test_delays_and_connections_can_change_after_restoring_the_start():
    network, synapses = build("triplet", connect=False, dendritic_delay=2 * ms)
    network.store("empty")
    synapses.connect(i=0, j=0)
    network.store("one")
    outcome(network, synapses)

    network.restore("one")
    synapses.connect(i=[0, 1, 1], j=[1, 0, 1])
    network.store("four")
    synapses.axonal_delay = [1, 7, 0, 4] * ms
    assert outcome(network, synapses) == by_oracle("triplet", [1, 7, 0, 4], 2)

    network.restore("four")
    synapses.axonal_delay = 5 * ms
    assert outcome(network, synapses) == by_oracle("triplet", [5] * 4, 2)
    assert "held" not in synapses.pre.code  # the traces are shared again

    network.restore("empty")
    synapses.connect()
    assert outcome(network, synapses) == by_oracle("triplet", dendritic=2)


def test_synapses_that_are_never_frozen_do_not_test_for_it():
    network, synapses = build()
    network.store()
    network.restore()
    outcome(network, synapses)
    assert "stdp_frozen" not in synapses.variables


STAGES = [
    lambda network, synapses: setattr(synapses, "dendritic_delay", "(1 + 4 * j) * ms"),
    lambda network, synapses: network.run(11 * ms),
    lambda network, synapses: synapses.freeze("i == 0"),
]


@pytest.mark.parametrize("rule", ["pair", "calcium", "reward"])
def test_a_file_loads_into_a_network_that_is_behind_it_or_ahead_of_it(rule, tmp_path):
    def after(stages):
        built = build(rule, axonal_delay=3 * ms)
        for stage in STAGES[:stages]:
            stage(*built)
        return built

    file, ahead = str(tmp_path / "state"), after(len(STAGES))
    for stages in range(len(STAGES) + 1):
        original = after(stages)
        original[0].store(filename=file)
        expected = outcome(*original)
        for network, synapses in (after(0), ahead):
            network.restore(filename=file)
            assert outcome(network, synapses) == expected


def random_step(rng, network, synapses, grows):
    """Something that a script may do now, as a function of a network and its synapses."""
    number, where = int(rng.integers(1, 7)), str(rng.choice(["True", "i == 0", "j == 1"]))
    side = str(rng.choice(["axonal_delay", "dendritic_delay"]))
    steps = [
        lambda n, s: s.freeze(where),
        lambda n, s: s.resume(where),
        lambda n, s: setattr(s, "w_max_stdp", 4 + number + 10 * (n.t > 0 * ms)),  # above every weight
    ]
    if network.t < 30 * ms:
        steps += [lambda n, s: n.run(number * ms)] * 3
    if network.t == 0 * ms:
        steps.append(lambda n, s: setattr(s, side, number * ms))
        steps.append(lambda n, s: setattr(s, side, f"(0.4 + i + {number} * j) * ms"))
    if network.t == 0 * ms or (grows and not synapses.rule.dynamics.inputs):
        steps.append(lambda n, s: s.connect(i=number % 2, j=1))
    return steps[rng.integers(len(steps))]


@pytest.mark.parametrize("grows", [False, True])
@pytest.mark.parametrize("rule", RULES)
@pytest.mark.slow
def test_any_path_through_stored_states_equals_the_straight_path(rule, grows, tmp_path):
    rng, file = np.random.default_rng([RULES.index(rule), grows]), str(tmp_path / "states")
    options = {"grows": grows, "axonal_delay": 2 * ms}
    network, synapses = build(rule, **options)
    history, stored = [], []
    for _ in range(7):
        network.store(str(len(stored)))
        network.store(str(len(stored)), filename=file)
        stored.append(list(history))
        if rng.random() < 0.6:
            chosen = rng.integers(len(stored))
            history = list(stored[chosen])
            in_memory = str(chosen) in network._stored_state and rng.random() < 0.6
            if not in_memory and rng.random() < 0.5:
                network, synapses = build(rule, **options)
            network.restore(str(chosen), filename=None if in_memory else file)
        for _ in range(2):
            history.append(random_step(rng, network, synapses, grows))
            history[-1](network, synapses)
    found = outcome(network, synapses)

    straight = build(rule, **options)
    for step in history:
        step(*straight)
    assert found == outcome(*straight)
    assert synapses.rule == straight[1].rule


def test_freezing_does_not_count_as_assigning_the_weights():
    _, synapses = build()
    synapses.freeze()
    synapses.w_max_stdp = 4
    assert list(synapses.w[:]) == [2] * 4


ACTIONS = {
    "freeze": lambda s: s.freeze("j == 0"),
    "resume": lambda s: s.resume(),
    "assign": lambda s: setattr(s, "w", 1),
    "halve": lambda s: s.set_weight_matrix(s.weight_matrix() / 2),
    "read": lambda s: setattr(s, "w", s.w[:] / 2),
    "parameter": lambda s: setattr(s, "tau_w_stdp", 30 * ms),
}


@pytest.mark.parametrize("action", ACTIONS)
@pytest.mark.parametrize("on", ["runtime", "reverie_cpp"])
@pytest.mark.slow
def test_an_operation_acts_on_a_drifting_rule_as_if_between_runs(action, on):
    brian2.set_device(on)
    brian2.defaultclock.dt = 1 * ms
    (network, synapses), (halted, expected) = build("reward"), build("reward")
    for own in (synapses, expected):
        own.freeze("i == 1")

    def operation(t):
        if t > 0 * ms:
            ACTIONS[action](synapses)
        else:
            synapses.weight_matrix()  # catching up once must not stand for the whole run

    network.add(brian2.NetworkOperation(operation, dt=35 * ms))
    halted.run(35 * ms)
    ACTIONS[action](expected)
    assert outcome(network, synapses) == pytest.approx(outcome(halted, expected), abs=1e-14)


def test_a_synapse_grown_again_after_a_restore_starts_afresh():
    network, synapses = build(grows=True, axonal_delay="2.4 * ms")
    network.run(11 * ms)
    network.store()
    for _ in range(2):
        synapses.connect(i=0, j=0)
        assert outcome(network, synapses)[4] == pytest.approx(
            final_weight(synapses.rule, np.array([0.019, 0.028]), np.array([0.012, 0.024])), abs=1e-12
        )
        synapses.freeze()
        network.restore()


@pytest.mark.parametrize("start", [0, 7])
def test_lag_synapses_and_readouts_restore_too(start, tmp_path):
    def made():
        group = cells("pre")
        lags = rb.LagSynapses(group, tick=2 * ms, name="lags")
        lags.connect()
        readout = rb.TraceReadout(group, 2, tick=2 * ms, w_out=np.full((2, 2), 0.1), name="readout")
        return Network(group, lags, readout), lags, readout

    def learned(network, lags, readout):
        network.run(40 * ms - network.t)
        return [lags.lag_weights.tolist(), readout.w_out.tolist(), readout.trace.tolist()]

    used, file = made(), str(tmp_path / "state")
    if start:
        used[0].run(start * ms)
    used[0].store(filename=file)
    expected = learned(*used)
    assert np.any(expected[0])
    used[1].freeze()
    for parts in (used, made()):
        parts[0].restore(filename=file)
        assert learned(*parts) == expected


# Parameters


@pytest.mark.parametrize(
    ("rule", "name", "value"),
    [
        ("pair", "a_plus", 0.03),
        ("pair", "tau_plus", 7 * ms),
        ("pair", "axonal_delay", 5 * ms),
        ("pair", "dendritic_delay", 4 * ms),
        ("pair", "w0", 0.2),
        ("pair", "w_max", 3),
        ("pair", "w_min", -inf),
        ("calcium", "D", 1 * ms),
        ("reward", "d_reward", 0.1),
    ],
)
@pytest.mark.parametrize("precision", [np.float64, np.float32])
def test_an_assigned_parameter_acts_as_in_load_rule_until_a_restore(rule, name, value, precision):
    brian2.prefs.core.default_float_dtype = precision
    network, synapses = build(rule)
    network.store()
    synapses.rule_variable(name)[:] = value
    changed = load(rule, **{name: value})
    assert outcome(network, synapses) == outcome(*build(changed))
    assert synapses.rule == changed
    network.restore()
    assert synapses.rule == load(rule)


@pytest.mark.parametrize(
    "assign",
    [
        lambda s: setattr(s, "axonal_delay_stdp", 5 * ms),
        lambda s: setattr(s, "axonal_delay_stdp_", 0.005),
        lambda s: setattr(s, "axonal_delay_stdp", "5 * ms"),
        lambda s: s.set_states({"axonal_delay_stdp": 5 * ms}),
        lambda s: s.variables["axonal_delay_stdp"].set_value(0.005),
    ],
)
def test_every_way_to_write_a_parameter_applies_it(assign):
    network, synapses = build(axonal_delay=1 * ms)
    assign(synapses)
    assert outcome(network, synapses) == by_oracle("pair", [5] * 4)


def test_new_bounds_leave_assigned_weights_alone():
    network, synapses = build()
    synapses.w = 0.5
    top = 2  # noqa: F841  (found by name)
    synapses.rule_variable("w_max")[:] = "top"
    assert list(synapses.w) == [0.5] * 4
    synapses.w = 1
    network.run(20 * ms)
    assert outcome(network, synapses) == by_oracle(rb.load_rule("pair", w_max=2))
    synapses.w_max_stdp = 0.25
    with pytest.raises(BrianObjectException) as error:
        network.run(1 * ms)
    assert "0 to 0.25" in str(error.value.__cause__)


@pytest.mark.parametrize(
    ("name", "value", "has_run", "message"),
    [
        ("tau_ca", 0 * ms, False, "must be positive"),
        ("c_pre", -1, False, "at least 0"),
        ("w_max", -1, False, "below w_max|outside the bounds"),
        ("w0", 2, False, "outside the bounds"),
        ("w0", 0.2, False, "before you assign weights"),
        ("w0", 0.2, True, "Assign w instead"),
        ("D", 1 * ms, True, "before the first run"),
        ("axonal_delay", 1 * ms, True, "before the first run"),
    ],
)
def test_a_refused_parameter_changes_nothing(name, value, has_run, message):
    rule = rb.load_rule("calcium", w_min=0, w_max=1)
    network, synapses = build(rule)
    synapses.w[0] = 0.4
    if has_run:
        network.run(1 * ms)
    with pytest.raises(rb.InputError, match=message):
        synapses.rule_variable(name)[:] = value
    assert synapses.rule == rule
    assert float(synapses.rule_variable(name)[:]) == synapses.rule.numbers[name]


def test_what_cannot_be_assigned_names_the_remedy():
    _, synapses = build("calcium")
    with pytest.raises(rb.InputError, match="load_rule"):
        synapses.rule_variable("pairing")
    with pytest.raises(rb.InputError, match=r"rule_variable\('D'\)"):
        synapses.influx_stdp.delay = 1 * ms


# What a device that skips `before_run` relies on


@pytest.mark.parametrize("rule", ["pair", "calcium", "reward"])
def test_later_trials_prepare_and_settle_without_generating_code(rule, monkeypatch):
    network, synapses = build(rule, axonal_delay="(0.6 + j) * ms", dendritic_delay=1 * ms)
    network.store()
    expected, code = outcome(network, synapses), synapses.pre.code
    with monkeypatch.context() as patch:
        patch.setattr(brian2.get_device(), "code_object", None)
        patch.setattr(sources, "_check_spikes", None)
        network.restore()
        synapses.refresh()
        synapses.refresh()
        synapses.after_run()
    assert synapses.pre.code is code
    assert list(synapses.axonal_delay / ms) == [1, 2, 1, 2]
    assert outcome(network, synapses) == expected


def test_new_spikes_are_checked_again():
    network, synapses = build()
    network.run(1 * ms)
    synapses.source.set_spikes([0, 1, 0], [5.1, 5.2, 5.3] * ms)
    with pytest.raises(rb.InputError, match="spikes twice"):
        synapses.refresh()


# Standalone devices


@pytest.mark.slow
def test_the_manuals_standalone_sweep_and_its_refusals(quick_compile, capfd):
    page = (Path(__file__).parents[2] / "docs/networks.md").read_text(encoding="utf-8")
    Path("standalone.py").write_text(re.search(r"(?s)```text standalone.py\n(.*?)```", page)[1])
    script = runpy.run_path("standalone.py")
    assert script["weights"] == pytest.approx([0.5 + a * exp(-5 / 20) for a in (0.01, 0.02)], abs=1e-12)
    for name, value, message in [
        ("axonal_delay", 1 * ms, "axonal_delay of .* load_rule"),
        ("w0", 0.2, "w0 of .* load_rule"),
        ("w_max", 2, "w_max of .* load_rule"),
        ("tau_plus", 0 * ms, "tau_plus of .* outside its range"),
    ]:
        with pytest.raises(RuntimeError):
            brian2.device.run(run_args={script["synapses"].rule_variable(name): value})
        assert re.search(message, capfd.readouterr().err)


@pytest.mark.parametrize(("rule", "name", "value"), [("calcium", "D", 2 * ms), ("reward", "w_max", 3)])
@pytest.mark.slow
def test_a_standalone_program_agrees_with_the_runtime(rule, name, value, quick_compile):
    def two_runs():
        network, synapses = build(rule, axonal_delay="(0.6 + j) * ms", dendritic_delay=1 * ms)
        synapses.rule_variable(name)[:] = value
        network.run(15 * ms)
        synapses.freeze("i == 0")
        network.run(25 * ms)
        return network, synapses

    expected = two_runs()[1].w[:].copy()
    brian2.set_device("cpp_standalone", build_on_run=False)
    brian2.defaultclock.dt = 1 * ms
    _network, synapses = two_runs()
    brian2.device.build(directory="output", with_output=False)
    np.testing.assert_allclose(synapses.w[:], expected, rtol=0, atol=1e-12)


CUDA_SCRIPT = """
import brian2cuda
from brian2 import *
import reverie_brian as rb

backend = prefs.devices.cuda_standalone.cuda_backend
backend.detect_gpus, backend.gpu_id, backend.compute_capability = False, 0, 9.0
set_device("cuda_standalone", build_on_run=False)
inputs, reward = PoissonGroup(20, 10 * Hz), PoissonGroup(1, 1 * Hz)
cells = NeuronGroup(5, "v : 1", threshold="v > 1", reset="v = 0")
synapses = rb.PlasticSynapses(
    inputs, cells, "reward", on_pre="v += w", dendritic_delay=1 * ms, inputs={"reward": reward}
)
synapses.connect(p=0.5)
synapses.delay = "rand() * 5 * ms"
synapses.freeze("i == 0")
run(1 * ms)
device.build(directory=".", compile=False, run=False)
"""


def as_one_file(project):
    """brian2cuda's sources joined, because nvcc spends ten seconds on Thrust's headers in each."""
    include = re.compile(r"(?m)^\s*#include.*$")
    top_level = ("objects", "network", "rand", "run", "synapses_classes", "main")
    files = [project / f"{name}.cu" for name in top_level]
    code_objects = sorted(project.glob("code_objects/*.cu"), key=lambda f: f.name.startswith("after_run_"))
    lines = [line for file in files + code_objects for line in include.findall(file.read_text())]
    lines = list(dict.fromkeys(line.strip() for line in lines))
    lines += [include.sub("", file.read_text()) for file in files]
    for file in code_objects:  # they all define the same private names
        text, space = include.sub("", file.read_text()), f"in_{file.stem.removeprefix('after_run_')}"
        lines.append(f"namespace {space} {{\n{text}\n}}")
        lines += [f"#undef {macro}" for macro in re.findall(r"#define\s+(\w+)", text)]
        for entry in re.findall(r"(?m)^void (_(?:run|before_run|after_run|debugmsg)_\w+)\(\)", text):
            lines.append(f"void {entry}() {{ {space}::{entry}(); }}")
    return "\n".join(lines)


def curand_flags():
    """For the cuRAND in NVIDIA's wheel if that is installed, and otherwise for the toolkit's."""
    for folder in sys.path:
        for header in Path(folder).glob("nvidia/*/include/curand.h"):
            return [f"-isystem={header.parent}", f"-Xlinker={header.parent.parent}/lib/libcurand.so.10"]
    return ["-lcurand"]


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc, from the CUDA toolkit")
@pytest.mark.skipif(not find_spec("brian2cuda"), reason="needs the cuda extra")
def test_brian2cuda_compiles_and_links_it_with_no_serial_pathway(tmp_path):
    (tmp_path / "script.py").write_text(CUDA_SCRIPT)
    subprocess.run([sys.executable, "script.py"], cwd=tmp_path, check=True)
    for file in tmp_path.glob("code_objects/*.cu"):
        # The reward's relay needs no atomics to use many threads: it has one delay, and no pair twice.
        serial = "source" if "reward_in" in file.name else "source|target"
        assert not re.search(f"Synaptic effects modify ({serial})", file.read_text()), file.name
    (tmp_path / "all.cu").write_text(as_one_file(tmp_path))
    flags = ["-w", "-I.", "-std=c++17", "-arch=sm_90", "-rdc=true", *curand_flags()]
    subprocess.run(["nvcc", *flags, "all.cu", "-o", "main"], cwd=tmp_path, check=True)
    assert b"sm_90" in (tmp_path / "main").read_bytes()


@pytest.mark.parametrize("chosen", ["runtime", "reverie_cpp"])
def test_a_first_freeze_in_a_network_operation_takes_effect(chosen):
    brian2.set_device(chosen)
    pre, post = (brian2.SpikeGeneratorGroup(1, [0], [time] * ms) for time in (10, 20))
    synapses = rb.PlasticSynapses(pre, post, "pair")
    synapses.connect(n=2)
    operation = brian2.NetworkOperation(lambda: synapses.freeze(0), dt=15 * ms)
    network = brian2.Network(pre, post, synapses, operation)
    network.store()
    for _ in range(2):
        network.restore()
        network.run(30 * ms)
        assert list(synapses.w) == pytest.approx([0.5, 0.5 + 0.01 * np.exp(-0.5)])


def test_a_first_freeze_elsewhere_in_a_run_is_refused():
    brian2.set_device("reverie_cpp")
    cells = brian2.SpikeGeneratorGroup(1, [], [] * ms)
    synapses = rb.PlasticSynapses(cells, cells, "pair")
    synapses.connect()

    class Freezer(brian2.BrianObject):
        def run(self):
            synapses.freeze()

    gc.collect()  # of other tests' network operations
    with pytest.raises(rb.InputError, match=r"call resume\(\) once"):
        brian2.Network(cells, synapses, Freezer()).run(1 * ms)
