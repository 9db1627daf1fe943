"""The next experiment: the protocol on which two fitted rules disagree most."""

from functools import cache
from itertools import product
from typing import Any

import pandas as pd

from reverie_brian.experiments.dataset import Dataset, load_data
from reverie_brian.experiments.fitting import Fit
from reverie_brian.experiments.prediction import predict

_INTERVALS_MS, _FREQUENCIES_HZ, _REPETITIONS = (5, 10, 20, 50), (0.1, 1, 10, 20, 40, 50), 60


@cache
def feasible_protocols() -> Dataset:
    """Pairs at several frequencies, and triplets and bursts at 1 Hz, within the range of published work."""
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
    return load_data(table.assign(repetitions=_REPETITIONS))


def next_experiment(best: Fit, rival: Fit, target: str) -> dict[str, Any]:
    protocols = feasible_protocols()
    ours, theirs = (predict(fit.rule, protocols, target=target)["model"] for fit in (best, rival))
    row = (ours - theirs).abs().idxmax()
    protocol = protocols.table.loc[row]
    times = {side: " ".join(f"{time:g}" for time in protocol[side]) for side in ("pre_ms", "post_ms")}
    found = {"label": protocol["label"], **times, **protocol[["repetitions", "frequency_hz"]]}
    return found | {"best": best.name, "best_dw": ours[row], "rival": rival.name, "rival_dw": theirs[row]}
