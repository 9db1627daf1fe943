import hashlib
import importlib
import io
import json
import os
import re
import runpy
import shutil
import subprocess
import sys
import threading
import time
import warnings
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import psutil
import pytest
from brian2 import ms
from distributed import LocalCluster

import reverie_brian as rb
from reverie_brian.engine.build.compilers import why_no_cpp
from reverie_brian.sweeps import cluster as dispatch
from reverie_brian.sweeps import user_code
from reverie_brian.sweeps.ownership import is_own_path

MODEL = """
import os, pathlib, time
import numpy as np
from brian2 import ms

def run(tau, gain, seed):
    here = pathlib.Path(__file__).parent
    with (here / "calls").open("a") as calls:
        print(os.getpid(), float(tau / ms), gain, seed, file=calls)
    while gain > 1 and not (here / "go").exists():
        time.sleep(0.02)
    return {"score": tau / ms * gain + np.random.default_rng(seed).random()}
"""
SWEEP = 'function = "model.py:run"\nseeds = 2\n[grid]\ngain = [1, 2]\ntau = ["10 ms", "0.02 s"]\n'
EXPECTED = [
    [g, t, s, t * g + np.random.default_rng(s).random()] for g in (1, 2) for t in (10, 20) for s in (0, 1)
]


def kill_with_its_children(pid):
    parent = psutil.Process(pid)
    for process in [parent, *parent.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            process.kill()


@pytest.fixture
def spawn(tmp_path):
    with ExitStack() as stack:

        def start(*arguments):
            command = [sys.executable, "-m", *map(str, arguments)]
            process = subprocess.Popen(
                command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
            )
            stack.enter_context(process)
            stack.callback(lambda: process.poll() is None and kill_with_its_children(process.pid))
            return process

        yield start


def eventually(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def calls(folder):
    file = folder / "calls"
    return [tuple(line.split()) for line in file.read_text().splitlines()] if file.exists() else []


@pytest.mark.parametrize("where", ["local", "dask"])
@pytest.mark.slow
def test_killing_the_sweep_and_then_a_worker_loses_no_finished_point(where, write, tmp_path, spawn):
    write("model.py", MODEL)
    command = ["reverie_brian", "sweep", write("grid.toml", SWEEP), "--workers", 2]
    if where == "dask":
        local = [
            "--host",
            "127.0.0.1",
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
            "--scheduler-file",
            "dask.json",
        ]
        spawn("dask", "scheduler", "--port", 0, *local)
        eventually(
            lambda: (tmp_path / "dask.json").exists() and (tmp_path / "dask.json").read_text().endswith("}")
        )
        for _ in range(2):
            spawn("dask", "worker", "--nthreads", 1, "--no-nanny", *local)
        command += ["--scheduler", json.loads((tmp_path / "dask.json").read_text())["address"]]

    def finished():
        return {int(file.stem) for file in (tmp_path / "grid/points").glob("[0-9]*.json")}

    def held():
        return [call for call in calls(tmp_path) if call[2] == "2"]

    first = spawn(*command)
    eventually(lambda: len(held()) == 2 and len(finished()) >= 2)
    kill_with_its_children(first.pid)
    first.wait()
    kept, before = finished(), len(calls(tmp_path))
    assert not (tmp_path / "grid/sweep.csv").exists()

    second = spawn(*command)
    eventually(lambda: where == "dask" or len(held()) >= 4)
    psutil.Process(int(held()[-1][0])).kill()
    write("go", "")
    table = pd.read_csv(io.BytesIO(second.communicate()[0]))
    assert second.returncode == 0
    assert list(table) == ["gain", "tau (ms)", "seed", "score", "failure"]
    np.testing.assert_allclose(table.iloc[:, :4], EXPECTED, rtol=1e-12)
    run_again = {(float(g), float(t), int(s)) for _, t, g, s in calls(tmp_path)[before:]}
    assert not run_again & {tuple(EXPECTED[number][:3]) for number in kept}


@pytest.mark.slow
def test_a_failed_point_is_recorded_and_a_changed_sweep_is_refused(tmp_path):
    def function(x, tau, seed):
        if x == 3:
            os._exit(1)
        return 1 / x + tau / ms + np.random.rand()

    table = rb.sweep(function, {"x": [1, 0, 3, 2]}, tmp_path, fixed={"tau": 5 * ms}, seeds=[7], workers=2)
    draw = np.random.RandomState(7).rand()
    np.testing.assert_allclose(table["value"], [6 + draw, np.nan, np.nan, 5.5 + draw])
    assert [failure[:17] for failure in table["failure"]] == [
        "",
        "ZeroDivisionError",
        "Its worker died t",
        "",
    ]
    before = (tmp_path / "sweep.csv").read_text()
    with pytest.raises(rb.InputError, match="differs in its fixed"):
        rb.sweep(function, {"x": [1, 0, 3, 2]}, tmp_path, fixed={"tau": 6 * ms}, seeds=[7])
    with pytest.raises(rb.InputError, match="differs in its job"):
        rb.sweep(lambda x, tau: 0, {"x": [1, 0, 3, 2]}, tmp_path, fixed={"tau": 5 * ms}, seeds=[7])
    assert (tmp_path / "sweep.csv").read_text() == before


@pytest.mark.slow
def test_a_task_gives_what_a_direct_call_gives_and_compiles_once(cli, write, tmp_path, monkeypatch):
    monkeypatch.setenv("REVERIE_BRIAN_CACHE", str(tmp_path / "cache"))
    assert why_no_cpp() is None  # which builds a small library to try the compiler
    probes = set((tmp_path / "cache").glob("*.so"))
    series = np.cos(2.0 ** np.arange(300))  # each value is 2x² − 1 of the last, so the neurons are needed
    data = write("u.csv", "u\n" + "\n".join(map(str, series)))
    text = 'task = "reservoir"\n[fixed]\nfile = "u.csv"\nn_neurons = 100\n'
    text += '[grid]\ntau_m = ["10 ms", "40 ms"]\ninput_gain = [1, 2.5]\n'
    status, out, _ = cli("sweep", file := write("s.toml", text), "--workers", 2)
    direct = rb.forecast(series, n_neurons=100, tau_m=40, input_gain=1).scores["nrmse"]
    assert (status, list(pd.read_csv(io.StringIO(out)).iloc[2, 3:8])) == (
        0,
        pytest.approx(list(direct), rel=1e-6),
    )
    assert len(set((tmp_path / "cache").glob("*.so")) - probes) == 1
    data.write_text(data.read_text() + "\n0")
    assert "differs in its fixed" in cli("sweep", file)[2]


@pytest.mark.slow
def test_a_protocols_settings_are_its_parameters(tmp_path):
    table = rb.sweep("lag_matrices", {"rounds": [3, 7]}, tmp_path, workers=1)
    assert list(table["claims_held"]) == [6, 6]
    assert list(table["Lag 1 holds A→B, one step for each round"]) == pytest.approx([0.03, 0.07])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("seeds = 2", "exactly one of"),
        ('task = "narma"', "Did you mean 'narma10'"),
        ('task = "narma10"\n[grid]\ntau = [1]', "Unknown parameter"),
        ('task = "narma10"\n[grid]\ntau_m = ["10 ms", "__import__(\'os\')"]', "not a number"),
        ('task = "narma10"\n[grid]\ntau_m = 5', "list of values"),
        ('task = "narma10"\n[grid]\ntau_m = [5, 5]', "twice"),
        ('task = "narma10"\nseeds = 10_000_000_000', "100,000 points"),
        ('task = "reservoir"', "needs a value for 'file'"),
        ('task = "reservoir"\n[fixed]\nfile = "missing.csv"', "Cannot read"),
        ('protocol = "reservoir_covariance"\n[grid]\nsize = [1]', "Unknown parameter"),
        ('protocol = "lag_matrices"\n[grid]\nrounds = [3, 2.5]', "like its default"),
        ('protocol = "delayed_reward"\n[grid]\nend = [15]', "like its default"),
        ('function = "model"', "model.py:run"),
    ],
)
def test_a_bad_sweep_is_refused_before_it_starts(cli, write, tmp_path, text, cause):
    status, _, err = cli("sweep", write("s.toml", text))
    assert (status, cause in err, (tmp_path / "s").exists()) == (2, True, False), err


@pytest.mark.parametrize(
    "chosen", ["'reverie_cpp'", "'cpp_standalone'", "'cpp_standalone', directory='build'"]
)
@pytest.mark.slow
def test_points_that_set_a_device_keep_apart(chosen, write, tmp_path):
    model = f"""if True:
        from brian2 import NeuronGroup, defaultclock, get_device, ms, run, set_device
        import reverie_brian

        def climb(tau):
            set_device({chosen})
            get_device().extra_compile_args = ["-O0"]
            dt = defaultclock.dt
            defaultclock.dt = 2 * dt
            cells = NeuronGroup(1, "dv/dt = 1 / tau : 1", method="euler")
            run(10 * ms)
            return dict(v=cells.v[0], dt=dt / ms)"""
    write("model.py", model)
    write("s.toml", 'function = "model.py:climb"\n[grid]\ntau = ["1 ms", "2 ms", "4 ms", "5 ms"]')
    command = [Path(sys.executable).with_name("reverie-brian"), "sweep", "s.toml", "--workers", "2"]
    table = pd.read_csv(io.BytesIO(subprocess.check_output(command, cwd=tmp_path)))
    np.testing.assert_allclose(table[["v", "dt"]], [[10, 0.1], [5, 0.1], [2.5, 0.1], [2, 0.1]])


@contextmanager
def local_cluster(workers):
    cluster = LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        processes=False,
        protocol="tcp",
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    )
    (give_up := threading.Timer(120, cluster.close)).start()  # a sweep would wait for ever
    try:
        yield cluster
    finally:
        give_up.cancel()
        cluster.close()


@pytest.fixture
def scheduler():
    """Its worker lives in this process, so it starts at once and holds whatever the test has imported."""
    with local_cluster(1) as cluster:
        yield cluster.scheduler_address


@pytest.fixture
def project(tmp_path, monkeypatch):
    """Write files into a folder, which is not the current one."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("reverie_brian.sweeps.running.save_result", lambda *_: None)  # drawing is slow
    monkeypatch.setattr("reverie_brian.sweeps.running.sweep_figure", lambda *_: None)

    def write_files(files):
        for name, text in files.items():
            (file := tmp_path / "project" / name).parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text, encoding="utf-8")
            os.utime(file, (1e9, 1e9))  # so that cached bytecode looks current
        return tmp_path / "project"

    return write_files


def never_runs(done, total):
    assert done == total


@pytest.mark.slow
def test_a_dead_workers_finished_points_are_not_run_again(project, spawn, tmp_path, monkeypatch):
    monkeypatch.setattr(dispatch, "_LOOK_EVERY", 0.05)
    monkeypatch.setattr(dispatch, "_BACKLOG", 4)
    grid = 'function = "model.py:run"\nseeds = 6\n[grid]\ngain = [0, 1, 2]\ntau = ["1 ms"]'
    folder = project({"model.py": MODEL, "s.toml": grid})
    said, recorded, workers, held_by_dask = [], [], [], []

    def start_a_worker(message, *_):
        if "no workers" in str(message):
            said.append((str(message).partition(", with ")[2], 18 - recorded[-1]))
            options = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
            workers.append(spawn("dask", "worker", address, "--nthreads", 1, "--no-nanny", *options))

    def kill_the_first_worker(done, total):
        recorded.append(done)
        held_by_dask.append(len(cluster.scheduler.tasks))
        if done == 12:
            eventually(lambda: len(calls(folder)) == 13 or len(cluster.scheduler.tasks) == 0)
            workers[0].kill()
            workers[0].wait()
            (folder / "go").touch()

    with local_cluster(0) as cluster, warnings.catch_warnings():
        address, warnings.showwarning = cluster.scheduler_address, start_a_worker
        table = rb.sweep_file(folder / "s.toml", "out", scheduler=address, progress=kill_the_first_worker)
    assert list(table["failure"]) == [""] * 18
    assert len([call for call in calls(folder) if call[2] != "2"]) == 12
    assert said == [(f"{n} points left. Finished points are kept. Waiting for a worker.", n) for n in (18, 6)]
    assert max(held_by_dask) < 12


IMPORTER = """
import importlib, importlib.util, pathlib, runpy
import top
from package import part

def run(x):
    import inside
    here = pathlib.Path(__file__).parent
    spec = importlib.util.spec_from_file_location("by_path", here / "extra/by_path.py")
    spec.loader.exec_module(by_path := importlib.util.module_from_spec(spec))
    named = importlib.import_module("bare.named")
    ran = runpy.run_path(str(here / "extra/ran.py"))
    return x * (top.N + part.N + inside.N + by_path.N + named.N + ran["N"])
"""
USED = dict.fromkeys(
    ["deep.py", "inside.py", "package/part.py", "bare/named.py", "extra/by_path.py", "extra/ran.py"],
    "N = 1\n",
) | {"top.py": "from deep import N\n", "package/__init__.py": "", "model.py": IMPORTER}
OF_X = {"s.toml": 'function = "model.py:run"\n[grid]\nx = [1, 2]'}


@pytest.mark.parametrize("where", ["local", "dask"])
def test_an_edit_to_any_module_that_ran_is_refused_by_name(where, project, request, tmp_path):
    options = {"workers": 1} if where == "local" else {"scheduler": request.getfixturevalue("scheduler")}
    folder = project(USED | OF_X | {"unused.py": ""})
    assert list(rb.sweep_file(folder / "s.toml", "out", **options)["value"]) == [6, 12]
    project({"unused.py": "N = 2"})
    copy = shutil.copytree(folder, tmp_path / "elsewhere/copy")  # the original must no longer count
    for name, text in USED.items():
        (copy / name).write_text(text + "N = 2\n")
        with pytest.raises(rb.InputError, match=re.escape(f"job (changed: {copy / name})")):
            rb.sweep_file(copy / "s.toml", "out")
        (copy / name).write_text(text)
    shutil.rmtree(folder)
    assert list(rb.sweep_file(copy / "s.toml", "out", progress=never_runs)["value"]) == [6, 12]


def test_an_old_copy_of_a_module_never_runs(project, scheduler, monkeypatch):
    folder = project({"stale.py": "def run(x):\n    return 1 * x\n"})
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    stale = importlib.import_module("stale")
    try:
        assert list(rb.sweep(stale.run, {"x": [1]}, "first", scheduler=scheduler)["value"]) == [1]
        project({"stale.py": "def run(x):\n    return 5 * x\n"})
        with pytest.raises(rb.InputError, match="stale.py"):
            rb.sweep(stale.run, {"x": [1]}, "first", scheduler=scheduler)
        assert list(rb.sweep(stale.run, {"x": [1]}, "second", scheduler=scheduler)["value"]) == [5]
    finally:
        assert sys.modules.pop("stale") is stale


def test_an_edit_during_a_sweep_stops_it(project, scheduler):
    model = "from pathlib import Path\nrun = lambda x: Path(__file__).write_text('run = lambda x: -1')"
    with pytest.raises(rb.InputError, match="model.py changed while the sweep ran"):
        rb.sweep_file(project(OF_X | {"model.py": model}) / "s.toml", "out", scheduler=scheduler)
    assert len(list(Path("out/points").glob("[0-9]*.json"))) == 1


def test_a_module_that_only_failed_points_used_can_be_mended(project, scheduler):
    model = "def run(x):\n    return __import__('rare').N + 1 if x == 1 else x"
    file = project(OF_X | {"model.py": model, "rare.py": "N = None"}) / "s.toml"
    assert list(rb.sweep_file(file, "out", scheduler=scheduler)["value"].isna()) == [True, False]
    project({"rare.py": "N = 6"})
    assert list(rb.sweep_file(file, "out", scheduler=scheduler)["value"]) == [7, 2]


SCRIPT = """
import dataclasses, functools, os
from brian2 import Equations

HERE = os.path.dirname(__file__)
GAINS = {"a": [2]}
EQUATIONS = Equations("dv/dt = -w / second : 1\\nw = v : 1")
size = "large"

@dataclasses.dataclass
class Cell:
    size: int = 3
    def area(self):
        return self.size**2

def helper(x):
    return sum(x * gain for gain in GAINS["a"])

def bound(x):
    return x + 10

def given(x):
    return x + 20

def run(x, first, second):
    return helper(x) + Cell().area() + first(x) + second[0](x) + bool(HERE) + len(EQUATIONS)

function = functools.partial(run, first=bound)
Given = type("Given", (), {"__new__": lambda cls, x: given(x)})
"""


def test_only_what_a_callable_uses_of_its_script_counts(project, scheduler, tmp_path, monkeypatch):
    def sweep(text, folder="project", **options):
        script = {"__name__": "__main__", "__file__": str(tmp_path / folder / "script.py")}
        monkeypatch.setattr(sys.modules["__main__"], "__file__", script["__file__"], raising=False)
        exec(compile(text, script["__file__"], "exec"), script)
        return rb.sweep(script["function"], {"x": [1]}, "out", fixed={"second": [script["Given"]]}, **options)

    assert list(sweep(SCRIPT, scheduler=scheduler)["value"]) == [46]
    for old, new, name in [
        ("[2]", "[4]", "GAINS"),
        ("x * gain", "x / gain", "helper"),
        ("size**2", "size**3", "area"),
        ("int = 3", "int = 4", "Cell"),
        ("x + 10", "x + 11", "bound"),
        ("x + 20", "x + 21", "given"),
        ("-w", "w", "EQUATIONS"),
    ]:
        with pytest.raises(rb.InputError, match=f"{name} in script.py"):
            sweep(SCRIPT.replace(old, new))
    with pytest.raises(rb.InputError, match="the path"):
        sweep(SCRIPT.replace("dirname(__file__)", "dirname(__file__) + '/data'"))
    replotted = "\n\n" + SCRIPT.replace("large", "small") + "EQUATIONS.get_substituted_expressions()"
    assert list(sweep(replotted, "moved", progress=never_runs)["value"]) == [46]


@pytest.mark.parametrize(
    ("kind", "job"),
    [
        ("file", "3924085b97585ac5694de14bcf3865ef4361da55dc0d9f1cf7cc79a2e343a582"),
        ("callable", "5a97680d44090d73fd32b64f5278bd9bcbe9c0300cb14fde7727b7ae5ba8396f"),
    ],
    ids=["file", "callable"],
)
def test_a_folder_from_the_first_release_resumes_whole(kind, job, project):
    """The digests are those that version 0.1.0 wrote."""
    earlier = {"version": rb.__version__, "job": job, "grid": [["x", [1, 2]]], "fixed": {}, "seeds": [0]}
    files = {"specification": earlier, "0": {"value": -1}, "1": {"value": -2}}
    project({f"out/points/{name}.json": json.dumps(content) for name, content in files.items()})
    folder = project(
        OF_X | {"model.py": "GAIN = 2\n\n\ndef run(x, offset=1):\n    return GAIN * x + offset\n"}
    )
    function = partial(runpy.run_path(str(folder / "model.py"))["run"], offset=3)
    for _ in range(2):  # the second time, with a record of the code
        if kind == "file":
            table = rb.sweep_file(folder / "s.toml", folder / "out")
        else:
            table = rb.sweep(function, {"x": [1, 2]}, folder / "out")
        assert list(table["value"]) == [-1, -2]


@pytest.fixture
def released(project, tmp_path):
    """Two sweeps of protocols, with the points that version 0.1.0 wrote."""
    return shutil.copytree(Path(__file__).parents[1] / "saved/sweeps_1", tmp_path / "released")


@pytest.mark.filterwarnings("error:The claims of")
def test_a_protocols_folder_from_the_first_release_resumes(released, scheduler):
    file, out = released / "lag_matrices.toml", released / "lag_matrices"
    whole = rb.sweep_file(file, out, progress=never_runs)
    assert list(whole) == ["rounds", "seed", *json.loads((out / "points/0.json").read_text()), "failure"]
    assert json.loads((out / "points/specification.json").read_text())["job"] == "protocol lag_matrices"
    (out / "points/1.json").unlink()
    pd.testing.assert_frame_equal(rb.sweep_file(file, out, scheduler=scheduler), whole)


@pytest.mark.parametrize(
    ("name", "rounds", "difference"), [("lag_dreaming", [3, 7], "job"), ("lag_matrices", [3, 8], "grid")]
)
def test_a_folder_from_the_first_release_refuses_another_sweep(name, rounds, difference, released):
    record = released / "lag_matrices/points/specification.json"
    before = record.read_text()
    with pytest.raises(rb.InputError, match=rf"differs in its {difference}\."):
        rb.sweep(name, {"rounds": rounds}, released / "lag_matrices", fixed={"target": "numpy"})
    assert record.read_text() == before


def test_counts_of_different_claims_never_share_a_column(released, scheduler):
    file, out = released / "reservoir_covariance.toml", released / "reservoir_covariance"
    with pytest.warns(UserWarning, match="changed since 2 of these points"):
        old = rb.sweep_file(file, out, progress=never_runs)
    assert list(old["claims_held"]) == [5, 5]

    (out / "points/1.json").unlink()
    with pytest.warns(UserWarning, match="since 1 of these points.*claims_held_revision_1"):
        mixed = rb.sweep_file(file, out, scheduler=scheduler)
    kept = old.columns.drop("claims_held")
    pd.testing.assert_frame_equal(mixed[kept], old[kept])
    (new_claim,) = set(mixed) - {*old, "claims_held_revision_1"}
    assert list(mixed[new_claim].isna()) == [True, False]
    np.testing.assert_equal(
        mixed[["claims_held_revision_1", "claims_held"]].to_numpy(), [[5, np.nan], [np.nan, 6]]
    )

    (out / "points/0.json").unlink()
    new = rb.sweep_file(file, out, scheduler=scheduler)
    assert (set(new), list(new["claims_held"])) == ({*old, new_claim}, [6, 6])


@pytest.mark.parametrize("task", ["reservoir", "sequence", "narma10"])
def test_a_tasks_points_never_join_those_that_had_other_defaults(task, project):
    """The folder is as version 0.1.0 wrote it, when these tasks gave other scores."""
    folder = project({"u.txt": "0.5\n0.25\n"})
    fixed, recorded = {}, {}
    if task != "narma10":
        fixed["file"] = folder / "u.txt"
        recorded["file"] = f"u.txt {hashlib.sha256(fixed['file'].read_bytes()).hexdigest()}"
    grid = {"test_fraction": [0.2, 0.3]}
    earlier = {"version": rb.__version__, "job": f"task {task}", "grid": list(grid.items()), "seeds": [0]}
    project({"out/points/specification.json": json.dumps(earlier | {"fixed": recorded})})
    project({"out/points/0.json": '{"score": -1}'})

    def contents():
        return {file.name: file.read_bytes() for file in (folder / "out/points").iterdir()}

    before = contents()
    with pytest.raises(rb.InputError, match="1 of 2 points from an earlier release"):
        rb.sweep(task, grid, folder / "out", fixed=fixed, progress=never_runs)
    assert contents() == before

    # A finished folder still gives its table, and does not pass for a new one afterwards.
    project({"out/points/1.json": '{"score": -2}'})
    table = rb.sweep(task, grid, folder / "out", fixed=fixed, progress=never_runs)
    assert list(table["score"]) == [-1, -2]
    assert contents()["specification.json"] == before["specification.json"]
    with pytest.raises(rb.InputError, match=r"differs in its grid\."):
        rb.sweep(task, {"test_fraction": [0.2, 0.4]}, folder / "out", fixed=fixed)


def test_pythons_compiled_modules_on_windows_are_not_the_users_code(tmp_path):
    assert not is_own_path(str(Path(sys.base_exec_prefix, "DLLs", "_ssl.pyd")))
    assert is_own_path(str(tmp_path / "DLLs" / "mine.pyd"))


def test_a_module_on_another_drive_is_still_watched(project, scheduler, monkeypatch):
    def refuse(path, start):
        raise ValueError("path is on mount 'D:', start on mount 'C:'")

    monkeypatch.setattr(user_code, "os", SimpleNamespace(path=SimpleNamespace(relpath=refuse), pardir=".."))
    file = project(USED | OF_X) / "s.toml"
    assert list(rb.sweep_file(file, "out", scheduler=scheduler)["value"]) == [6, 12]
    assert list(rb.sweep_file(file, "out", progress=never_runs)["value"]) == [6, 12]
    project({"extra/ran.py": "N = 2\n"})
    with pytest.raises(rb.InputError, match="ran.py"):
        rb.sweep_file(file, "out")


@pytest.mark.parametrize(("preset", "is_refused"), [("froemke2002_34_75", True), ("froemke2002", False)])
def test_an_older_folder_is_refused_only_if_its_preset_has_changed(preset, is_refused, project):
    grid = {"tau_plus": ["10 ms", "20 ms"]}
    fixed = {"rule": "suppression", "data": "wang2005_hippocampal", "preset": preset}
    earlier = {"version": rb.__version__, "job": "task predict", "grid": list(grid.items()), "seeds": [0]}
    project({"out/points/specification.json": json.dumps(earlier | {"fixed": fixed})})
    out = project({"out/points/0.json": '{"error": -1}'}) / "out"
    if is_refused:
        with pytest.raises(rb.InputError, match="from an earlier release"):
            rb.sweep("predict", grid, out, fixed=fixed, workers=1)
    else:
        errors = rb.sweep("predict", grid, out, fixed=fixed, workers=1)["error"]
        assert (errors[0], errors[1] > 0) == (-1, True)
