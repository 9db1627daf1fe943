"""The reverie_cpp device against Brian2's own."""

import contextlib
import os
import shutil
import subprocess
import sys
import time
from signal import SIGINT

import brian2
import numpy as np
import pytest
from brian2 import Hz, Network, NeuronGroup, PoissonGroup, SpikeMonitor, ms
from networks import every_feature

import reverie_brian as rb
from reverie_brian.engine.compilers import cache_directory


@contextlib.contextmanager
def on(device, folder, threads=0):
    brian2.set_device(device, build_on_run=False)
    brian2.prefs.devices.cpp_standalone.openmp_threads = threads
    try:
        yield lambda: brian2.get_device().build(str(folder), with_output=False)
    finally:
        brian2.prefs.devices.cpp_standalone.openmp_threads = 0
        brian2.get_device().reinit()
        brian2.get_device().defaultclock = None
        brian2.set_device("runtime")


def results(device, folder, seed, durations):
    with contextlib.nullcontext(lambda: None) if device == "runtime" else on(device, folder) as build:
        if device == "cpp_standalone":
            brian2.get_device().extra_compile_args = ["-O0"]
        objects, probes = every_feature(seed)
        network = Network(objects)
        for duration in durations:
            network.run(duration * ms)
        build()
        return {f"{k}.{name}": group.variables[name].get_value() for k, (group, name) in enumerate(probes)}


@pytest.mark.parametrize(("seed", "durations"), [(0, [40]), (1, [40]), (2, [40]), (3, [17.3, 22.7])])
def test_random_networks_agree(seed, durations, tmp_path, pytestconfig):
    # Stock builds take half a minute each, so the runtime device stands in for most seeds unless asked.
    reference = "cpp_standalone" if seed == 0 or pytestconfig.getoption("stock") else "runtime"
    expected = results(reference, tmp_path / "stock", seed, durations)
    for name, found in results("reverie_cpp", tmp_path / "ours", seed, durations).items():
        np.testing.assert_allclose(found, expected[name], rtol=1e-10, err_msg=name)


def competition(folder, threads=0, a_plus=0.01, n=3000, watched=False, duration=130):
    """Large enough to be shared among threads, and to be stored in the postsynaptic pathway's order."""
    with on("reverie_cpp", folder, threads) as build:
        brian2.seed(5)
        inputs = PoissonGroup(n, 150 * Hz, name="inputs")
        equations = "dv/dt = -v / (10 * ms) + xi / sqrt(second) : 1"
        cells = NeuronGroup(600, equations, threshold="v > 1", reset="v = 0", method="euler", name="cells")
        synapses = rb.PlasticSynapses(
            inputs, cells, rb.load_rule("pair", a_plus=a_plus), on_pre="v += 0.008 * w", name="plastic"
        )
        synapses.connect(p=0.2)
        synapses.w = "rand()"
        # A monitor of the weights keeps them in their own order.
        Network(inputs, cells, synapses, [brian2.StateMonitor(synapses, "w", [0])] if watched else []).run(
            duration * ms
        )
        build()
        return synapses.w[:].copy()


def test_threads_and_storage_order_change_nothing(tmp_path):
    alone = competition(tmp_path / "a", threads=1)
    assert "_pathway.lead(" in (tmp_path / "a/code_objects/plastic_post_codeobject.cpp").read_text()
    np.testing.assert_array_equal(competition(tmp_path / "b", threads=3), alone)
    np.testing.assert_array_equal(competition(tmp_path / "c", watched=True), alone)
    assert (
        "_pathway.lead("
        not in next((tmp_path / "c/code_objects").glob("plastic_post_codeobject*.cpp")).read_text()
    )


def test_new_values_sizes_seeds_and_inputs_need_no_compile(tmp_path, monkeypatch):
    monkeypatch.setenv("REVERIE_BRIAN_CACHE", str(tmp_path / "cache"))
    script = """if True:
        import sys, numpy as np, reverie_brian as rb
        from brian2 import *
        k = int(sys.argv[1])
        set_device("reverie_cpp", directory=f"out{k}")
        seed(k)
        tau, pre = 5.5 * k * ms, SpikeGeneratorGroup(k, np.arange(k), np.full(k, 1) * ms)
        post = NeuronGroup(1, "dv/dt = 1 / tau : 1", threshold="v > 0.999", reset="v = -99", method="euler")
        synapses = rb.PlasticSynapses(pre, post, rb.load_rule("pair", a_plus=0.01 * k))
        synapses.connect()
        run(6 * k * ms)
        print(synapses.w[-1])"""
    built = []
    for k in (2, 3):
        out = subprocess.check_output([sys.executable, "-c", script, str(k)], cwd=tmp_path)
        assert float(out) == pytest.approx(0.5 + 0.01 * k * np.exp(-(5.5 * k - 1.1) / 20))
        built.append(sorted(cache_directory().iterdir()))
    assert built[0] == built[1]


@pytest.mark.parametrize("compiler", ["g++", "clang++", "g++ -mno-avx"])
def test_poisson_rates_nan_and_infinite_bounds(compiler, tmp_path, monkeypatch):
    if not shutil.which(compiler.split()[0]) or ("avx" in compiler and os.uname().machine != "x86_64"):
        pytest.skip(f"needs {compiler}")
    monkeypatch.setenv("CXX", compiler)
    with on("reverie_cpp", tmp_path) as build:
        brian2.seed(1)
        rates = np.repeat([0, 20, 100], 500)
        groups = [
            PoissonGroup(1500, r)
            for r in (rates * Hz, 20 * rates * Hz, "200 * Hz * int(t > 100 * ms)", 1 * Hz)
        ]
        groups[3].run_regularly("rates = 200 * Hz * int(t > 100 * ms)")
        monitors = [SpikeMonitor(group) for group in groups]
        odd = NeuronGroup(21, "v : 1")
        odd.v = [np.nan, -np.inf, np.inf] * 7
        odd.run_regularly("v = clip(v, -inf, 1)")
        Network(groups, monitors, odd).run(200 * ms)
        build()
        for monitor, expected in zip(monitors, (rates, 20 * rates, [100] * 3, [100] * 3), strict=True):
            counts, mean = monitor.count[:].reshape(3, -1), np.reshape(expected, (3, -1))[:, 0] * 0.2
            assert np.all(abs(counts.mean(axis=1) - mean) <= 4 * np.sqrt(mean / 500))
        assert np.var(monitors[0].count[1000:]) == pytest.approx(20, rel=0.25)
        np.testing.assert_array_equal(odd.v[:], [np.nan, -np.inf, 1] * 7)


def test_ctrl_c_ends_the_script_with_no_result(tmp_path):
    script = """if True:
        import reverie_brian
        from brian2 import *
        set_device("reverie_cpp")
        cells = NeuronGroup(1, "dv/dt = 1 / second : 1", method="euler")
        run(1e9 * second, report="stdout")
        print("looks complete")"""
    options = {
        "cwd": tmp_path,
        "stdout": subprocess.PIPE,
        "stderr": subprocess.DEVNULL,
        "start_new_session": True,
    }
    with subprocess.Popen([sys.executable, "-c", script], **options) as process:
        assert b"Starting" in process.stdout.readline()
        time.sleep(0.2)
        os.killpg(process.pid, SIGINT)
        assert (process.stdout.read(), process.wait() != 0) == (b"", True)
