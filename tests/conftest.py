import os
import shlex
import signal
from contextlib import suppress
from pathlib import Path

import brian2
import pytest

import reverie_brian
from reverie_brian.cli import main

with suppress(ImportError):  # the GPU tests do without it
    from hypothesis import settings

    settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
    settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    """One build cache for all the workers, apart from the user's."""
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    os.environ.setdefault("REVERIE_BRIAN_CACHE", str(shared / "cache"))


@pytest.fixture(autouse=True)
def _stock_brian():
    brian2.prefs.codegen.target = "numpy"
    brian2.prefs.logging.warn_for_unused_objects = False
    yield
    brian2.get_device().reinit()
    brian2.set_device("runtime")
    brian2.prefs.core.default_float_dtype = brian2.float64
    brian2.defaultclock.dt = 0.1 * brian2.ms


def pytest_addoption(parser):
    parser.addoption("--gpu", action="store_true", help="run the cuda target on a real GPU")


def pytest_generate_tests(metafunc):
    stand_in = pytest.param("cuda_stand_in", marks=pytest.mark.slow)  # it compiles everything once more
    cuda = "cuda_on_gpu" if metafunc.config.getoption("gpu") else stand_in
    if "target" in metafunc.fixturenames:
        metafunc.parametrize("target", ["numpy", "cpp", cuda], indirect=True)
    if "anywhere" in metafunc.fixturenames:
        metafunc.parametrize("anywhere", ["runtime", "numpy", "cpp", cuda], indirect=True)
    if "device" in metafunc.fixturenames:
        metafunc.parametrize("device", ["cpp", cuda], indirect=True)


@pytest.fixture
def target(request):
    if request.param == "cuda_stand_in":
        request.getfixturevalue("stand_in")
    return request.param.partition("_")[0]


@pytest.fixture
def device(request):
    """Set reverie_cpp or reverie_cuda, and give its name."""
    if request.param == "cuda_stand_in":
        request.getfixturevalue("stand_in")
    name = "reverie_" + request.param.partition("_")[0]
    brian2.set_device(name)
    return name


@pytest.fixture
def anywhere(request):
    """Brian2's own runtime, or one of our targets: a function that builds some objects and runs them."""
    if request.param == "cuda_stand_in":
        request.getfixturevalue("stand_in")

    def run(build, *durations, dt=0.1 * brian2.ms):
        if request.param == "runtime":
            brian2.defaultclock.dt = dt
            runner = brian2.Network(parts := build())
        else:
            with reverie_brian.Simulation(request.param.partition("_")[0], dt=dt, seed=1) as runner:
                parts = [runner.add(part) for part in build()]
        for duration in durations:
            runner.run(duration, namespace={})
        assert not getattr(runner, "uncompiled", None) or request.param == "numpy"
        return parts

    return run


@pytest.fixture
def stand_in(monkeypatch):
    """Run the generated CUDA logic on the CPU. This is never a GPU run."""
    monkeypatch.setenv("CUDACXX", shlex.quote(str(Path(__file__).parent / "support/cuda_stand_in/nvcc.sh")))


@pytest.fixture
def quick_compile(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flags = brian2.prefs.codegen.cpp.extra_compile_args_gcc
    brian2.prefs.codegen.cpp.extra_compile_args_gcc = ["-w", "-O0", "-std=c++17"]
    yield
    brian2.prefs.codegen.cpp.extra_compile_args_gcc = flags


@pytest.fixture
def cli(capsys):
    """Run a command, and give its exit status, stdout and stderr."""

    def run(*arguments):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def write(tmp_path):
    def write_file(name, text):
        path = tmp_path / name
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return write_file


@pytest.fixture
def ctrl_c():
    """Make Ctrl-C work here and in child processes: a run started in the background ignores it."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)
