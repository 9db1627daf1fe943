"""Find the compilers, and call them."""

import ctypes
import os
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from reverie_brian.engine.build.cache import cache_directory, cached
from reverie_brian.engine.host.gpu import visible_gpu
from reverie_brian.errors import TargetError

# None of these changes a result: NaN and infinity survive, and without fused multiply-add
# the arithmetic rounds as NumPy's does.
_CPP_FLAGS = ("-std=c++17", "-O2", "-pthread", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math")

# These only add speed, and not every compiler has them. Of each group, the first that works is used.
_TUNING_FLAGS = (("-march=native", "-mcpu=native"), ("-mprefer-vector-width=512",), ("-fopenmp-simd",))

# What generated code needs beyond C++17. A compiler is usable if it can build this and Python can load it.
_TRIAL = """
#include <pthread.h>
extern "C" int trial(pthread_t other) { return __builtin_bit_cast(int, 1.0f) + pthread_join(other, 0); }
"""


@dataclass(frozen=True)
class Compiler:
    command: tuple[str, ...]
    suffix: str
    identity: str  # the version and the processor's features: cluster nodes share one home directory

    def library(self, source: str, flags: Sequence[str] = (), context: str = "") -> Path:
        """The shared library that this source compiles to. `context` is whatever else it depends on."""

        def build(product: Path) -> None:
            code = product.with_suffix(self.suffix)
            code.write_text(source, encoding="utf-8")
            shared = ["-shared", "-Xcompiler=-fPIC" if self.suffix == ".cu" else "-fPIC"]
            try:
                self.call([*shared, str(code), *flags, "-o", str(product)], cache_directory() / code.name)
            finally:
                code.replace(cache_directory() / code.name)  # kept, for the reader of an error

        return cached((self, source, tuple(flags), context), ".so", build)

    def call(self, arguments: Sequence[str], subject: object, source: str | None = None) -> str:
        done = subprocess.run(
            [*self.command, *arguments], input=source, capture_output=True, encoding="utf-8", errors="replace"
        )
        if done.returncode:
            raise TargetError(f"{self.command[0]} could not compile {subject}:\n{done.stderr[:2000]}")
        return done.stdout


def cpp_compiler() -> Compiler:
    """The compiler that CXX names, or the system's. It has been seen to work."""
    found = _try_compiler(os.environ.get("CXX") or "c++", cache_directory())
    if isinstance(found, str):
        raise TargetError(found)
    return found


def why_no_cpp() -> str | None:
    """Why C++ cannot be compiled and run here, if that is so."""
    try:
        cpp_compiler()
    except TargetError as error:
        return str(error)
    return None


@cache
def _try_compiler(named: str, folder: Path) -> Compiler | str:
    """The compiler, or why it is not usable. The folder is an argument because the answer depends on it."""
    try:
        compiler = tuned_compiler(named)
        ctypes.CDLL(str(compiler.library(_TRIAL)))
    except TargetError as error:
        return str(error)
    except OSError as error:
        return f"Python cannot load what the C++ compiler {named!r} builds in {folder}: {error}"
    return compiler


def tuned_compiler(named: str) -> Compiler:
    """A C++ compiler, with those of the tuning flags that it accepts."""
    command = (*_split(named), *_CPP_FLAGS)
    if _macros(command) is None:
        raise TargetError(
            f"The C++ compiler {named!r} does not run, or does not take the options of g++ and clang++. "
            "Install one of those two, or name it in CXX."
        )
    for alternatives in _TUNING_FLAGS:
        for flag in alternatives:
            if _macros((*command, flag)) is not None:
                command = (*command, flag)
                break
    return Compiler(command, ".cpp", str(_macros(command)))


def _macros(command: tuple[str, ...]) -> str | None:
    """What a command predefines, which tells its version and the processor's features. None if it fails."""
    listed = _output_of((*command, "-x", "c++", "-E", "-dM", os.devnull))
    return "".join(sorted(listed.splitlines())) if listed else None


def cuda_compiler() -> Compiler:
    nvcc = _split(os.environ.get("CUDACXX") or "") or (shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc",)
    version = _output_of((*nvcc, "--version"))
    if version is None:
        raise TargetError(
            "The cuda target needs NVIDIA's compiler nvcc. Install the CUDA toolkit (12 or 13), "
            "then put nvcc on PATH or name it in CUDACXX."
        )
    flags = ("-std=c++17", "-O3", "-w", "-fmad=false", f"-arch={cuda_architecture()}")
    return Compiler((*nvcc, *flags), ".cu", version)


def cuda_architecture() -> str:
    """The one named in the environment, else the GPU's, else one that every later GPU can run."""
    if named := os.environ.get("REVERIE_BRIAN_CUDA_ARCH"):
        return named
    gpu = visible_gpu()
    return gpu.architecture if gpu else "sm_75"


def _split(command: str) -> tuple[str, ...]:
    """The words of a command. A program's path may stand unquoted, with its spaces or backslashes."""
    return (command,) if shutil.which(command) else tuple(shlex.split(command))


@cache
def _output_of(command: tuple[str, ...]) -> str | None:
    try:
        return subprocess.run(command, capture_output=True, check=True, text=True, errors="replace").stdout
    except (OSError, subprocess.CalledProcessError):
        return None
