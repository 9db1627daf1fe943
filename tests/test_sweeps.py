import io
import json
import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from brian2 import ms

import reverie_brian as rb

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


@pytest.fixture
def spawn(tmp_path):
    with ExitStack() as stack:

        def start(*arguments):
            command = [sys.executable, "-m", *map(str, arguments)]
            process = subprocess.Popen(
                command,
                cwd=tmp_path,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
            stack.enter_context(process)
            stack.callback(lambda: process.poll() is None and os.killpg(process.pid, signal.SIGKILL))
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
    os.killpg(first.pid, signal.SIGKILL)
    first.wait()
    kept, before = finished(), len(calls(tmp_path))
    assert not (tmp_path / "grid/sweep.csv").exists()

    second = spawn(*command)
    eventually(lambda: where == "dask" or len(held()) >= 4)
    os.kill(int(held()[-1][0]), signal.SIGKILL)
    write("go", "")
    table = pd.read_csv(io.BytesIO(second.communicate()[0]))
    assert second.returncode == 0
    assert list(table) == ["gain", "tau (ms)", "seed", "score", "failure"]
    np.testing.assert_allclose(table.iloc[:, :4], EXPECTED, rtol=1e-12)
    run_again = {(float(g), float(t), int(s)) for _, t, g, s in calls(tmp_path)[before:]}
    assert not run_again & {tuple(EXPECTED[number][:3]) for number in kept}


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


def test_a_task_gives_what_a_direct_call_gives_and_compiles_once(cli, write, tmp_path, monkeypatch):
    monkeypatch.setenv("REVERIE_BRIAN_CACHE", str(tmp_path / "cache"))
    data = write("u.csv", "u\n" + "\n".join(map(str, np.sin(np.arange(300) / 5))))
    text = 'task = "reservoir"\n[fixed]\nfile = "u.csv"\nn_neurons = 100\n'
    text += '[grid]\ntau_m = ["10 ms", "40 ms"]\ninput_gain = [1, 2.5]\n'
    status, out, _ = cli("sweep", file := write("s.toml", text), "--workers", 2)
    direct = rb.forecast(np.sin(np.arange(300) / 5), n_neurons=100, tau_m=40, input_gain=1).scores["nrmse"]
    assert (status, list(pd.read_csv(io.StringIO(out)).iloc[2, 3:7])) == (
        0,
        pytest.approx(list(direct), rel=1e-6),
    )
    assert len(list((tmp_path / "cache").glob("*.so"))) == 1
    data.write_text(data.read_text() + "\n0")
    assert "differs in its fixed" in cli("sweep", file)[2]


def test_a_protocols_constants_are_its_parameters(tmp_path):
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
        ('function = "model"', "model.py:run"),
    ],
)
def test_a_bad_sweep_is_refused_before_it_starts(cli, write, tmp_path, text, cause):
    status, _, err = cli("sweep", write("s.toml", text))
    assert (status, cause in err, (tmp_path / "s").exists()) == (2, True, False), err


@pytest.mark.parametrize(
    "chosen", ["'reverie_cpp'", "'cpp_standalone'", "'cpp_standalone', directory='build'"]
)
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
