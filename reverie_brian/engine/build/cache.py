"""Keep what compilers build, keyed by everything that went into it."""

import hashlib
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from reverie_brian.errors import TargetError


def cache_directory() -> Path:
    if named := os.environ.get("REVERIE_BRIAN_CACHE"):
        return Path(named).resolve()
    return user_cache_path("reverie_brian", appauthor=False)


def cached(inputs: object, suffix: str, build: Callable[[Path], None]) -> Path:
    """The file for these inputs. Unless the cache has it whole, `build` writes it to a given path."""
    key = hashlib.sha256(repr(inputs).encode()).hexdigest()[:32]
    product = cache_directory() / f"{key}{suffix}"
    if _is_whole(product):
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
        if not _is_whole(product):
            built = Path(folder, product.name)
            build(built)
            product.with_suffix(".sha256").write_bytes(_digest(built))
            built.replace(product)  # atomic, so another process finds all of the file or none
    return product


def _is_whole(product: Path) -> bool:
    """Loading a library that a full disk or a failed copy has cut short would kill the process."""
    try:
        return product.with_suffix(".sha256").read_bytes() == _digest(product)
    except OSError:
        return False


def _digest(file: Path) -> bytes:
    return hashlib.sha256(file.read_bytes()).hexdigest().encode()


@contextmanager
def taking_turns(product: Path) -> Iterator[None]:
    """Let one process build while others wait. Where locks do not work, none waits."""
    with ExitStack() as stack:
        with suppress(OSError):
            # A soft lock would outlive a job that the cluster has killed, and hold up every later one.
            stack.enter_context(FileLock(product.with_suffix(".lock"), fallback_to_soft=False))
        yield
