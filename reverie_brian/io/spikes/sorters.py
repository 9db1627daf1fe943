"""The folders that spike sorters leave: Kilosort and Phy, ALF, and Neuroscope."""

import re
from collections.abc import Hashable, Sequence
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd

from reverie_brian.errors import InputError
from reverie_brian.io.columns import Vocabulary, column_key, listed, open_table
from reverie_brian.io.files import checked_file, read_array, read_text
from reverie_brian.io.spikes.clock import SAMPLES, Clock
from reverie_brian.io.spikes.recording import LIMIT_MB, NOISE, Recording, as_integers, named_in_order

# Each list begins with the file that is preferred.
_TIMES = {
    "spike_times.npy": SAMPLES,
    "spike_times_sec_adj.npy": "s",
    "spike_times_sec.npy": "s",
    "*spikes.times.npy": "s",
    "*spikes.times.*.npy": "s",
}
_CLUSTERS = ("spike_clusters.npy", "*spikes.clusters.npy", "*spikes.clusters.*.npy", "spike_templates.npy")
_LABELS = (
    "cluster_group.tsv",
    "cluster_groups.csv",
    "cluster_info.tsv",
    "cluster_KSLabel.tsv",
    "clusters.metrics.csv",
)
_CLUSTER_TABLE = Vocabulary({"id": "(cluster_)?id", "other": "group|ks2?_?label|si_unit_id"})
_NEUROSCOPE = re.compile(
    r"(?P<base>.+?)\.(?:(?:res|clu)\.(?P<shank>\d+)|(?P<first>\d+)\.(?:res|clu)|res|clu)"
)


def is_kilosort(folder: Path) -> bool:
    return _preferred_file(folder, _TIMES) is not None


def from_kilosort(folder: Path, clock: Clock) -> Recording:
    """Kilosort's and Phy's files, which ALF has under other names."""
    pattern, file = _preferred_file(folder, _TIMES) or ("", folder / "spike_times.npy")
    _, cluster_file = _preferred_file(folder, _CLUSTERS) or ("", folder / _CLUSTERS[0])
    times, clusters = (read_array(path, LIMIT_MB).ravel() for path in (file, cluster_file))
    if len(times) != len(clusters):
        raise InputError(f"{folder} has {len(times):,} spike times but {len(clusters):,} cluster numbers.")
    if np.any(clusters != np.floor(clusters)):
        raise InputError(f"{cluster_file} must hold whole numbers.")
    unit = _TIMES.get(pattern)
    rate = None
    if unit == SAMPLES and np.any(times != np.floor(times)):  # someone has saved other times under this name
        unit = None
    elif unit == SAMPLES:
        rate = _rate_in_params(folder / "params.py", is_needed=clock.sample_rate is None)
    times, how = clock.in_seconds(times.astype(float), str(file), unit, rate)

    numbers, units = np.unique(clusters.astype(np.int64), return_inverse=True)
    labels: dict[int, str] = {}
    for name in reversed(_LABELS):
        for header in ("ks2_label", "kslabel", "group"):
            labels |= _by_cluster(folder / name, header)
    how = f"{file.name} and {cluster_file.name}; {how}"
    names: list[Hashable] = [int(number) for number in numbers]
    if ids := _by_cluster(folder / "cluster_si_unit_ids.tsv", "si_unit_id"):
        # A cluster that was merged or split in Phy has no id of the sorter's.
        names = as_integers([ids.get(number, f"phy{number}") for number in numbers.tolist()])
        if len(set(names)) < len(names):
            names = [f"{name} (phy{number})" for name, number in zip(names, numbers, strict=True)]
        how += "; names from cluster_si_unit_ids.tsv"
    groups = [labels.get(number, "") for number in numbers.tolist()]
    return Recording(str(folder), how, names, units, times, groups=groups, is_from_sorter=True)


def _preferred_file(folder: Path, patterns: Sequence[str] | dict[str, str]) -> tuple[str, Path] | None:
    for pattern in patterns:
        files = [file for file in sorted(folder.glob(pattern)) if not file.name.startswith(".")]
        if len(files) > 1:
            raise InputError(
                f"{folder} has several sortings: {listed(f.name for f in files)}. Keep one in it."
            )
        if files:
            return pattern, files[0]
    return None


def _rate_in_params(file: Path, is_needed: bool) -> float | None:
    # It is Python, but is only searched: running it would run whatever it holds. Its paths do not matter.
    text = read_text(file, 1, errors="replace") if file.exists() else ""
    rates = re.findall(r"(?m)^\s*sample_rate\s*=\s*(\d+\.?\d*(?:[eE][-+]?\d+)?)\s*(?:#.*)?$", text)
    if len(rates) == 1 and float(rates[0]):
        return float(rates[0])
    if is_needed:
        raise InputError(
            f"{file} needs one line such as 'sample_rate = 30000.0'. "
            "Or give --sample-rate (in Python, sample_rate=)."
        )
    return None


def _by_cluster(file: Path, key: str) -> dict[int, str]:
    """A column of one of Phy's tables, without its empty cells. Empty if there is no such column."""
    if not file.is_file() or len(read_text(file, 100).strip().splitlines()) < 2:
        return {}
    table = open_table(file, _CLUSTER_TABLE, {}, 100)
    keys = [column_key(header) for header in table.header]
    if key not in keys:
        return {}
    numbers = table.numbers(keys.index("cluster_id") if "cluster_id" in keys else 0).astype(int).tolist()
    return {number: text for number, text in zip(numbers, table.texts(keys.index(key)), strict=True) if text}


def neuroscope_files(path: Path) -> list[Path]:
    """The .res files in a folder, or the one that goes with a file."""
    if path.is_dir():
        files = [file for file in path.iterdir() if _NEUROSCOPE.fullmatch(file.name) and file.name[0] != "."]
        return sorted(file for file in files if ".res" in file.suffixes[-2:])
    return [_partner_file(path, "res")] if _NEUROSCOPE.fullmatch(path.name) else []


def from_neuroscope(origin: Path, files: Sequence[Path], clock: Clock) -> Recording:
    """Each shank has its own clusters, of which 0 holds artefacts and 1 noise."""
    parts = [match for file in files if (match := _NEUROSCOPE.fullmatch(file.name))]
    if len(bases := sorted({part["base"] for part in parts})) > 1:
        raise InputError(f"{origin} holds several recordings: {listed(bases)}. Keep one in it.")
    labels: list[str] = []
    codes = []
    samples = []
    for file, part in zip(files, parts, strict=True):
        times = _whole_numbers(file)
        clusters = _whole_numbers(_partner_file(file, "clu"))[1:]  # the first line counts the clusters
        if len(times) != len(clusters):
            raise InputError(
                f"{file} has {len(times):,} spike times, and its .clu {len(clusters):,} clusters."
            )
        numbers, own = np.unique(clusters, return_inverse=True)
        codes.append(own + len(labels))
        shank = f"{part['shank'] or part['first']}:" if len(files) > 1 else ""
        labels += [f"{shank}{number}" for number in numbers]
        samples.append(times)
    names, units = named_in_order(labels, np.concatenate(codes))
    rate = _rate_in_xml(files[0].with_name(f"{bases[0]}.xml"))
    times, how = clock.in_seconds(np.concatenate(samples), str(files[0]), SAMPLES, rate)
    groups = [NOISE if str(name).rpartition(":")[2] in ("0", "1") else "" for name in names]
    how = f"Neuroscope's {listed(file.name for file in files)}; {how}"
    return Recording(str(origin), how, names, units, times, groups=groups, is_from_sorter=True)


def _partner_file(file: Path, kind: str) -> Path:
    return file.with_name(re.sub(r"\.(res|clu)(?=(\.\d+)?$)", f".{kind}", file.name))


def _whole_numbers(file: Path) -> np.ndarray:
    try:
        frame = pd.read_csv(checked_file(file, LIMIT_MB), header=None, dtype=np.int64)
        return np.asarray(frame.to_numpy().reshape(len(frame)))
    except pd.errors.EmptyDataError:
        return np.zeros(0, np.int64)
    except InputError:
        raise
    except (ValueError, OverflowError):
        raise InputError(f"{file} must have one whole number on each line.") from None


def _rate_in_xml(file: Path) -> float | None:
    if not file.exists():
        return None
    try:
        text = ElementTree.parse(checked_file(file, 10)).findtext("acquisitionSystem/samplingRate")
        return float(text) if text else None
    except (ElementTree.ParseError, ValueError) as error:
        raise InputError(f"Cannot read the sampling rate in {file}: {error}.") from None
