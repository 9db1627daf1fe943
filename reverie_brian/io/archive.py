"""A saved model: NumPy arrays and a JSON header in one .npz file. It holds no pickle."""

import json
import os
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from reverie_brian.errors import InputError
from reverie_brian.io.files import PathLike, staged


@dataclass(frozen=True)
class Archive:
    path: Path
    header: Mapping[str, object]  # as the file has it, so `entry` checks each value
    arrays: dict[str, np.ndarray]

    def entry[Kind](self, name: str, kind: type[Kind]) -> Kind:
        """A value of the header, which must be of this type."""
        value = self.header.get(name)
        if not isinstance(value, kind):
            raise InputError(f"{self.path} is damaged: {name!r} is missing, or has the wrong type.")
        return value

    def array(self, name: str, shape: tuple[int, ...] | None = None) -> np.ndarray:
        array = self.arrays.get(name)
        if (
            array is None
            or shape not in (None, array.shape)
            or array.dtype.kind not in "biuf"
            or not np.isfinite(array).all()
        ):
            raise InputError(
                f"{self.path} is damaged: {name!r} is missing, or has the wrong shape or values."
            )
        return array


def save_archive(
    path: PathLike, kind: str, version: int, header: Mapping[str, object], arrays: Mapping[str, ArrayLike]
) -> None:
    """Write to exactly this path. An earlier file there stays whole until the new one is."""
    path = Path(path)
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file.")
    with staged(path.parent) as stage, (stage / path.name).open("wb") as file:
        text = json.dumps({"kind": kind, "version": version, **header})
        np.savez(file, allow_pickle=False, header=text, **arrays)
        file.flush()
        os.fsync(file.fileno())


def load_archive(path: PathLike, kind: str, version: int) -> Archive:
    try:
        with Path(path).open("rb") as file:
            arrays = dict(np.lib.npyio.NpzFile(file, allow_pickle=False))
        header = json.loads(arrays.pop("header").item())
        found_kind = header["kind"]
        found_version = int(header["version"])
    except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile):
        raise InputError(f"{path} is not a saved {kind}, or it is damaged.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if found_kind != kind:
        raise InputError(f"{path} holds a {found_kind}, not a {kind}.")
    if found_version > version:
        raise InputError(
            f"{path} has format {found_version}, and this release reads up to {version}. Upgrade."
        )
    return Archive(Path(path), header, arrays)
