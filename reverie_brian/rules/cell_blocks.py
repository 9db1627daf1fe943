"""What each block of a cell model's equations can read and change, besides the parameters."""

from collections.abc import Collection
from dataclasses import dataclass

_STATE = "STATE"  # stands for each of a neuron's state variables
_ADDING = ("+=", "-=")


@dataclass(frozen=True)
class Block:
    reads: str = ""  # names, with spaces between them
    changes: str = ""
    result: str = ""  # a name that it must set
    operators: tuple[str, ...] = ()  # by which it may change anything, if that matters
    factors: tuple[str, ...] = ()  # which every term of a change must have
    linear_in: str = ""  # one of them that no term may hold twice

    def readable(self, state: Collection[str]) -> list[str]:
        return _spelt_out(f"{self.reads} {self.changes}", state)

    def writable(self, state: Collection[str]) -> list[str]:
        return _spelt_out(self.changes, state)


def _spelt_out(names: str, state: Collection[str]) -> list[str]:
    found = []
    for name in names.split():
        if _STATE in name:
            found += [name.replace(_STATE, variable) for variable in state]
        else:
            found.append(name)
    return found


def _learning(weight: str, rate: str, active: str, reads: str) -> Block:
    """A block that adds to a weight in proportion to a rate, and only where a cell is active."""
    return Block(
        f"{rate} {active} {reads}", weight, operators=_ADDING, factors=(rate, active), linear_in=rate
    )


BLOCKS = {
    "multi_lag": {
        "cell": Block("a_1 u g p", result="a_0"),
        "decay": Block("decay_k", "w_k", operators=("*=",)),
        "depression": _learning("w_k", "rate_k", "a_0_pre", "a_k_pre a_0_post a_k_post"),
        "association": _learning("w_1", "hebbian_rate", "a_0_pre", "a_0_post cell_pre cell_post"),
        "potentiation": _learning("w_k", "rate_k", "a_k_pre", "a_0_pre a_0_post"),
        "error": Block("a_0 p", result="error"),
        "error_rule": _learning("w_k", "rate_k", "a_k_pre", "a_0_post error_post"),
        "prediction": Block("w_k a_k_pre", "p_post", operators=_ADDING, factors=("a_k_pre",)),
        "coincidence": Block("first others", result="a_0"),
    },
    "reservoir": {
        "time_constants": Block("jitter", result="leak"),
        "input": Block("w u_pre STATE_post", "drive_post", operators=_ADDING, factors=("u_pre",)),
        "recurrence": Block("w STATE_pre STATE_post", "arriving_post", operators=_ADDING),
        "neuron": Block("arriving drive leak bias inhibition xi", "STATE"),
        "trace": Block("STATE", "trace"),
        "recurrent_stdp": Block("once STATE_pre STATE_post", "w"),
        "readout_rule": Block("reflex_eta y_pre STATE_post", "w"),
        "output": Block("w STATE_post", "y_pre", operators=_ADDING, factors=("s_post",)),
        "delta_output": Block("w STATE_post average_post", "y_pre power_pre"),
        "delta_error": Block("teaching forget wanted y power", "offset correction"),
        "delta_rule": Block("correction_pre STATE_post average_post", "w"),
        "delta_centring": Block("forget STATE", "average"),
        "covariance_rule": Block("eta together rate_pre rate_post", "w"),
        "reflex_gate": Block("reflex_eta reflex_signal", result="gated_eta"),
    },
}
NEEDED_STATE = {"multi_lag": (), "reservoir": ("v", "s", "trace")}
# These parameters change from tick to tick or from lag to lag, so only some blocks have them.
VARYING = ("inhibition", "reflex_eta", "stdp_learning_rate", "connection_decay", "hebbian_rate")
# A file cannot give these names to anything of its own: Brian2 or the generated code uses them.
_BRIAN_NAMES = {"i", "j", "N", "t", "dt", "e", "pi", "inf", "xi", "lastspike", "not_refractory"}
_SIGNALS = {"w", "u", "p", "g", "y", "cell", "feedback", "arriving", "drive", "leak", "bias"}
_SWITCHES = {"continuing", "listening", "recalling", "learning", "enabled", "folding", "once"}
_LEARNING_TERMS = {"lr_scale", "eta", "error", "average", "offset", "power"}
OWN_NAMES = _BRIAN_NAMES | _SIGNALS | _SWITCHES | _LEARNING_TERMS
