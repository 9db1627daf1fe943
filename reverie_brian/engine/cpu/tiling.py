"""Let a synapse object's pathways take turns on a few rows at a time, while those rows are in the cache.

Run one after another, each pathway would fetch all the weights from memory again.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from brian2.core.variables import ArrayVariable

from reverie_brian.engine.codegen.analysis import Analysis
from reverie_brian.engine.codegen.arguments import Arguments, Value, storage_type
from reverie_brian.engine.stepping.compiled import Block

_TILE_BYTES = 1 << 20
_STRIPES = 16  # sets of tiles with sums of their own. Their number is fixed, so that of threads cannot matter


@dataclass(frozen=True)
class Sum:
    """An array that the pathways add to. `field` and the next hold its length and the stripes' parts."""

    type: str | None
    places: list[int]
    field: int


@dataclass(frozen=True)
class Tiling:
    """Where `templates/turns.h` finds what it needs, as places in the table of arguments."""

    span: range  # of the pathways' own arguments
    offset: int  # of the first source, the sources in a tile, the tiles, the stripes, and the sums' fields
    lines: list[int]
    sums: list[Sum]


@dataclass(frozen=True)
class Turn:
    """One block, or several pathways that share tiles."""

    blocks: Sequence[Block]
    tiling: Tiling | None = None


def turns(blocks: Sequence[Block], add_arguments: Callable[[Arguments], int]) -> list[Turn]:
    found = []
    for _, neighbours in groupby((block for block in blocks if "run" in block.functions), _family):
        family = list(neighbours)
        if len(family) > 1 and _commute([block.kernel.analysis for block in family]):
            found.append(Turn(family, _tiling(family, add_arguments)))
        else:
            found += [Turn([block]) for block in family]
    return found


def _family(block: Block) -> object:
    """Equal for the presynaptic pathways of one synapse object."""
    runner = block.kernel.runner
    return runner.synapses.id if block.kernel.line is not None and runner.prepost == "pre" else object()


def _shared(analyses: Sequence[Analysis]) -> set[ArrayVariable]:
    """The arrays that one pathway writes and that any reaches by something other than the synapse."""
    written = {access.array for analysis in analyses for access in analysis.written}
    return {
        a.array for analysis in analyses for a in analysis.used if a.array in written and a.index != "_idx"
    }


def _commute(analyses: Sequence[Analysis]) -> bool:
    """Whether different rows meet only in sums that none of the pathways reads."""
    shared = _shared(analyses)
    for analysis in analyses:
        touched = shared & {access.array for access in analysis.used}
        if not (analysis.independent("_idx", "_postsynaptic_idx") and all(map(analysis.is_summed, touched))):
            return False
    return True


def _tiling(family: Sequence[Block], add_arguments: Callable[[Arguments], int]) -> Tiling:
    def places(key: object) -> list[int]:
        own = [(block.offset, block.writer.arguments.places) for block in family]
        return [offset + known[key] for offset, known in own if key in known]

    analyses, synapses = [block.kernel.analysis for block in family], family[0].kernel.owner
    summed = sorted(_shared(analyses), key=places)
    own = {access.array for analysis in analyses for access in analysis.used if access.index == "_idx"}
    width = sum(np.dtype(array.dtype).itemsize for array in own)

    def fields() -> list[Value]:
        sources = len(synapses.source)
        rows = min(sources, sources * _TILE_BYTES // max(len(synapses) * width, 1))
        rows = max(rows, sources // 256, 1)  # every tile looks through all the spikes, so not too many
        tiles = math.ceil(sources / rows)
        values: list[Value] = [int(synapses.source.start), rows, tiles, min(tiles, _STRIPES)]
        for array in summed:
            values += [array.size, np.zeros((min(tiles, _STRIPES), array.size), array.dtype)]
        return values

    arguments = Arguments()
    arguments.structure("tiling", "Tiling", fields, 4 + 2 * len(summed))
    span = range(family[0].offset, family[-1].offset + family[-1].writer.arguments.length)
    sums = [Sum(storage_type(array.dtype), places(array), 4 + 2 * k) for k, array in enumerate(summed)]
    return Tiling(span, add_arguments(arguments), places("line"), sums)
