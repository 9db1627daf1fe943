"""Whole files in and out."""

import os
import shutil
import tempfile
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from reverie_brian.errors import InputError

PathLike = str | os.PathLike[str]


def checked_file(path: PathLike, limit_mb: int) -> Path:
    """The path, if it names a file of at most so many megabytes."""
    path = Path(path)
    try:
        size = path.stat().st_size
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if size > limit_mb * 1e6:
        raise InputError(
            f"{path} has {size / 1e6:,.0f} MB, and the limit for such a file is {limit_mb:,} MB."
        )
    return path


def read_text(path: PathLike, limit_mb: int) -> str:
    try:
        text = checked_file(path, limit_mb).read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8 (in Excel, as 'CSV UTF-8').")
    return text


def read_array(path: PathLike, limit_mb: int) -> np.ndarray:
    checked_file(path, limit_mb)
    try:
        array = np.load(path, mmap_mode="r")  # mapped, so that a header cannot claim more than the file holds
    except (OSError, ValueError, EOFError):
        array = None
    if not isinstance(array, np.ndarray) or array.dtype.kind not in "biuf":
        raise InputError(f"{path} is not a complete .npy file of numbers.")
    return np.array(array)


def parse_toml(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"Not valid TOML: {error}.") from None


@contextmanager
def staged(folder: PathLike) -> Iterator[Path]:
    """A scratch folder whose files replace those in `folder` only if the block ends without an error."""
    folder = Path(folder)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        stage = Path(tempfile.mkdtemp(prefix=".unfinished-", dir=folder))
    except OSError as error:
        raise InputError(f"Cannot write to the folder {folder}: {error.strerror}.") from None
    try:
        yield stage
        for file in sorted(stage.iterdir()):
            file.replace(folder / file.name)
    finally:
        shutil.rmtree(stage)
