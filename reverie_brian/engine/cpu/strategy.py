"""How the CPU walks the synapses of a pathway or a summed variable, as far as their statements decide it."""

from dataclasses import dataclass

import numpy as np

from reverie_brian.engine.codegen.analysis import Analysis
from reverie_brian.engine.codegen.kernel import Kernel

_PRE, _POST = "_presynaptic_idx", "_postsynaptic_idx"


@dataclass(frozen=True)
class Strategy:
    """`templates/rows.h` and `templates/batches.h` have the loops."""

    divided: str  # whose neurons threads divide: the rows' OWN, the OTHER side's, or NEITHER
    vectorise: bool  # whether a row of neighbouring neurons may be one vector loop
    in_batches: bool
    may_stay: bool  # whether a batch may work on the synapses' own arrays; bytes would lengthen its vectors
    unroll: int


def strategy_of(kernel: Kernel) -> Strategy:
    analysis = kernel.analysis
    in_batches = _suits_batches(analysis)
    if kernel.line is not None:
        own, other = (_PRE, _POST) if kernel.runner.prepost == "pre" else (_POST, _PRE)
        # Threads divide the postsynaptic neurons if they may.
        sides = [side for side in (_POST, _PRE) if analysis.independent("_idx", side)]
    else:
        own, other = _PRE, _POST
        reads_its_sum = any(access.array in kernel.template_writes for access in analysis.used)
        summed_side = _PRE if kernel.options["_index_var"] is kernel.ends[0] else _POST
        sides = [] if reads_its_sum or analysis.user_functions else [summed_side]
        in_batches &= not reads_its_sum
    divided = "NEITHER"
    if sides:
        divided = "OWN" if sides[0] == own else "OTHER"
    may_stay = all(np.dtype(array.dtype).itemsize >= 4 for array in kernel.synaptic_arrays)
    return Strategy(divided, other in sides, in_batches, may_stay, _unrolling(analysis))


def _unrolling(analysis: Analysis) -> int:
    """How many turns of the loop to write out. Only a short, cheap turn gains much."""
    if analysis.cost() >= 8:
        return 1
    return 16 if analysis.length() <= 6 else 4


def _suits_batches(analysis: Analysis) -> bool:
    """Whether the statements are costly enough to repay copying, and no synapse reads what another wrote."""
    if analysis.cost() < 16 or analysis.calls_the_library or analysis.user_functions:
        return False
    if analysis.written_names & {access.index for access in analysis.used}:
        return False
    written = {access.array for access in analysis.written}
    return all(analysis.is_private(array, "_idx") or analysis.is_only_added_to(array) for array in written)
