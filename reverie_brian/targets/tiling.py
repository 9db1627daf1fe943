"""Let a synapse object's pathways take turns on a few rows at a time, while those rows are in the cache.

Run one after another, each pathway would fetch all the weights from memory again.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

_TILE_BYTES = 1 << 20


def tiled_groups(codes: Sequence[Any], analyses: dict[str, Any]) -> list[list[int]]:
    """The schedule's positions, in groups. A group of several is pathways that can share tiles."""
    groups: list[list[int]] = []
    position = 0
    while position < len(codes):
        run = [position]
        if (
            codes[position].template_name == "synapses_push_spikes"
        ):  # each pathway is a push, then its synapses
            end = position
            while end < len(codes) and _joins(codes[end], codes[position]):
                end += 2
            pathways = list(range(position + 1, end, 2))
            if len(pathways) > 1 and _commute([analyses[codes[k].name] for k in pathways]):
                groups += [[k - 1] for k in pathways]
                run = pathways
        groups.append(run)
        position = run[-1] + 1
    return groups


def _joins(push: Any, first: Any) -> bool:
    is_presynaptic = push.template_name == first.template_name and push.owner.prepost == "pre"
    return bool(is_presynaptic and push.owner.synapses.id == first.owner.synapses.id)


def _commute(analyses: Sequence[Any]) -> bool:
    """Whether different rows meet only in sums that none of the pathways reads."""
    shared = {array for analysis in analyses for array, index in analysis.written if index != "_idx"}
    return all(
        analysis.independent("_idx", "_postsynaptic_idx")
        and shared & {array for array, _ in analysis.used} <= analysis.summed
        for analysis in analyses
    )


def tile_shape(synapses: Any, analyses: Sequence[Any]) -> np.ndarray:
    """The sources' first index and end, and how many of them make a tile."""
    arrays = {array for analysis in analyses for array, index in analysis.used if index == "_idx"}
    total = len(synapses) * sum(np.dtype(array.dtype).itemsize for array in arrays)
    rows = min(len(synapses.source), len(synapses.source) * _TILE_BYTES // max(total, 1))
    # Every tile looks through all the spikes, so there should not be too many tiles.
    return np.array(
        [synapses.source.start, synapses.source.stop, max(rows, len(synapses.source) // 256, 1)], np.int32
    )
