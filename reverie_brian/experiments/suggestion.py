"""The next experiment: the protocol whose outcome says most about which of the contenders is right."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cache
from itertools import product

import numpy as np
import pandas as pd

from reverie_brian.experiments.dataset import Dataset, load_data, spaced
from reverie_brian.experiments.fitting import Fit, Study
from reverie_brian.experiments.ranking import BEHIND

_INTERVALS_MS = (5, 10, 20, 50)
_FREQUENCIES_HZ = (0.1, 1, 10, 20, 40, 50)
_MOST_RIVALS = 6
_MOST_REPETITIONS = 200
_FEWEST_CELLS = 5
_USUAL_CELLS = 8
MOST_CELLS = 50
_LEAST_CHANGE, _MOST_CHANGE = -0.9, 2.0  # a synapse cannot go below nothing, and is seldom seen to triple
# So many standard deviations put the wrong rule out of contention four times in five.
ENOUGH = math.sqrt(BEHIND) + 0.84


@dataclass(frozen=True)
class Suggestion:
    label: str
    pre_ms: str
    post_ms: str
    repetitions: int
    frequency_hz: float
    best: str
    best_dw: float
    rival: str
    rival_dw: float
    cells: int
    separation: float  # of the two predictions with so many cells, in standard deviations

    def row(self) -> dict[str, str | float]:
        return asdict(self)

    def __str__(self) -> str:
        advice = (
            f"Next, try {self.repetitions} repetitions of {self.label}. There {self.best} predicts "
            f"{self.best_dw:+z.0%} and {self.rival} {self.rival_dw:+z.0%}"
        )
        if self.separation >= ENOUGH:
            return f"{advice}, which about {self.cells} cells should tell apart."
        return (
            f"{advice}. That is unlikely to settle it, though: {self.cells} cells would put them "
            f"{self.separation:.1f} standard deviations apart, and more would add little."
        )


@cache
def feasible_protocols(repetitions: int) -> Dataset:
    """Pairs at several frequencies, and triplets and bursts at 1 Hz, within the range of published work.

    Each comes with the study's own number of repetitions, and with a third of that.
    """
    rows: list[tuple[str, list[float], list[float], float]] = []
    for interval, sign, frequency in product(_INTERVALS_MS, (1, -1), _FREQUENCIES_HZ):
        if interval <= 500 / frequency:
            dt = sign * interval
            rows.append((f"pairs at {dt:+} ms, {frequency:g} Hz", [max(-dt, 0)], [max(dt, 0)], frequency))
    for first, second in product(_INTERVALS_MS[:3], repeat=2):
        rows.append((f"pre-post-pre, {first} and {second} ms apart, 1 Hz", [0, first + second], [first], 1))
        rows.append((f"post-pre-post, {first} and {second} ms apart, 1 Hz", [first], [0, first + second], 1))
    for gap in (10, 20):
        burst: list[float] = [0, gap, 2 * gap]
        for one, other in (("pre", "post"), ("post", "pre")):
            timings = {"before": (0, [10 + t for t in burst]), "after": (2 * gap + 10, burst)}
            for order, (lone, three) in timings.items():
                trains = {one: [float(lone)], other: three}
                label = f"{one} 10 ms {order} 3 {other} at {1000 // gap} Hz, once a second"
                rows.append((label, trains["pre"], trains["post"], 1))
    table = pd.DataFrame(rows, columns=["label", "pre_ms", "post_ms", "frequency_hz"])
    counts = dict.fromkeys([repetitions, max(repetitions // 3, 1)])
    return load_data(
        pd.concat([table.assign(repetitions=count) for count in counts]), columns={"label": "label"}
    )


def rivals_among(fits: Mapping[str, Fit], contenders: Sequence[str]) -> list[Fit]:
    """The best form of each version that is in contention and, if there is just one, of the next."""
    best_forms: dict[str, Fit] = {}
    for fit in fits.values():
        if not math.isnan(fit.aicc):
            best_forms.setdefault(fit.candidate.family, fit)
    found = [fit for fit in best_forms.values() if fit.name in contenders][:_MOST_RIVALS]
    return found if len(found) > 1 else list(best_forms.values())[:2]


def next_experiment(study: Study, rivals: Sequence[Fit]) -> Suggestion | None:
    """None if there are no two rivals, or no protocol for which they predict different, possible changes."""
    if len(rivals) < 2 or not study.data.stimuli.are_pairings:
        return None
    protocols = feasible_protocols(min(int(study.data.table["repetitions"].max()), _MOST_REPETITIONS))
    predictions = [fit.predict_with_refits(protocols.trains) for fit in rivals]
    changes = np.array([best for best, _ in predictions])
    spreads = np.array([_spread(refits) for _, refits in predictions])
    most = max(_MOST_CHANGE, study.measured.means.max())
    can_happen = np.all((changes > _LEAST_CHANGE) & (changes <= most), axis=0)
    is_disputed = np.ptp(changes, axis=0) > 1e-3
    is_useful = can_happen & is_disputed
    if not is_useful.any():
        return None

    scatter = cell_scatter(study)
    behind = np.array([fit.aicc - rivals[0].aicc for fit in rivals])
    chances = np.exp(-np.minimum(behind, BEHIND) / 4)  # Akaike's weights, softened so that each rival counts
    gains = _information(
        changes, np.hypot(spreads, scatter / math.sqrt(_USUAL_CELLS)), chances / chances.sum()
    )
    row = int(np.argmax(np.where(is_useful, gains, -np.inf)))

    # The looser of two rules can bend towards the outcome, however many cells there are.
    cells = np.arange(_FEWEST_CELLS, MOST_CELLS + 1)
    looser = np.maximum(spreads[:, row], spreads[0, row])
    differences = np.abs(changes[:, row] - changes[0, row])
    apart = differences[:, None] / np.hypot(looser[:, None], scatter / np.sqrt(cells))  # (rivals, cells)
    rival = 1 + int(np.argmax(apart[1:, -1]))
    # If no number is enough, stop where more cells add little.
    wanted = ENOUGH if apart[rival, -1] >= ENOUGH else 0.9 * apart[rival, -1]
    needed = int(np.argmax(apart[rival] >= wanted))
    protocol = protocols.table.iloc[row]
    return Suggestion(
        label=protocol["label"],
        pre_ms=spaced(protocol["pre_ms"]),
        post_ms=spaced(protocol["post_ms"]),
        repetitions=int(protocol["repetitions"]),
        frequency_hz=float(protocol["frequency_hz"]),
        best=rivals[0].name,
        best_dw=float(changes[0, row]),
        rival=rivals[rival].name,
        rival_dw=float(changes[rival, row]),
        cells=int(cells[needed]),
        separation=float(apart[rival, needed]),
    )


def cell_scatter(study: Study) -> float:
    """The standard deviation among cells. A mean with an SEM and no n is taken to be of a usual number."""
    n = np.nan_to_num(study.measured.n, nan=_USUAL_CELLS if study.measured.has_errors else 1)
    return float(np.sqrt(np.mean(study.noise.sems**2 * n)))


def _spread(refits: np.ndarray) -> np.ndarray:
    """A standard deviation for each protocol, which a few wild refits do not sway."""
    if not len(refits):
        return np.zeros(refits.shape[1])
    low, high = np.quantile(refits, [0.05, 0.95], axis=0)
    return np.asarray((high - low) / 3.29)


def _information(means: np.ndarray, deviations: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """For each protocol, the mutual information between its outcome and which of the rules is true."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(15)
    gains = np.zeros(means.shape[1])
    for true, chance in enumerate(chances):
        outcomes = means[true] + deviations[true] * nodes[:, None, None]  # (nodes, 1, protocols)
        densities = np.exp(-0.5 * ((outcomes - means) / deviations) ** 2) / deviations
        surprise = np.log(densities[:, true] / np.einsum("r,nrp->np", chances, densities))
        gains += chance * weights @ surprise / weights.sum()
    return gains
