"""Sort a stretch's code into phases. Workers in the step loop wait for each other only between two."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from brian2.core.variables import ArrayVariable

from reverie_brian.engine.codegen.kernel import Kernel

if TYPE_CHECKING:
    from reverie_brian.engine.stepping.compiled import Block

# How workers reach an array. Two pieces that share one of the first two ways need no wait between them.
_OWN_ELEMENT, _ATOMIC_SUM, _ANYWHERE = "own element", "atomic sum", "anywhere"


@dataclass
class Piece:
    """One generated function, and what it touches: arrays, delay lines and its kernel's own memory."""

    block: "Block"
    function: str
    used: dict[object, str]
    written: set[object]
    phase: int = 0
    crew: int = 0  # within a phase, different crews may be different workers


def is_serial(kernel: Kernel) -> bool:
    """Whether one worker must take the whole loop, in Brian2's order, because the order could show."""
    analysis = kernel.analysis
    if analysis.writes_shared or not all(
        kernel.variables[name].stateless for name in analysis.user_functions
    ):
        return True
    if kernel.template_name == "summed_variable":
        return np.dtype(kernel.options["_target_var"].dtype).itemsize < 4  # too narrow for an atomic sum
    for array in (access.array for access in analysis.written):
        if not (
            analysis.is_private(array, "_idx") or analysis.is_shared_sum(array) or analysis.is_filled(array)
        ):
            return True
    return False


def phases(blocks: Sequence["Block"]) -> list[list[Piece]]:
    """Each piece goes into the first phase in which it finds what it would find in the schedule's order."""
    placed: list[Piece] = []
    for block in blocks:
        for function in block.functions:
            if function == "full" or (function.endswith("survey") and block.is_steady):
                continue  # these run outside the phases
            piece = _piece(block, function)
            piece.phase = max((_earliest(piece, earlier) for earlier in placed), default=0)
            placed.append(piece)
    found = [[p for p in placed if p.phase == phase] for phase in sorted({p.phase for p in placed})]
    for pieces in found:
        _form_crews(pieces)
    return found


def _form_crews(pieces: Sequence[Piece]) -> None:
    """Pieces that hand an element on to each other without a wait must have the same workers."""
    crews: list[list[Piece]] = []
    for piece in pieces:
        linked = [crew for crew in crews if any(_hands_on(earlier, piece) for earlier in crew)]
        crews = [crew for crew in crews if not any(crew is other for other in linked)]
        crews.append([*(earlier for crew in linked for earlier in crew), piece])
    for number, crew in enumerate(crews):
        for piece in crew:
            piece.crew = number


def _hands_on(earlier: Piece, piece: Piece) -> bool:
    return any(piece.used[array] == _OWN_ELEMENT for array in _contested(piece, earlier))


def _contested(piece: Piece, earlier: Piece) -> set[object]:
    return (piece.written & earlier.used.keys()) | (earlier.written & piece.used.keys())


def _earliest(piece: Piece, earlier: Piece) -> int:
    shared = _contested(piece, earlier)
    if not shared:
        return 0
    for array in shared:
        way = piece.used[array]
        if way == _ANYWHERE or way != earlier.used[array]:
            return earlier.phase + 1
    return earlier.phase


def _piece(block: "Block", function: str) -> Piece:
    kernel = block.kernel
    highest, unsorted = (kernel, "highest"), (kernel, "unsorted")
    listed = unsorted if "sort" in block.functions else kernel.events
    statements: dict[object, str] = {
        access.array: _way(access.array, kernel) for access in kernel.analysis.used
    }

    def piece(reads: Sequence[object], writes: Sequence[object], ways: dict[object, str]) -> Piece:
        return Piece(block, function, ways | dict.fromkeys((*reads, *writes), _ANYWHERE), set(writes))

    match kernel.template_name, function:
        case _, "clear_survey":
            return piece([], [highest], {})
        case _, "survey":
            return piece([], [highest], dict.fromkeys(statements, _ANYWHERE))
        case "threshold", "clear":
            return piece([], [listed], {})
        case "threshold", "sort":
            return piece([unsorted], [kernel.events], {})
        case "threshold", "run":
            found = piece([highest], [listed], statements)
            for array in kernel.template_writes - {kernel.events}:  # those of refractoriness
                found.used.setdefault(array, _ANYWHERE if is_serial(kernel) else _OWN_ELEMENT)
                found.written.add(array)
            return found
        case "summed_variable", "clear":
            return piece([], list(kernel.template_writes), {})
        case "synapses", "push":
            return piece([kernel.events], [kernel.line], {})
    found = piece([kernel.line or kernel.events], list(kernel.template_writes), statements)
    found.written |= kernel.written
    return found


def _way(array: ArrayVariable, kernel: Kernel) -> str:
    analysis = kernel.analysis
    if is_serial(kernel) or analysis.is_rare_event:
        return _ANYWHERE
    indices = {access.index for access in analysis.used if access.array is array}
    if kernel.template_name in ("stateupdate", "threshold") and indices == {"_idx"}:
        return _OWN_ELEMENT
    return _ATOMIC_SUM if analysis.is_shared_sum(array) else _ANYWHERE
