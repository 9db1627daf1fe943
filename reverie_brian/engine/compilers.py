"""Find the compilers, and keep what they build in a cache keyed by content."""

import hashlib
import os
import platform
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from reverie_brian.errors import TargetError

# None of these changes a result: NaN and infinity survive, and without fused multiply-add
# the arithmetic rounds as NumPy's does.
CPP_FLAGS = (
    *("-std=c++14", "-O2", "-march=native", "-fopenmp-simd", "-pthread"),
    *("-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"),
    *(["-mprefer-vector-width=256"] if platform.machine() == "x86_64" else []),
)


@dataclass(frozen=True)
class Compiler:
    command: tuple[str, ...]
    suffix: str
    identity: str  # the version and the processor's features: cluster nodes share one home directory

    def library(self, source: str) -> Path:
        return self.build(source, ".so", ["-shared", self.position_independent])

    @property
    def position_independent(self) -> str:
        return "-Xcompiler=-fPIC" if self.suffix == ".cu" else "-fPIC"

    def build(
        self, source: str, kind: str, flags: Sequence[str], context: str = "", include: Path | None = None
    ) -> Path:
        """The file that this source compiles to, built only if the cache lacks it.

        `context` is whatever else the result depends on, such as the headers in the folder `include`.
        """
        key = hashlib.sha256(repr((self, source, flags, context)).encode()).hexdigest()[:32]
        product = cache_directory() / f"{key}{kind}"
        if product.exists():
            return product
        try:
            product.parent.mkdir(parents=True, exist_ok=True)
            workspace = tempfile.TemporaryDirectory(dir=product.parent)
        except OSError as error:
            raise TargetError(
                f"Cannot write to the build cache {product.parent}: {error.strerror}. "
                "Set REVERIE_BRIAN_CACHE to a folder that you can write to."
            ) from None
        with workspace as folder, taking_turns(product):
            if product.exists():
                return product
            code, built = Path(folder, key + self.suffix), Path(folder, product.name)
            code.write_text(source, encoding="utf-8")
            folders = [f"-I{include}", f"-I{include / 'brianlib'}"] if include else []
            command = [*self.command, *folders, *flags, str(code), "-o", str(built)]
            done = subprocess.run(command, capture_output=True, text=True)
            code = code.replace(product.with_suffix(self.suffix))
            if done.returncode:
                raise TargetError(f"{self.command[0]} could not compile {code}:\n{done.stderr[:2000]}")
            built.replace(product)  # atomic, so another process finds all of the file or none
        return product


@contextmanager
def taking_turns(product: Path) -> Iterator[None]:
    """Let one process build while others wait. Where locks do not work, none waits."""
    import fcntl  # only where there is a compiler: Windows lacks it

    with product.with_suffix(".lock").open("w") as lock:
        with suppress(OSError):
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def cache_directory() -> Path:
    if named := os.environ.get("REVERIE_BRIAN_CACHE"):
        return Path(named).resolve()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "reverie_brian"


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
