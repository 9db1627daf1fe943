import os
import signal
import subprocess
import sys
import threading

import brian2
import numpy as np
import pytest
from brian2 import Hz, NeuronGroup, PoissonGroup, Synapses, ms
from networks import every_feature
from scipy import stats

import reverie_brian as rb
from reverie_brian.engine.compilers import cache_directory
from reverie_brian.engine.draws import threefry
from reverie_brian.engine.storage import GrowingArray
from reverie_brian.engine.workers import in_threads


def libraries():
    return list(cache_directory().glob("*.so"))


def leak(target, n=3, tau=10 * ms):
    with rb.Simulation(target, dt=1 * ms) as simulation:
        equations = "dv/dt = (drive - v) / tau : 1\ndrive : 1"
        return simulation, simulation.add(NeuronGroup(n, equations, namespace={"tau": tau}, method="exact"))


@pytest.mark.parametrize(
    ("key", "counter", "words"),
    [  # the known answers of Salmon et al.'s Random123
        (0, (0, 0), (0x6B200159, 0x99BA4EFE)),
        (2**64 - 1, (2**32 - 1, 2**32 - 1), (0x1CB996FC, 0xBB002BE7)),
        (0x03707344_13198A2E, (0x243F6A88, 0x85A308D3), (0xC4923A9C, 0x483DF7A0)),
    ],
)
def test_threefry_gives_the_published_words(key, counter, words):
    assert tuple(map(int, threefry(key, *counter))) == words


def draws(target, seed=0):
    with rb.Simulation(target, seed=seed) as simulation:
        group = simulation.add(NeuronGroup(1003, "a : 1\nb : 1\nc : 1\ns : 1 (shared)"))
        group.run_regularly("s = rand()\na = rand()\nb = rand()\nc = randn()")
        inputs = simulation.add(PoissonGroup(1003, np.linspace(0, 1000, 1003) * Hz))
    simulation.step = 2**32 - 100
    return simulation.run(200, record=[*((group, name) for name in "abcs"), (inputs, "_spikespace")])


def test_random_numbers_are_the_same_on_every_target_and_well_distributed(target):
    (a, b, c, s, spikes), (*on_cpp, spikes_on_cpp) = draws(target), draws("cpp")
    for ours, theirs in zip((a, b, c, s), on_cpp, strict=True):
        np.testing.assert_array_equal(ours, theirs)
    for ours, theirs in zip(spikes, spikes_on_cpp, strict=True):  # a GPU lists them in any order
        assert sorted(ours[: ours[-1]]) == list(theirs[: theirs[-1]])
    assert stats.kstest(a.ravel(), "uniform").pvalue > 1e-3
    assert stats.kstest(c.ravel(), "norm").pvalue > 1e-3
    others = (b, c, np.roll(a, 1, 0), np.roll(a, 1, 1), draws("cpp", seed=1)[0])
    assert all(abs(np.corrcoef(a.ravel(), other.ravel())[0, 1]) < 4 / np.sqrt(a.size) for other in others)
    assert spikes[:, -1].sum() == pytest.approx(200 * 1003 * 0.05, abs=4 * np.sqrt(200 * 1003 * 0.05))


@pytest.mark.parametrize("seed", range(3))
def test_targets_agree_with_brians_own_device(target, seed):
    objects, probes = every_feature(seed)
    brian2.Network(objects).run(40 * ms)
    with rb.Simulation(target) as simulation:
        objects, our_probes = every_feature(seed)
        for brian_object in objects:
            simulation.add(brian_object)
    simulation.run(173)
    with simulation:  # the code is generated again, with spikes in transit
        pass
    simulation.run(227)
    for (group, name), probe in zip(probes, our_probes, strict=True):
        expected = group.variables[name].get_value()
        assert np.any(expected != 0), name
        np.testing.assert_allclose(simulation.array(*probe), expected, rtol=1e-10, err_msg=name)


def test_feeds_and_records_follow_the_closed_form_and_state_carries_on(target):
    simulation, cells = leak(target)
    (v,) = simulation.run(
        20, feed={(cells, "drive"): [[1, 2, 3], [0, 0, 0]]}, record=[(cells, "v")], every=10
    )
    (later,) = simulation.run(10 * ms, record=[(cells, "v")], every=10)
    expected = np.outer((1 - np.exp(-1)) * np.exp([0, -1, -2]), [1, 2, 3])
    np.testing.assert_allclose(np.vstack([v, later]), expected, rtol=1e-12)


def test_new_numbers_and_sizes_need_no_compile_and_models_do_not_mix(monkeypatch, tmp_path):
    monkeypatch.setenv("REVERIE_BRIAN_CACHE", str(tmp_path))
    models = [leak("cpp", n, tau * ms) for n, tau in ((1, 10), (700, 5))]
    for simulation, cells in models * 2:
        simulation.run(5, feed={(cells, "drive"): np.ones((5, len(cells)))})
    assert [cells.v[-1] for _, cells in models] == pytest.approx(1 - np.exp([-1, -2]))
    assert len(libraries()) == 1


def test_concurrent_processes_share_one_library(monkeypatch, tmp_path):
    monkeypatch.setenv("REVERIE_BRIAN_CACHE", str(tmp_path / "a folder with spaces"))
    command = [
        sys.executable,
        "-m",
        "reverie_brian",
        "predict",
        "triplet",
        "wang2005_hippocampal",
        "--target",
        "cpp",
    ]
    processes = [
        subprocess.Popen(command, stdout=subprocess.PIPE, env=os.environ | {"PYTHONHASHSEED": str(k)})
        for k in range(3)
    ]
    assert len({process.communicate()[0] for process in processes}) == 1
    assert [process.returncode for process in processes] == [0, 0, 0]
    assert len(libraries()) == 1


def test_without_a_compiler_the_default_falls_back_and_says_so(monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler")
    with pytest.warns(UserWarning, match="slower numpy target.*no-such-compiler"):
        assert rb.Simulation().target == "numpy"
    with pytest.raises(rb.TargetError, match="no-such-compiler"):
        leak("cpp")[0].run(1)


def test_the_users_device_clock_preferences_and_random_state_are_untouched(target):
    brian2.set_device("cpp_standalone", build_on_run=False)
    brian2.defaultclock.dt = 0.3 * ms
    device, preferences, state = brian2.get_device(), dict(brian2.prefs), np.random.get_state()[1].copy()
    queued = len(device.main_queue)
    with rb.Simulation(target, dt=2 * ms, dtype=np.float32) as simulation:
        simulation.add(NeuronGroup(3, "v : 1")).v = "rand()"
    assert rb.replay({"a": [0] * ms, "b": [20] * ms}, target=target).loc["b", "a"] == pytest.approx(
        0.5 + 0.01 / np.e
    )
    assert brian2.get_device() is device
    assert (len(device.main_queue), brian2.defaultclock.dt, dict(brian2.prefs)) == (
        queued,
        0.3 * ms,
        preferences,
    )
    np.testing.assert_array_equal(np.random.get_state()[1], state)


def test_ctrl_c_raises_and_leaves_the_model_between_two_steps(target):
    with rb.Simulation(target) as simulation:
        counter = simulation.add(NeuronGroup(1, "early : 1\nlate : 1"))
        counter.run_regularly("early += 1")
        counter.run_regularly("late += 1", when="end")
    simulation.prepare()
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        simulation.run(10**12)
    assert counter.early[0] == counter.late[0] == simulation.step > 0


def test_nan_is_not_hidden(target):
    with rb.Simulation(target) as simulation:
        group = simulation.add(NeuronGroup(20, "v : 1"))
        group.run_regularly("v = clip(v, -inf, 1)")
    (v,) = simulation.run(1, feed={(group, "v"): [[np.nan, -np.inf, np.inf, 0.5] * 5]}, record=[(group, "v")])
    np.testing.assert_array_equal(v[0], [np.nan, -np.inf, 1, 0.5] * 5)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda g: brian2.SpikeMonitor(g), "in place of a monitor"),
        (lambda g: brian2.NetworkOperation(lambda: None), "network operation"),
        (lambda g: PoissonGroup(1, 1 * Hz, dt=0.25 * ms), "whole number"),
        (lambda g: brian2.PoissonInput(g, "v", 10, 1 * Hz, 1), "cannot call"),
        (lambda g: Synapses(g, g, on_pre="v += 1"), r"connect\(\)"),
    ],
)
def test_what_a_simulation_cannot_run_is_refused(target, make, cause):
    with rb.Simulation(target) as simulation:
        simulation.add(make(simulation.add(NeuronGroup(1, "v : 1", threshold="v > 1"))))
    with pytest.raises(rb.InputError, match=cause):
        simulation.run(1)


def test_bad_runs_are_refused_before_they_start():
    simulation, cells = leak("numpy")
    with pytest.raises(rb.InputError, match=r"shape \(2, 3\), not \(5, 3\)"):
        simulation.run(5, feed={(cells, "drive"): np.ones((2, 3))})
    with pytest.raises(rb.InputError, match="GB of memory"):
        simulation.run(10**13, record=[(cells, "v")])
    with pytest.raises(rb.InputError, match="not made inside"):
        simulation.add(NeuronGroup(1, "v : 1"))
    assert simulation.step == 0


def test_an_array_that_grows_row_by_row_seldom_moves():
    array, places = GrowingArray(0, np.int32), set()
    for size in range(1, 1025):
        array.resize(size)
        array[size - 1] = size
        places.add(len(array.data.base))
    array.resize(3)
    array.resize(5)
    assert (len(places), list(array[:])) == (11, [1, 2, 3, 0, 0])


def test_an_error_in_one_thread_stops_the_others(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    running, stopped = threading.Event(), threading.Event()
    with rb.Simulation("cpp") as simulation:
        simulation.add(NeuronGroup(1, "v : 1")).run_regularly("v += 1")

    def job(fails):
        if fails:
            running.wait(60)
            raise KeyError
        running.set()
        try:
            simulation.run(10**15)
        finally:
            stopped.set()

    with pytest.raises(KeyError):
        list(in_threads(job, [True, False], "cpp"))
    assert stopped.wait(60)


def test_one_model_can_be_built_and_run_while_another_is_being_made():
    with rb.Simulation("numpy") as simulation:
        cells = simulation.add(NeuronGroup(1, "v : 1"))
        cells.v = rb.final_weights("pair", [([0] * ms, [20] * ms)])
        cells.run_regularly("v *= 2")
    assert simulation.run(1, record=[(cells, "v")])[0].item() == pytest.approx(1 + 0.02 / np.e)


def test_a_condition_as_a_factor_keeps_integer_arithmetic_exact(target):
    with rb.Simulation(target, dtype=np.float32) as simulation:
        cells = simulation.add(NeuronGroup(2, "a : integer\nb : integer\nx : 1\ngap : 1\nkept : 1"))
        cells.a, cells.b, cells.x = 123_456_789, 123_456_788, [0.5, 2]
        cells.run_regularly("gap = a - b * int(x > 0)\nkept = x * int(x > 1)")
    simulation.run(1)
    assert (list(cells.gap), list(cells.kept)) == ([1, 1], [0, 2])


def test_work_that_would_take_threads_also_ends_inside_a_simulations_block():
    script = """if True:
        import reverie_brian as rb
        with rb.Simulation("cpp"):
            print(rb.replay({"a": [0], "b": [20]}, time_unit="ms", target="cpp").loc["b", "a"])"""
    out = subprocess.check_output([sys.executable, "-c", script], timeout=120)
    assert float(out) == pytest.approx(0.5 + 0.01 / np.e)
