"""`set_device("reverie_cuda")`: brian2cuda's device with no set-up needed, and a merged, cached build."""

import shlex
import shutil
import time
from contextlib import AbstractContextManager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from brian2 import prefs
from brian2cuda.device import CUDAStandaloneDevice

from reverie_brian.engine.compilers import cuda_architecture, cuda_compiler, gpus
from reverie_brian.engine.merging import has_own_files, install, merged, read_project
from reverie_brian.engine.portable import preferring
from reverie_brian.errors import TargetError

_BACKEND = "devices.cuda_standalone.cuda_backend"
_TOP_LEVEL = ("objects", "network", "rand", "run", "synapses_classes", "main")  # in the order that they need


class ReverieCudaDevice(CUDAStandaloneDevice):
    """With `run=False` it builds with no GPU, for the architecture in REVERIE_BRIAN_CUDA_ARCH."""

    def code_object(self, *arguments: Any, **options: Any) -> Any:
        with _preferences():
            return super().code_object(*arguments, **options)

    def build(self, *arguments: Any, **options: Any) -> None:
        with _preferences():
            super().build(*arguments, **options)

    def seed(self, seed: int | None = None) -> None:
        super().seed(None if seed is None else int(seed))  # a NumPy integer would be written out as its repr

    def generate_makefile(
        self, writer: Any, compiler: str, host_flags: list[str], link_flags: list[str], *rest: Any
    ) -> None:
        flags = shlex.split(" ".join([*host_flags, *link_flags]))
        self.flags = [flag for flag in flags if flag.startswith(("-I", "-D", "-L", "-l"))]
        super().generate_makefile(writer, compiler, host_flags, link_flags, *rest)

    def compile_source(self, directory: str, compiler: str, debug: bool, clean: bool) -> None:
        if debug or has_own_files(self, directory):
            super().compile_source(directory, compiler, debug, clean)
            return
        started, folder = time.perf_counter(), Path(directory)
        plain, code_objects, headers = read_project(folder, self.writer)
        source = merged([*(plain.pop(name) for name in _TOP_LEVEL), *plain.values()], code_objects)
        flags = ["-rdc=true", *self.flags, *_curand_flags()]
        install(cuda_compiler().build(source, ".exe", flags, headers, folder), folder)
        self.timers["compile"]["make"] = time.perf_counter() - started

    def run(self, *arguments: Any, **options: Any) -> None:
        try:
            gpus()
        except TargetError as error:
            raise TargetError(
                f"{error} The project is built: run it where there is one, or use 'reverie_cpp'."
            ) from None
        super().run(*arguments, **options)


def _preferences() -> AbstractContextManager[None]:
    """What brian2cuda would otherwise ask a GPU for, and the C++ standard that Thrust needs."""
    nvcc = Path(shutil.which(cuda_compiler().command[0]) or "")
    unless_set = {
        f"{_BACKEND}.gpu_id": 0,
        f"{_BACKEND}.compute_capability": int("".join(filter(str.isdecimal, cuda_architecture()))) / 10,
        f"{_BACKEND}.cuda_path": str(nvcc.parent.parent),
    }
    ours = {name: value for name, value in unless_set.items() if prefs[name] is None}
    for flags in (f"{_BACKEND}.extra_compile_args_nvcc", "codegen.cpp.extra_compile_args_gcc"):
        ours[flags] = [*prefs[flags], "-std=c++17"]
    return preferring(ours | {f"{_BACKEND}.detect_gpus": False})


def _curand_flags() -> list[str]:
    """Link the toolkit's cuRAND or, if it has none, the one in NVIDIA's wheel."""
    try:
        cuda_compiler().build("#include <curand.h>\n", ".ii", ["-E"])
    except TargetError:
        wheels = find_spec("nvidia")
        for base in wheels.submodule_search_locations or [] if wheels else []:
            for header in Path(base).glob("*/include/curand.h"):
                library = header.parent.parent / "lib"
                # Other wheels put a newer toolkit's files in these folders, so neither may be searched first.
                return [f"-isystem={header.parent}", f"-Xlinker={library}/libcurand.so.10,-rpath={library}"]
        raise TargetError(
            "reverie_cuda needs cuRAND, which this CUDA toolkit lacks. Install the 'cuda' extra."
        ) from None
    return ["-lcurand"]
