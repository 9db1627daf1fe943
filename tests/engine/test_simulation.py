import os
import shutil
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
from reverie_brian.engine.build.cache import cache_directory
from reverie_brian.engine.codegen.draws import threefry
from reverie_brian.engine.host.workers import in_threads
from reverie_brian.engine.storage import GrowingArray


def libraries():
    """Those of models, without the one that tries out the compiler."""
    return [file for file in cache_directory().glob("*.so") if b"advance" in file.read_bytes()]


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


def counts(target):
    with rb.Simulation(target, seed=3) as simulation:
        cells = NeuronGroup(2500, "few : integer\nmany : integer\nrare : 1\nlikely : 1\nnormal : 1")
        cells.run_regularly("few = poisson(0.7); many = poisson(1234.5); rare = 0; likely = 0; normal = 0")
        for name, n, rate in (("rare", 1000, 20), ("likely", 12, 8000), ("normal", 1000, 500)):
            brian2.PoissonInput(cells, name, n, rate * Hz, 1)
        rates = (np.linspace(0, 150, 2500) * Hz, "50 * Hz * (1 + 9 * int(t > 2 * ms))")
        monitors = [brian2.SpikeMonitor(PoissonGroup(2500, rate)) for rate in rates]
    names = ("few", "many", "rare", "likely", "normal")
    tables = simulation.run(40, record=[(cells, name) for name in names])
    return *tables, *(np.array([monitor.i, monitor.t_]) for monitor in monitors)


def test_counts_and_rare_events_are_the_same_on_every_target_and_follow_their_laws(target):
    found = counts(target)
    for ours, theirs in zip(found, counts("cpp"), strict=True):
        np.testing.assert_array_equal(ours, theirs)
    laws = [stats.poisson(0.7), stats.poisson(1234.5), stats.binom(1000, 0.002), stats.binom(12, 0.8)]
    for drawn, law in zip(found, laws, strict=False):
        edges = np.unique(law.ppf(np.linspace(0.001, 0.95, 20))) + 0.5
        edges = edges[law.sf(edges) > 0]
        observed = np.bincount(np.searchsorted(edges, drawn.ravel()))
        assert stats.chisquare(observed, drawn.size * np.diff([0, *law.cdf(edges), 1])).pvalue > 1e-3
    assert stats.kstest(found[4].ravel(), stats.norm(50, np.sqrt(47.5)).cdf).pvalue > 1e-3
    (graded, _), (_, times) = found[5:]
    assert stats.kstest((graded / 2500) ** 2, "uniform").pvalue > 1e-3
    for count, mean in ((len(graded), 750), (sum(times < 2.05e-3), 262.5), (sum(times > 2.05e-3), 2375)):
        assert count == pytest.approx(mean, abs=4 * np.sqrt(mean))


@pytest.mark.parametrize("seed", range(3))
def test_targets_agree_with_brians_own_device(target, seed):
    objects, probes = every_feature(seed)
    brian2.Network(objects).run(40 * ms)
    with rb.Simulation(target) as simulation:
        objects, our_probes = every_feature(seed)
        for brian_object in objects:
            simulation.add(brian_object)
    simulation.run(173)
    simulation.store()  # with spikes in transit
    simulation.run(50)
    simulation.restore()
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


@pytest.mark.slow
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
    with rb.Simulation(target, dt=2 * ms, seed=1, dtype=np.float32) as simulation:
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


@pytest.mark.usefixtures("ctrl_c")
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


def test_synapses_that_were_never_connected_are_refused(target):
    with rb.Simulation(target) as simulation:
        cells = NeuronGroup(1, "v : 1", threshold="v > 1", reset="")
        Synapses(cells, cells, on_pre="v += 1")
    with pytest.raises(rb.InputError, match=r"connect\(\)"):
        simulation.run(1)


def test_every_object_made_in_the_block_runs_even_if_nothing_refers_to_it(target):
    with rb.Simulation(target, dt=1 * ms) as simulation:
        cells = NeuronGroup(2, "v : 1\nheard : 1", threshold="v > 4.5", reset="v = 0")
        brian2.PoissonInput(cells, "v", 1, 1000 * Hz, 1)
        Synapses(cells[:1], cells[1:], on_pre="heard += 1").connect()
        spikes = brian2.SpikeMonitor(cells)
        with pytest.raises(brian2.equations.equations.EquationError):
            NeuronGroup(1, "this is no equation")
    simulation.run(21)
    assert (list(spikes.count), list(cells.heard)) == ([3, 3], [0, 3])


def test_changes_between_runs_need_no_block(target):
    gain = 1  # noqa: F841  (found by name, as in any Brian2 string)
    with rb.Simulation(target, dt=1 * ms) as simulation:
        source = brian2.SpikeGeneratorGroup(1, [0, 0], [1, 12] * ms)
        cells = NeuronGroup(1, "n : 1\nat : second", namespace={"k": 1})
        counter = cells.run_regularly("n += k * gain")
        synapses = Synapses(source, cells, on_pre="at += t")
        synapses.connect()
    simulation.run(10)
    cells.namespace["k"], gain, synapses.delay = 100, 2, 3 * ms  # noqa: F841
    simulation.run(10)
    counter.active = False
    simulation.run(10)
    assert (cells.n[0], cells.at[0] / ms) == pytest.approx((2010, 1 + 15))


@pytest.mark.parametrize("users_device", ["runtime", "cpp_standalone"])
def test_strings_and_connect_work_outside_the_block_with_the_simulations_seed(users_device):
    def weights():
        with rb.Simulation("numpy", seed=2):
            cells = NeuronGroup(3, "v : 1\ntwice = 2 * v : 1", threshold="True", reset="")
            synapses = Synapses(cells, cells, "w : 1")
        scale = 10  # noqa: F841
        synapses.connect("i < j")
        synapses.connect(i=2, j=0)
        cells.v, synapses.w = "scale * i", "rand()"
        synapses.w["i == 2"] = "v_pre"
        assert (list(cells.twice[:]), list(synapses.w["j == 0"])) == ([0, 20, 40], [20])
        return list(synapses.w)

    brian2.set_device(users_device)
    assert weights() == weights()


def test_a_stop_elsewhere_does_not_stop_a_model():
    net = rb.LagNetwork(2, 1, target="numpy")
    brian2.stop()
    np.testing.assert_array_equal(net.run(np.ones((5, 2)), learn=False), np.ones((5, 2)))


def test_ties_in_the_schedule_go_by_name(target):
    with rb.Simulation(target) as simulation:
        cell = NeuronGroup(1, "v : 1")
        cell.run_regularly("v *= 10", name="second")
        cell.run_regularly("v += 1", name="first")
    simulation.run(1)
    assert cell.v[0] == 10


def test_feeds_and_records_follow_the_simulations_own_clock_among_others(target):
    with rb.Simulation(target, dt=1 * ms) as simulation:
        cell = NeuronGroup(1, "drive : 1\nfast : 1\nodd : 1")
        cell.run_regularly("fast += drive", dt=0.25 * ms)
        cell.run_regularly("odd += 1", dt=0.7 * ms)
        seen = []
        brian2.NetworkOperation(lambda: seen.append(cell.drive[0]), dt=2 * ms)
    probes = [(cell, "fast"), (cell, "odd")]
    fast, odd = simulation.run(6, feed={(cell, "drive"): [[1], [10], [100]]}, record=probes, every=2)
    assert (list(fast.ravel()), list(odd.ravel()), seen) == ([8, 88, 888], [3, 6, 9], [1, 10, 100])


def test_run_at(target):
    with rb.Simulation(target, dt=1 * ms) as simulation:
        cell = NeuronGroup(1, "n : 1")
        cell.run_at("n += 1", [1.5, 3, 7] * ms)
    assert list(simulation.run(5, record=[(cell, "n")])[0].ravel()) == [0, 1, 1, 2, 2]


@pytest.mark.parametrize("table", [[[5]] * brian2.mV, [[5 * brian2.mV]]])
def test_a_feed_in_the_wrong_unit_is_refused(table):
    with rb.Simulation("numpy") as simulation:
        cell = NeuronGroup(1, "I : amp\nv : volt\nx : 1")
    for name in ("I", "x"):
        with pytest.raises(brian2.DimensionMismatchError, match=f"feed for '{name}'"):
            simulation.run(1, feed={(cell, name): table})
    simulation.run(1, feed={(cell, "v"): table, (cell, "I"): [[2]]})
    assert (cell.v_[0], cell.I_[0]) == (0.005, 2)


def test_a_feed_that_cannot_take_effect_is_refused():
    with rb.Simulation("numpy") as simulation:
        cells = NeuronGroup(1, "v : 1\ntwice = 2 * v : 1", threshold="False", reset="")
        synapses = rb.PlasticSynapses(cells, cells, "pair")
        synapses.connect()
    for probe, cause in [
        ((cells, "i"), "cannot change during a run"),
        ((cells, "twice"), "not stored"),
        ((cells, "V"), "Unknown variable"),
        ((cells[:1], "v"), "the whole of that"),
        ((synapses, "a_plus_stdp"), "a_plus"),
        ((synapses, "axonal_delay_stdp"), "Assign it instead"),
    ]:
        with pytest.raises(rb.InputError, match=cause):
            simulation.run(1, feed={probe: [[-1]]})
    with pytest.raises(rb.InputError, match="neither a time nor a whole number"):
        simulation.run(2.0)


def noisy(target, **options):
    with rb.Simulation(target, **options) as simulation:
        cells = NeuronGroup(3, "v : 1")
        cells.run_regularly("v = randn()")
    return simulation, lambda: simulation.run(2, record=[(cells, "v")])[0].tolist()


def test_unseeded_simulations_differ_and_brians_seed_governs_them():
    def two_trials(seed):
        brian2.seed(seed)
        return [noisy("numpy")[1]() for _ in range(2)]

    first, second = two_trials(1)
    assert first != second
    assert two_trials(1) == [first, second] != two_trials(2)


def test_restore_brings_new_noise_unless_asked_for_the_same(target, tmp_path):
    simulation, trial = noisy(target, seed=1)
    trial()
    simulation.store()
    simulation.store(filename=tmp_path / "state")
    first = trial()
    simulation.restore()
    assert simulation.step == 2
    assert trial() != first
    simulation.restore(filename=tmp_path / "state", restore_random_state=True)
    assert trial() == first


@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_damaged_library_is_built_again(kept, monkeypatch, tmp_path):
    monkeypatch.setenv("REVERIE_BRIAN_CACHE", str(tmp_path / "first"))
    leak("cpp")[0].run(1)
    shutil.copytree(tmp_path / "first", tmp_path / "second")
    monkeypatch.setenv("REVERIE_BRIAN_CACHE", str(tmp_path / "second"))
    (library,) = libraries()
    whole = library.stat().st_size
    os.truncate(library, int(kept * whole))
    simulation, cells = leak("cpp")
    simulation.run(10, feed={(cells, "drive"): np.ones((10, 3))})
    assert (cells.v[0], library.stat().st_size) == pytest.approx((1 - np.exp(-1), whole), rel=1e-2)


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
