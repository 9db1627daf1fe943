"""Find the protocols that differ in one thing only, so that their changes can be drawn against it."""

from dataclasses import asdict, dataclass, replace

import numpy as np
import pandas as pd

from reverie_brian.experiments.dataset import Dataset, has_double, repeated
from reverie_brian.synapses.batches import Trains

LABELS = {
    "frequency_hz": "Frequency of repetitions (Hz)",
    "burst_hz": "Frequency within a burst (Hz)",
    "repetitions": "Repetitions",
    "n_post": "Postsynaptic spikes in a burst",
    "n_pre": "Presynaptic spikes in a burst",
    "dt_ms": "Δt = t_post − t_pre (ms)",
}
_COUNTS = ("repetitions", "n_post", "n_pre")
_MOST_AXES = 6
_POINTS_IN_A_CURVE = 120


@dataclass(frozen=True)
class Pattern:
    """Evenly spaced spikes on each side. A single pair has no `burst_hz`.

    Δt runs from the first presynaptic spike to the first postsynaptic one or, with `to_last`, to the last.
    """

    dt_ms: float
    n_pre: int
    n_post: int
    burst_hz: float | None
    repetitions: int
    frequency_hz: float
    to_last: bool = False

    @classmethod
    def of(cls, row: pd.Series) -> "Pattern | None":
        pre, post = np.sort(row["pre_ms"]), np.sort(row["post_ms"])
        gaps = np.append(np.diff(pre), np.diff(post))
        is_uneven = len(gaps) > 0 and np.ptp(gaps) > 0.01 * gaps.mean()
        if not len(pre) or not len(post) or is_uneven:
            return None
        burst = float(f"{1000 / gaps.mean():.4g}") if len(gaps) else None
        return cls(
            round(post[0] - pre[0], 6), len(pre), len(post), burst, row["repetitions"], row["frequency_hz"]
        )

    def but(self, varied: str, value: float) -> "Pattern":
        """The same pattern with another value of one field."""
        fields = asdict(self)
        fields[varied] = value
        return Pattern(**fields)

    def timed_from_its_end(self) -> "Pattern":
        """A burst that comes before a presynaptic spike grows backwards, away from that spike."""
        last = round(self.dt_ms + (self.n_post - 1) * self._gap, 1)
        return replace(self, dt_ms=last, to_last=True) if last < 0 else self

    @property
    def _gap(self) -> float:
        return 1000 / self.burst_hz if self.burst_hz else 0

    def trains(self) -> tuple[np.ndarray, np.ndarray]:
        pre = np.arange(self.n_pre) * self._gap
        timed_spike = self.n_post - 1 if self.to_last else 0
        post = self.dt_ms + (np.arange(self.n_post) - timed_spike) * self._gap
        return (
            repeated(pre, self.repetitions, self.frequency_hz),
            repeated(post, self.repetitions, self.frequency_hz),
        )

    def described(self, varied: str) -> list[str]:
        """All but the one thing that varies, in a few short phrases."""
        parts = []
        if varied != "dt_ms":
            interval = f"Δt = {self.dt_ms:+g} ms".replace("-", "−")
            parts.append(f"{interval} to the last spike" if self.to_last else interval)
        if self.burst_hz:
            pre = "n" if varied == "n_pre" else self.n_pre
            post = "n" if varied == "n_post" else self.n_post
            spikes = f"{pre} pre, {post} post"
            parts.append(spikes if varied == "burst_hz" else f"{spikes} at {self.burst_hz:g} Hz")
        repetitions = "Repeated" if varied == "repetitions" else f"{self.repetitions} repetitions"
        parts.append(
            repetitions if varied == "frequency_hz" else f"{repetitions} at {self.frequency_hz:g} Hz"
        )
        return parts


@dataclass(frozen=True)
class Axis:
    varied: str
    pattern: Pattern  # what the protocols share
    places: dict[int, float]  # for each protocol's number, its value

    def curve(self) -> tuple[np.ndarray, Trains]:
        """Values from end to end of the axis, and a protocol for each."""
        low, high = min(self.places.values()), max(self.places.values())
        if self.varied == "dt_ms":
            low, high = low - 0.08 * (high - low), high + 0.08 * (high - low)
        values = np.linspace(low, high, _POINTS_IN_A_CURVE)
        if self.varied in _COUNTS:
            values = np.unique(values.round()).astype(int)
        pairs = [(value, self.pattern.but(self.varied, value).trains()) for value in values.tolist()]
        possible = [(value, trains) for value, trains in pairs if not any(map(has_double, trains))]
        return np.array([value for value, _ in possible]), [trains for _, trains in possible]


def axes_of(data: Dataset) -> tuple[list[Axis], list[int]]:
    """The axes, the fullest first, and the numbers of the protocols that are on none."""
    found = {number: Pattern.of(data.table.iloc[row]) for number, row in enumerate(data.first_rows)}
    patterns = {number: pattern for number, pattern in found.items() if pattern}
    options = [axis for varied in LABELS for axis in _axes_along(varied, patterns)]
    fewest = 3 if any(len(axis.places) >= 3 for axis in options) else 2
    axes: list[Axis] = []
    left = set(found)
    while options and len(axes) < _MOST_AXES:
        fullest = max(options, key=lambda axis: len(left & axis.places.keys()))
        if len(left & fullest.places.keys()) < 2:
            break
        options.remove(fullest)
        if len(fullest.places) >= fewest:
            axes.append(fullest)
            left -= fullest.places.keys()
    return axes, sorted(left)


def _axes_along(varied: str, patterns: dict[int, Pattern]) -> list[Axis]:
    groups: dict[Pattern, Axis] = {}
    for number, pattern in patterns.items():
        if varied in ("burst_hz", "n_post") and pattern.n_pre == 1:
            pattern = pattern.timed_from_its_end()
        value = getattr(pattern, varied)
        if value is not None:
            shared = pattern.but(varied, 0)
            axis = groups.setdefault(shared, Axis(varied, pattern, {}))
            axis.places[number] = value
    if varied in ("n_pre", "n_post"):  # a single pair is the shortest burst, at any frequency
        for shared, axis in groups.items():
            single = groups.get(replace(shared, burst_hz=None))
            if single:
                axis.places.update(single.places)
    return [axis for axis in groups.values() if len(set(axis.places.values())) > 1]
