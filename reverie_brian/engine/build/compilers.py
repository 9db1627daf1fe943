"""Find the compilers, and call them."""

import os
import platform
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from reverie_brian.engine.build.cache import cache_directory, cached
from reverie_brian.errors import TargetError

# None of these changes a result: NaN and infinity survive, and without fused multiply-add
# the arithmetic rounds as NumPy's does.
CPP_FLAGS = (
    *("-std=c++17", "-O2", "-march=native", "-fopenmp-simd", "-pthread"),
    *("-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"),
    *(["-mprefer-vector-width=512"] if platform.machine() == "x86_64" else []),
)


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
        done = subprocess.run([*self.command, *arguments], input=source, capture_output=True, text=True)
        if done.returncode:
            raise TargetError(f"{self.command[0]} could not compile {subject}:\n{done.stderr[:2000]}")
        return done.stdout


def cpp_compiler() -> Compiler:
    command = (*shlex.split(os.environ.get("CXX") or "c++"), *CPP_FLAGS)
    macros = output_of(
        (*command, "-x", "c++", "-E", "-dM", os.devnull),
        f"The C++ compiler {command[0]!r} does not run. Install g++ or clang++, or name one in CXX.",
    )
    return Compiler(command, ".cpp", "".join(sorted(macros.splitlines())))


def cuda_compiler() -> Compiler:
    nvcc = os.environ.get("CUDACXX") or shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc"
    version = output_of(
        (*shlex.split(nvcc), "--version"),
        "The cuda target needs NVIDIA's compiler nvcc. Install the CUDA toolkit (12 or 13), "
        "then put nvcc on PATH or name it in CUDACXX.",
    )
    flags = ("-std=c++17", "-O3", "-w", "-fmad=false", f"-arch={cuda_architecture()}")
    return Compiler((*shlex.split(nvcc), *flags), ".cu", version)


def cuda_architecture() -> str:
    """The one named in the environment, else the first GPU's, else one that every later GPU can run."""
    if named := os.environ.get("REVERIE_BRIAN_CUDA_ARCH"):
        return named
    try:
        return "sm_" + gpus()[0][1].replace(".", "")
    except TargetError:
        return "sm_75"


def gpus() -> list[list[str]]:
    """The name and compute capability of each GPU."""
    query = ("nvidia-smi", "--query-gpu=name,compute_cap", "--format=csv,noheader")
    return [line.rsplit(", ", 1) for line in output_of(query, "No NVIDIA GPU was found.").splitlines()]


@cache
def output_of(command: tuple[str, ...], otherwise: str) -> str:
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        raise TargetError(otherwise) from None


def has_gpu() -> bool:
    try:
        return bool(gpus())
    except TargetError:
        return False
