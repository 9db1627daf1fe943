"""Let a synapse object's pathways take turns on a few rows at a time, while those rows are in the cache.

Run one after another, each pathway would fetch all the weights from memory again.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from brian2.codegen.generators.cpp_generator import c_data_type

_TILE_BYTES = 1 << 20
STRIPES = 16  # sets of tiles with sums of their own. Their number is fixed, so that of threads cannot matter


def tiled_groups(codes: Sequence[Any], analyses: dict[str, Any]) -> list[list[int]]:
    """The schedule's positions, in groups. A group of several is pathways that can share tiles."""
    groups: list[list[int]] = []
    position = 0
    while position < len(codes):
        run = [position]
        if codes[position].template_name == "synapses_push_spikes":  # a pathway is a push, then its synapses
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


def _shared(analyses: Sequence[Any]) -> set[Any]:
    return {array for analysis in analyses for array, index in analysis.written if index != "_idx"}


def _commute(analyses: Sequence[Any]) -> bool:
    """Whether different rows meet only in sums that none of the pathways reads."""
    shared = _shared(analyses)
    return all(
        analysis.independent("_idx", "_postsynaptic_idx")
        and shared & {array for array, _ in analysis.used} <= analysis.summed
        for analysis in analyses
    )


@dataclass(frozen=True)
class Tiling:
    """Where `templates/cpp/step.h` finds what a group needs, as places in the table of arguments."""

    span: range  # of the group's own arguments
    shape: int  # the sources' first index and end, and how many of them make a tile
    queues: list[int]
    sums: list[tuple[str, list[int], int]]  # for each: its type, its places, and that of its length and parts

    @classmethod
    def of(cls, codes: Sequence[Any], analyses: Sequence[Any], span: range, arguments: list[Any]) -> "Tiling":
        """Appends what it needs to `arguments`."""

        def places(argument: Any) -> list[int]:
            return [k for k in span if arguments[k] is argument]

        shape, sums = len(arguments), []
        arguments.append(_tile_shape(codes[0].owner, analyses))
        for array in sorted(_shared(analyses), key=places):
            sums.append((c_data_type(array.dtype), places(array), len(arguments)))
            arguments += [np.array([array.size], np.int64), np.zeros((STRIPES, array.size), array.dtype)]
        return cls(span, shape, [places(code.variables["_queue"].arrays()[0])[0] for code in codes], sums)


def _tile_shape(synapses: Any, analyses: Sequence[Any]) -> np.ndarray:
    arrays = {array for analysis in analyses for array, index in analysis.used if index == "_idx"}
    total, source = len(synapses) * sum(np.dtype(array.dtype).itemsize for array in arrays), synapses.source
    rows = min(len(source), len(source) * _TILE_BYTES // max(total, 1))
    # Every tile looks through all the spikes, so there should not be too many tiles.
    return np.array([source.start, source.stop, max(rows, len(source) // 256, 1), STRIPES], np.int32)
