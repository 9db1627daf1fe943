"""Sort a step's code into phases. A GPU's threads wait for each other only between two phases."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from brian2.core.variables import ArrayVariable

from reverie_brian.engine.delay_line import DelayLine

# How threads reach an array. Two pieces that share one of the first two ways need no wait between them.
_OWN_ELEMENT, _ATOMIC_SUM, _ANYWHERE = "own element", "atomic sum", "anywhere"


@dataclass
class Piece:
    """One generated function: the position of its code object in the schedule, and what it touches."""

    block: int
    function: str
    used: dict[Any, str]
    written: set[Any]
    phase: int = 0


def phases(codes: Sequence[Any], analyses: dict[str, Any]) -> list[list[Piece]]:
    """Each piece goes into the first phase in which it finds what it would find in the schedule's order."""
    placed: list[Piece] = []
    for block, code in enumerate(codes):
        for piece in _pieces(block, code, analyses[code.name]):
            piece.phase = max((_earliest(piece, earlier) for earlier in placed), default=0)
            placed.append(piece)
    return [[p for p in placed if p.phase == phase] for phase in sorted({p.phase for p in placed})]


def _earliest(piece: Piece, earlier: Piece) -> int:
    shared = (piece.written & earlier.used.keys()) | (earlier.written & piece.used.keys())
    must_wait = any(not piece.used[array] == earlier.used[array] != _ANYWHERE for array in shared)
    return earlier.phase + must_wait if shared else 0


def _pieces(block: int, code: Any, analysis: Any) -> list[Piece]:
    template = code.template_name
    if template == "reset" and not analysis.used:
        return []
    arrays = {v for v in code.variables.values() if isinstance(v, ArrayVariable | DelayLine)}
    used = {array: _way(array, template, analysis) for array in arrays}
    own: set[Any] = {array for array in arrays if _template_writes(template, array)}
    main = Piece(block, "_run", used, own | {array for array, _ in analysis.written})
    if template not in ("threshold", "summed_variable"):
        return [main]
    cleared = {array for array in own if template != "threshold" or array.name.endswith("space")}
    return [Piece(block, "_clear", dict.fromkeys(cleared, _ANYWHERE), cleared), main]


def _template_writes(template: str, array: Any) -> bool:
    """Whether the template itself may write to this, apart from the model's statements."""
    if isinstance(array, DelayLine):
        return template == "synapses_push_spikes"
    if template in ("threshold", "spikegenerator"):
        return bool(array.name.endswith("space") or array.name in ("not_refractory", "lastspike"))
    return template == "summed_variable" and not array.read_only


def _way(array: Any, template: str, analysis: Any) -> str:
    indices = {index for used, index in analysis.used if used is array}
    if analysis.serial or not indices:
        return _ANYWHERE
    if template in ("stateupdate", "threshold") and indices == {"_idx"}:
        return _OWN_ELEMENT
    to_neurons = template == "synapses" and indices <= {"_presynaptic_idx", "_postsynaptic_idx"}
    return _ATOMIC_SUM if to_neurons and array in analysis.summed else _ANYWHERE
