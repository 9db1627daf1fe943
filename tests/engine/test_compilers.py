"""Other compilers, other processors, and no usable compiler at all."""

import os
import shutil
import subprocess
from pathlib import Path

import brian2
import numpy as np
import pytest
from brian2 import Hz, Network, NeuronGroup, PoissonGroup, SpikeGeneratorGroup, SpikeMonitor, ms
from forced_workers import forced_workers
from networks import every_feature

import reverie_brian as rb
from reverie_brian.engine.build.compilers import Compiler, cpp_compiler, tuned_compiler

FOR_ARM = "aarch64-linux-gnu-g++"


def require(command):
    probe = [*command.split(), "-x", "c++", "-E", "-include", "cmath", os.devnull]
    if not shutil.which(probe[0]) or subprocess.run(probe, capture_output=True).returncode:
        assert not os.environ.get("REVERIE_BRIAN_NO_SKIPS"), f"{command} does not run"
        pytest.skip(f"needs {command}")


@pytest.fixture(params=["g++", "clang++", "clang++ -stdlib=libc++", "g++ -mno-avx"])
def compiler(request, monkeypatch):
    require(request.param)
    monkeypatch.setenv("CXX", request.param)
    brian2.set_device("reverie_cpp")


@pytest.mark.parametrize(("dtype", "reach"), [(np.float64, 760), (np.float32, 115)])
def test_exp_is_within_one_unit_in_the_last_place(compiler, dtype, reach):
    brian2.prefs.core.default_float_dtype = dtype
    rng = np.random.default_rng(0)
    x = np.r_[
        rng.uniform(-reach, reach, 100_000), rng.normal(size=100_000), 0, np.nan, np.inf, -np.inf
    ].astype(dtype)
    cells = NeuronGroup(len(x), "x : 1\ny : 1")
    cells.x = x
    cells.run_regularly("y = exp(x)")
    Network(cells).run(0.1 * ms)
    y = cells.y[:]
    with np.errstate(all="ignore"):
        exact = np.exp(x.astype(np.longdouble))
        finite = np.isfinite(exact.astype(dtype))
    normal = finite & (exact >= np.finfo(dtype).tiny)
    assert np.max(abs(y[normal] - exact[normal]) / np.spacing(y[normal])) < 1
    assert not y[finite & ~normal].any()  # there are no denormal results
    assert np.all(y[~finite & ~np.isnan(x)] == np.inf)
    np.testing.assert_array_equal(y[-4:], [1, np.nan, np.inf, 0])


def test_poisson_rates_a_rule_nan_and_infinite_bounds(compiler):
    brian2.seed(1)
    rates = np.repeat([0, 20, 100], 500)
    groups = [
        PoissonGroup(1500, r) for r in (rates * Hz, 20 * rates * Hz, "200 * Hz * int(t > 100 * ms)", 1 * Hz)
    ]
    groups[3].run_regularly("rates = 200 * Hz * int(t > 100 * ms)")
    monitors = [SpikeMonitor(group) for group in groups]
    odd = NeuronGroup(21, "v : 1")
    odd.v = [np.nan, -np.inf, np.inf] * 7
    odd.run_regularly("v = clip(v, -inf, 1)")
    pair = SpikeGeneratorGroup(2, [0, 1], [10, 20] * ms)
    synapse = rb.PlasticSynapses(pair, pair, "pair")
    synapse.connect(i=0, j=1)
    Network(groups, monitors, odd, pair, synapse).run(200 * ms)
    for monitor, expected in zip(monitors, (rates, 20 * rates, [100] * 3, [100] * 3), strict=True):
        counts, mean = monitor.count[:].reshape(3, -1), np.reshape(expected, (3, -1))[:, 0] * 0.2
        assert np.all(abs(counts.mean(axis=1) - mean) <= 4 * np.sqrt(mean / 500))
    assert np.var(monitors[0].count[1000:]) == pytest.approx(20, rel=0.25)
    np.testing.assert_array_equal(odd.v[:], [np.nan, -np.inf, 1] * 7)
    assert synapse.w[0] == pytest.approx(0.5 + 0.01 * np.exp(-0.5))


def mixed_network():
    """Every kind of pathway, and a function that needs the C++ library. Returns the final state."""

    @brian2.implementation("cpp", "double half(double x) { return std::vector<double>(2, x / 2).back(); }")
    @brian2.check_units(x=1, result=1)
    def half(x):
        return x / 2

    objects, probes = every_feature(0)
    objects[0].namespace["half"] = half
    objects[0].run_regularly("drive = 1 + half(drive) + 0.01 * sin(v) * log(drive)", dt=1 * ms)
    Network(objects).run(20 * ms)
    return np.concatenate([group.state(name, use_units=False)[:] for group, name in probes])


def divided_network():
    """Noise, plasticity and delays, shared among workers. Returns the weights."""
    brian2.seed(1)
    equation = "dv/dt = (1.1 - v) / (5*ms) + 0.1 * xi / sqrt(ms) : 1"
    cells = NeuronGroup(200, equation, threshold="v > 1", reset="v = 0", method="euler")
    synapses = rb.PlasticSynapses(cells, cells, "triplet", on_pre="v += 0.001 * w", axonal_delay=1 * ms)
    synapses.connect("(i + j) % 3 == 0")
    drive = brian2.PoissonInput(cells, "v", 100, 10 * Hz, 0.01)
    with forced_workers() as calls:
        Network(cells, synapses, drive).run(30 * ms)
    assert calls or brian2.get_device().compiles_nothing
    return synapses.w[:]


@pytest.mark.slow
def test_a_mixed_network_agrees_with_brians_runtime(compiler):
    found = mixed_network()
    assert not brian2.get_device().uncompiled
    brian2.set_device("runtime")
    np.testing.assert_allclose(found, mixed_network(), rtol=1e-10)


@pytest.mark.filterwarnings("ignore:reverie_cpp will run in NumPy")
def test_a_divided_network_agrees_with_numpy(compiler, monkeypatch):
    found = divided_network()
    monkeypatch.setenv("CXX", "no-such-compiler")
    brian2.set_device("reverie_cpp")
    assert np.ptp(found) > 0
    np.testing.assert_allclose(found, divided_network(), rtol=1e-10)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.slow
def test_the_generated_code_compiles_for_arm(dtype, monkeypatch):
    require(FOR_ARM)
    for_arm, sources, build = tuned_compiler(FOR_ARM), set(), Compiler.library
    brian2.prefs.core.default_float_dtype = dtype
    brian2.set_device("reverie_cpp")

    def build_and_keep(self, source, *options):
        sources.add(source)
        return build(self, source, *options)

    monkeypatch.setattr(Compiler, "library", build_and_keep)
    mixed_network()
    divided_network()
    rb.Reservoir(99, dtype=dtype, plasticity="recurrent_stdp", target="cpp").run(np.ones((2, 14)))
    rb.LagNetwork(4, target="cpp").run(np.eye(4))
    assert len(sources) >= 5
    for source in sources:
        header = build(for_arm, source, ["-Wl,--no-undefined"]).read_bytes()[:20]
        assert header[18] == 183  # ELF's number for aarch64


def script(folder, text):
    """A compiler that is a shell script, in a folder whose name has a space."""
    path = Path(folder, "my tools", "c++")
    path.parent.mkdir()
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return str(path)


def test_a_flag_that_the_compiler_refuses_is_left_out(tmp_path, monkeypatch):
    refusing = 'case "$*" in *=native*|*-fopenmp-simd*) exit 1;; esac; exec c++ "$@"'
    monkeypatch.setenv("CXX", script(tmp_path, refusing))
    brian2.set_device("reverie_cpp")
    cells = NeuronGroup(1, "dv/dt = (1 - v) / ms : 1", method="exact")
    Network(cells).run(1 * ms)
    assert cells.v[0] == pytest.approx(1 - np.exp(-1))
    assert not brian2.get_device().uncompiled
    assert "-march=native" not in cpp_compiler().command


UNUSABLE = {
    "other options": ("exit 2", "does not take the options"),
    "no linker": (
        'case "$*" in *-shared*) echo "cannot find ld" >&2; exit 1;; esac; exec c++ "$@"',
        "find ld",
    ),
    "another processor": (
        'case "$*" in *-shared*) for last; do :; done; echo no > "$last";; *) c++ "$@";; esac',
        "cannot load",
    ),
}


@pytest.mark.parametrize("case", UNUSABLE)
def test_with_no_usable_compiler_a_script_runs_and_says_why_it_is_slow(case, tmp_path, monkeypatch):
    text, cause = UNUSABLE[case]
    expected = mixed_network()
    monkeypatch.setenv("CXX", script(tmp_path, text))
    with pytest.warns(UserWarning, match=f"(?s)far slower.*{cause}"):
        brian2.set_device("reverie_cpp")
    monkeypatch.setattr(type(brian2.get_device()), "_is_for_cython", lambda *given: False)  # it takes minutes
    np.testing.assert_allclose(mixed_network(), expected, rtol=1e-10)
    assert set(brian2.get_device().uncompiled.values()) == {"there is no usable C++ compiler"}
    with pytest.warns(UserWarning, match=f"(?s)slower numpy target.*{cause}"):
        assert rb.Reservoir(100, connection_probability=0.2).target == "numpy"


@pytest.mark.slow
def test_doctor_says_works_only_if_the_rule_gives_the_right_weights(tmp_path, monkeypatch, cli):
    monkeypatch.setenv("CUDACXX", "no-such-nvcc")
    assert "cpp    works" in cli("doctor")[1]
    spoil_maths = 'sed -i.old "s/MATH(name) __builtin/MATH(name) 0.999 * __builtin/" "$a"'
    spoiling = f'for a; do case "$a" in *.cpp) {spoil_maths};; esac; done; exec c++ "$@"'
    monkeypatch.setenv("CXX", script(tmp_path, spoiling))
    out = cli("doctor")[1]
    assert "numpy  works" in out
    assert "cpp    does not work  It runs, but" in out
