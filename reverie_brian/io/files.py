"""Whole files in and out."""

import codecs
import os
import re
import shutil
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

import numpy as np

from reverie_brian.errors import InputError

PathLike = str | os.PathLike[str]

_TO_CSV = "Save it as CSV"
_THROUGH_NEO = "If it holds sorted spikes, load it with Neo and pass the trains from Python"
_THROUGH_PYTHON = "Load it in Python and pass the arrays, or export a table"
# What users bring, by its suffixes: what it is, and the way in.
_OTHER_FORMATS = {
    ".xls .xlsb": ("an older or binary Excel workbook", "Save it as .xlsx or CSV"),
    ".xlsx .xlsm": ("an Excel workbook", _TO_CSV),
    ".ods .numbers .pzfx .prism .opju .sav .jmp": ("a spreadsheet or statistics program's own file", _TO_CSV),
    ".doc .docx .odt .rtf .pdf": ("a document", "Save its contents as plain text or CSV"),
    ".gz .bz2 .xz .zip .7z .tar .zst": ("a compressed archive", "Unpack it first"),
    ".mat": ("a MATLAB file", _THROUGH_PYTHON),
    ".h5 .hdf5 .nwb .nc": ("an HDF5 file", _THROUGH_PYTHON),
    ".npy .npz": ("a NumPy file", _THROUGH_PYTHON),
    ".pkl .pickle": ("a pickle", _THROUGH_PYTHON),
    ".parquet .pqt .feather": ("an Arrow table", _THROUGH_PYTHON),
    ".rds .rdata": ("an R data file", _THROUGH_PYTHON),
    ".json .xml .yaml .arff": ("structured text", _THROUGH_PYTHON),
    ".plx .pl2": ("a Plexon recording", _THROUGH_NEO),
    ".nex .nex5": ("a NeuroExplorer file", _THROUGH_NEO),
    ".nev .ns5 .ns6": ("a Blackrock or Neuralynx recording", _THROUGH_NEO),
    ".ntt .nst .nse .ncs": ("a Neuralynx recording", _THROUGH_NEO),
    ".smr .smrx": ("a Spike2 recording", _THROUGH_NEO),
    ".abf": ("an Axon recording", _THROUGH_NEO),
    ".nix .kwik": ("a NIX or Kwik file", _THROUGH_NEO),
    ".fastq .fq .gb .gbk .bam .sam": ("a FASTQ, GenBank or alignment file", "Convert it to FASTA"),
}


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


def refuse_other_formats(path: PathLike) -> None:
    """Where plain text is expected, say what else the file is."""
    for suffixes, (what, advice) in _OTHER_FORMATS.items():
        if Path(path).suffix.lower() in suffixes.split() and Path(path).is_file():
            raise InputError(f"{path} is {what}, a format that is not read here. {advice}.")


def read_text(path: PathLike, limit_mb: int, errors: str = "strict") -> str:
    try:
        text = checked_file(path, limit_mb).read_text(encoding="utf-8-sig", errors=errors)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        raise _not_text(path, error.object) from None
    if "\0" in text:
        raise _not_text(path, text.encode())
    return text


def _not_text(path: PathLike, content: bytes) -> InputError:
    if re.search(rb"\0\0|[\1-\10]", content[:4096]) and not content.startswith(codecs.BOM_UTF16_LE):
        return InputError(f"{path} is a binary file, in a format that is not read here.")
    return InputError(f"{path} is not UTF-8 text. Save it as UTF-8 (in Excel, as 'CSV UTF-8').")


def read_array(path: PathLike, limit_mb: int) -> np.ndarray:
    checked_file(path, limit_mb)
    try:
        array = np.load(path, mmap_mode="r")  # mapped, so that a header cannot claim more than the file holds
    except (OSError, ValueError, EOFError):
        array = None
    if not isinstance(array, np.ndarray) or array.dtype.kind not in "biuf":
        raise InputError(f"{path} is not a complete .npy file of numbers.")
    return np.array(array)


def parse_toml(text: str) -> dict[str, object]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"Not valid TOML: {error}.") from None
    except RecursionError:
        raise InputError("Its lists or tables are nested too deeply to be read.") from None


@contextmanager
def staged(folder: PathLike) -> Iterator[Path]:
    """A scratch folder whose files replace those in `folder` only if the block ends without an error."""
    folder = Path(folder)
    # On Windows, files from a folder of tempfile's would stay closed to other users after they were moved.
    stage = folder / f".unfinished-{uuid4().hex[:8]}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        stage.mkdir()
    except OSError as error:
        raise InputError(f"Cannot write to the folder {folder}: {error.strerror}.") from None
    try:
        yield stage
    except BaseException:
        shutil.rmtree(stage, ignore_errors=True)
        raise
    for file in sorted(stage.iterdir()):
        try:
            file.replace(folder / file.name)
        except OSError as error:  # Windows refuses while a spreadsheet or a viewer has the old file open
            raise InputError(
                f"Cannot replace {folder / file.name}: {error.strerror}. Is it open in another program? "
                f"The new files that were not moved yet are in {stage}."
            ) from None
    shutil.rmtree(stage, ignore_errors=True)
