"""Ordinary Brian2 scripts on reverie_cpp and reverie_cuda: runs, changes between them, and random numbers."""

import gc
import os
import subprocess
import sys
import time
import weakref
from signal import SIGINT

import brian2
import numpy as np
import pytest
from brian2 import Hz, Network, NeuronGroup, PoissonGroup, SpikeGeneratorGroup, SpikeMonitor, Synapses, ms

import reverie_brian as rb
from reverie_brian.engine.build.cache import cache_directory
from reverie_brian.engine.codegen import delay_line
from reverie_brian.engine.codegen.kernel import Kernel
from reverie_brian.engine.cpu.reordering import Reordering


def on_both(device, script):
    """What a script returns on Brian2's runtime, and on the device."""
    brian2.set_device("runtime")
    expected = script()
    brian2.set_device(device)
    return expected, script()


def test_new_numbers_generate_no_code(device, monkeypatch):
    cells = NeuronGroup(
        1, "dv/dt = gain * drive(t) / tau : 1\nheard : 1", namespace={"tau": 1 * ms}, method="euler"
    )
    source = SpikeGeneratorGroup(1, [], [] * ms)
    synapses = Synapses(source, cells, on_pre="heard += t / ms")
    synapses.connect()
    network = Network(cells, source, synapses)
    network.store()
    for k in range(1, 4):
        network.restore()
        cells.namespace["tau"], synapses.delay = k * ms, 0.1 * k * ms
        source.set_spikes([0], [0.2 * k] * ms)
        network.run(1 * ms, namespace={"gain": 2.0**k, "drive": brian2.TimedArray([k, 0.0], dt=0.5 * ms)})
        assert (cells.v[0], cells.heard[0]) == pytest.approx((2.0**k / 2, 0.3 * k))
        monkeypatch.setattr(Kernel, "__init__", None)


def test_a_constant_whose_unit_changes_is_refused_as_in_brian2(device):
    network = Network(NeuronGroup(1, "dv/dt = 1 / tau : 1", method="euler"))
    network.run(1 * ms, namespace={"tau": 1 * ms})
    for namespace in ({"tau": 1 * brian2.mV}, {}):
        with pytest.raises(brian2.BrianObjectException):
            network.run(1 * ms, namespace=namespace)


def test_new_statements_between_runs_take_effect(device):
    def script():
        cells = NeuronGroup(
            1, "dv/dt = 1 / ms : 1\nn : 1", threshold="v > 0.45", reset="v = 0", method="euler"
        )
        synapses = Synapses(cells, cells, on_pre="n += 1")
        synapses.connect()
        network = Network(cells, synapses)
        network.run(2 * ms)
        cells.events["spike"], cells.event_codes["spike"], synapses.pre.code = (
            "v > 0.25",
            "v = 0.1",
            "n += 10",
        )
        network.run(2 * ms)
        return cells.n[0]

    assert on_both(device, script) == (94, 94)


def swap_delays(source, synapses):
    synapses.delay = [5, 1] * ms


def pause(source, synapses):
    synapses.active = False


def grow(source, synapses):
    synapses.connect(i=0, j=2)


def silence_the_source(source, synapses):
    source.active = False


def halve_dt(source, synapses):
    brian2.defaultclock.dt = 0.05 * ms


@pytest.mark.parametrize("change", [swap_delays, pause, grow, silence_the_source, halve_dt])
@pytest.mark.parametrize("largest_table", [2**27, 0], ids=["ring", "Brian2's queue"])
def test_spikes_in_transit_arrive_as_in_brian2(device, change, largest_table, monkeypatch):
    monkeypatch.setattr(delay_line, "_LARGEST_TABLE", largest_table)

    def script():
        brian2.defaultclock.dt = 0.1 * ms
        source = NeuronGroup(1, "", threshold="abs(abs(t - 2.45 * ms) - 1.45 * ms) < 0.01 * ms", reset="")
        cells = NeuronGroup(3, "n : 1\nat : second")
        synapses = Synapses(source, cells, on_pre="n += 1; at += t")
        synapses.connect(i=0, j=[0, 1])
        synapses.delay = [1, 5] * ms
        network = Network(source, cells, synapses)
        network.run(4 * ms)
        change(source, synapses)
        network.run(2 * ms)
        synapses.active = True
        network.run(10 * ms)
        return [*cells.n, *cells.at_]

    expected, found = on_both(device, script)
    assert found == expected
    assert found[:3] == [2, 2, 0]


def test_a_stored_file_passes_between_brians_runtime_and_ours(device, tmp_path):
    def script(work):
        source = SpikeGeneratorGroup(1, [0], [1] * ms, name="source")
        cell = NeuronGroup(1, "at : second", name="cell")
        synapses = Synapses(source, cell, on_pre="at += t", delay=4 * ms, name="synapses")
        synapses.connect()
        work(Network(source, cell, synapses))
        return cell.at_[0]

    def first_part(network):
        network.run(3 * ms)
        network.store(filename=tmp_path / "state")

    def second_part(network):
        network.restore(filename=tmp_path / "state", restore_random_state=True)
        network.run(5 * ms)

    for writer, reader in (("runtime", device), (device, "runtime")):
        brian2.set_device(writer)
        assert script(first_part) == 0
        brian2.set_device(reader)
        assert script(second_part) == pytest.approx(0.005)


def test_objects_made_before_the_device_was_set_still_run(device):
    brian2.set_device("runtime")
    source, cell = SpikeGeneratorGroup(1, [0], [1] * ms), NeuronGroup(1, "at : second")
    synapses = Synapses(source, cell, on_pre="at += t", delay=4 * ms)
    synapses.connect()
    brian2.set_device(device)
    Network(source, cell, synapses).run(8 * ms)
    assert cell.at_[0] == pytest.approx(0.005)
    assert all("another device" in reason for reason in brian2.device.uncompiled.values())


def test_counts_of_synapses_follow_a_later_connect(device):
    cells = NeuronGroup(2, "v : 1", threshold="True", reset="")
    synapses = Synapses(cells, cells, on_pre="v_post = N_incoming")
    network = Network(cells, synapses)
    for count in (2, 4):
        synapses.connect()
        network.run(0.1 * ms)
        assert list(cells.v) == [count, count]


def test_new_spikes_given_in_a_network_operation_are_played(device):
    source = SpikeGeneratorGroup(2, [0], [1] * ms)
    spikes = SpikeMonitor(source)

    def renew(t):
        source.set_spikes([1, 0, 1], t + [1, 2, 3] * ms)

    Network(source, spikes, brian2.NetworkOperation(renew, dt=5 * ms)).run(10 * ms)
    assert list(spikes.t / ms) == pytest.approx([1, 2, 3, 6, 7, 8])


def test_a_run_method_that_is_set_between_runs_is_called(device):
    cells, calls = NeuronGroup(1, "v : 1"), []
    runner, network = cells.run_regularly("v += 1"), Network(cells)
    network.run(0.2 * ms)
    runner.run = lambda: calls.append(cells.v[0])
    network.run(0.2 * ms)
    assert calls == [2, 2]


def test_synapses_that_are_rewired_between_runs_reach_their_new_targets(device):
    cells = NeuronGroup(2, "n : 1", threshold="i == 0", reset="")
    synapses = Synapses(cells, cells, on_pre="n_post += 1")
    synapses.connect(i=0, j=[0, 1])
    network = Network(cells, synapses)
    network.run(1 * ms)
    synapses.variables["_synaptic_post"].set_value(0)
    network.run(1 * ms)
    assert list(cells.n) == [30, 10]


def test_a_narrow_integer_wraps_as_it_is_assigned(device):
    cells = NeuronGroup(1, "a : integer\nb : integer", dtype={"a": np.uint8})
    cells.a = 200
    cells.run_regularly("a += 100; b = a")
    Network(cells).run(0.1 * ms)
    assert cells.b[0] == 44


def test_a_finished_network_keeps_no_object_alive(device):
    cells = NeuronGroup(1, "v : 1", threshold="True", reset="", dt=1 * ms)
    synapses, spikes = Synapses(cells, cells, on_pre="v += 1"), SpikeMonitor(cells)
    synapses.connect()
    brian2.run(2 * ms)
    references = [weakref.ref(part) for part in (cells, synapses, spikes)]
    del cells, synapses, spikes
    locals().clear()  # Python before 3.13 keeps the copy that run() asked for
    gc.collect()
    assert [reference() for reference in references] == [None] * 3


def test_a_view_outlasts_its_object_and_a_restore(device):
    def trial():
        cells = NeuronGroup(2, "", threshold="True", reset="")
        synapses, spikes = Synapses(cells, cells, "w : 1"), SpikeMonitor(cells)
        synapses.connect()
        synapses.w = "i + 10 * j"
        network = Network(cells, synapses, spikes)
        network.store()
        network.run(0.2 * ms)
        views = synapses.w[:], spikes.i[:]
        network.restore()
        return views

    views = trial()
    gc.collect()
    assert [list(view) for view in views] == [[0, 10, 1, 11], [0, 1, 0, 1]]


def test_a_shared_subexpression_reads_a_link_to_one_neuron(device):
    source = NeuronGroup(1, "x : 1")
    cells = NeuronGroup(3, "x : 1 (linked)\ntwice = 2 * x : 1 (shared)\nv : 1")
    source.x, cells.x = 5, brian2.linked_var(source, "x")
    cells.run_regularly("v = twice + i * x")
    Network(source, cells).run(0.1 * ms)
    assert list(cells.v) == [10, 15, 20]


def test_an_index_outside_its_array_is_an_error(device):
    source, cells = NeuronGroup(3, "v : 1"), NeuronGroup(2, "seen : 1 (linked)\nwhich : integer\nx : 1")
    cells.seen = brian2.linked_var(source, "v", index="which")
    cells.run_regularly("x = seen")
    cells.which = [0, 10**8]
    with pytest.raises(IndexError, match="which has 3 elements"):
        Network(source, cells).run(1 * ms)


# Random numbers


def noise():
    cells = NeuronGroup(3, "v : 1\nk : 1\nu : 1")
    cells.run_regularly("v += randn(); k += poisson(30)")
    inputs = PoissonGroup(300, 100 * Hz)
    spikes = SpikeMonitor(inputs)
    network = Network(cells, inputs, spikes, brian2.PoissonInput(cells, "u", 100, 400 * Hz, 1))

    def trial(*durations):
        for duration in durations:
            network.run(duration * ms)
        return [list(values) for values in (cells.v, cells.k, cells.u, spikes.i)]

    return network, trial


def all_differ(first, second):
    return all(a != b for a, b in zip(first, second, strict=True))


@pytest.mark.parametrize("seed", [brian2.seed, np.random.seed])
def test_a_seed_governs_every_draw_however_the_run_is_cut(device, seed):
    def seeded(number, *durations):
        gc.collect()  # so that the objects get the same names, and with them the same schedule
        seed(number)
        return noise()[1](*durations)

    assert seeded(1, 5) == seeded(1, 2, 3)
    assert all_differ(seeded(1, 5), seeded(2, 5))
    assert all_differ(seeded(None, 5), seeded(None, 5))


@pytest.mark.parametrize("before", [(), (1,)])
def test_restored_trials_have_new_noise_unless_asked_for_the_same(device, before):
    network, trial = noise()
    trial(*before)
    network.store()
    first = trial(5)
    network.restore()
    assert all_differ(trial(5), first)
    network.restore(restore_random_state=True)
    assert trial(5) == first


def test_numpys_seed_also_governs_a_network_that_has_run(device):
    network, trial = noise()
    trial(1)
    network.store()

    def seeded(number):
        network.restore()
        np.random.seed(number)
        return trial(5)

    assert seeded(1) == seeded(1)
    assert all_differ(seeded(1), seeded(2))


def test_watching_a_network_does_not_change_its_noise(device):
    def seeded(*extras, **options):
        gc.collect()
        brian2.seed(4)
        network, trial = noise()
        network.add(*extras)
        network.run(5 * ms, **options)
        return trial()

    assert seeded() == seeded(brian2.NetworkOperation(lambda: None, dt=0.03 * ms), profile=True)


def test_a_random_rate_and_two_draws_in_a_threshold_give_independent_neurons(device):
    brian2.seed(1)
    groups = [
        PoissonGroup(1000, "40*Hz*rand()"),
        NeuronGroup(1000, "", threshold="rand() < 40*Hz*rand()*dt", reset=""),
    ]
    monitors = [brian2.PopulationRateMonitor(group) for group in groups]
    Network(groups, monitors).run(300 * ms)
    for monitor in monitors:
        counts = monitor.rate_[:] * 1000 * 1e-4
        assert counts.mean() == pytest.approx(2, abs=4 * np.sqrt(2 / 3000))
        assert counts.var() / counts.mean() == pytest.approx(1, abs=4 * np.sqrt(2.5 / 3000))


# Arithmetic


def computed(code, equations, values, **namespace):
    cells = NeuronGroup(len(next(iter(values.values()))), equations, namespace=namespace)
    cells.set_states(values)
    cells.run_regularly(code)
    Network(cells).run(0.1 * ms)
    return cells


def test_an_integer_is_clipped_by_bounds_that_no_integer_can_hold(device):
    code = "a = clip(n, 0, inf); b = clip(n, -inf, n_max); c = clip(n - 1, 0, 1e12); d = clip(n, 0.5, 3.5)"
    equations = "n : integer\na : integer\nb : integer\nc : 1\nd : 1"
    cells = computed(code, equations, {"n": [-2, 3, 7]}, n_max=np.inf)
    assert [list(cells.state(name)) for name in "abcd"] == [[0, 3, 7], [-2, 3, 7], [0, 2, 6], [0.5, 3, 3.5]]


def test_remainders_and_quotients_are_numpys_even_for_a_divisor_of_zero(device):
    n, m = np.array([7, -7, 7, -7, 5, -(2**31)], np.int32), np.array([2, 2, -2, -2, 0, 3], np.int32)
    x, y = np.array([1, -1, 7.5, 1e18, 3, -0.3]), np.array([0.1, 0.3, -2, 7, np.inf, 5])
    equations = "n : integer\nm : integer\nx : 1\ny : 1\na : integer\nb : integer\nc : 1\nd : 1\np : 1"
    code = "a = n % m; b = n // m; c = x % y; d = x // y; p = ten**-2"
    cells = computed(code, equations, {"n": n, "m": m, "x": x, "y": y}, ten=10)
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(
            [cells.state(name) for name in "abcdp"], [n % m, n // m, x % y, x // y, [0.01] * 6]
        )


def test_whole_powers_are_multiplied_out(device):
    x = np.random.default_rng(0).uniform(-2, 2, 100)
    cells = computed("a = x**3; b = x**-4", "x : 1\na : 1\nb : 1", {"x": x})
    np.testing.assert_array_equal([cells.a, cells.b], [x * (x * x), 1 / ((x * x) * (x * x))])


# Threads and the order of storage


@pytest.fixture
def reorderings(monkeypatch):
    """For each time that storage could have been reordered, whether it was."""
    outcomes, consider = [], Reordering.consider
    monkeypatch.setattr(
        Reordering, "consider", lambda *given: outcomes.append(consider(*given)) or outcomes[-1]
    )
    return outcomes


def competition(threads, monkeypatch, watched=False):
    """Large enough to be shared among threads, and to be stored in the postsynaptic pathway's order."""
    monkeypatch.setenv("OMP_NUM_THREADS", str(threads))
    brian2.set_device("reverie_cpp")
    brian2.seed(5)
    inputs = PoissonGroup(3000, 150 * Hz, name="inputs")
    equations = "dv/dt = -v / (10 * ms) + xi / sqrt(second) : 1"
    cells = NeuronGroup(600, equations, threshold="v > 1", reset="v = 0", method="euler", name="cells")
    synapses = rb.PlasticSynapses(inputs, cells, "pair", on_pre="v += 0.02 * w", name="plastic")
    synapses.connect(p=0.2)
    synapses.w = "rand()"
    # A monitor of the weights keeps them in their own order.
    Network(inputs, cells, synapses, [brian2.StateMonitor(synapses, "w", [0])] * watched).run(200 * ms)
    return synapses.w[:].copy()


@pytest.mark.slow
def test_threads_and_storage_order_change_nothing(reorderings, monkeypatch):
    expected = competition(1, monkeypatch, watched=True)
    assert not any(reorderings)
    for threads in (1, 3):
        reorderings.clear()
        np.testing.assert_array_equal(competition(threads, monkeypatch), expected)
        assert any(reorderings)


@pytest.mark.slow
def test_reordered_storage_keeps_spikes_in_transit_and_is_never_seen(reorderings):
    def script():
        source = SpikeGeneratorGroup(30_000, [1], [1] * ms)
        cells = NeuronGroup(2, "v : 1", threshold="t < 95 * ms", reset="")
        synapses = Synapses(source, cells, "w : 1", on_pre="v_post += w + j", on_post="w += i", delay=90 * ms)
        synapses.connect()
        synapses.w = "10 * i + j"
        seen = []
        report = lambda *_: seen.append(synapses.w[:2].tolist())  # noqa: E731
        Network(source, cells, synapses).run(100 * ms, report=report, report_period=1 * ms)
        assert set(map(tuple, seen)) == {(0, 1)}
        return [*cells.v, *synapses.w]

    expected, found = on_both("reverie_cpp", script)
    assert found == expected
    assert any(reorderings)


# Scripts that were written for cpp_standalone


def test_a_standalone_script_needs_only_the_devices_name_changed(device, tmp_path):
    for rate in (1, 2):
        brian2.device.reinit()
        brian2.set_device(device, directory=tmp_path, build_on_run=False)
        cell = NeuronGroup(1, "dv/dt = rate / ms : 1", method="euler")
        brian2.run(1 * ms)
        brian2.run(2 * ms)
        brian2.device.build(directory=tmp_path, compile=True, run=False, debug=False)
        brian2.device.run()
        assert cell.v[0] == pytest.approx(3 * rate)


@pytest.mark.parametrize(
    ("call", "remedy"),
    [
        (lambda device: device.run(run_args={}), r"restore\(\), assign and run\(\)"),
        (lambda device: device.build(run_args=["a.v=1"]), "run_args"),
        (lambda device: (device.build(), device.run()), "To repeat a simulation"),
        (lambda device: device.insert_code("main", "exit(0);"), "network_operation"),
    ],
)
def test_what_needs_a_separate_program_is_refused_with_the_remedy(call, remedy):
    brian2.set_device("reverie_cpp", build_on_run=False)
    with pytest.raises(NotImplementedError, match=remedy):
        call(brian2.device)


@pytest.mark.slow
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


@pytest.mark.usefixtures("ctrl_c")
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
