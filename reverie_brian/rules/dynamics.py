"""What a rule's file says happens: its traces, state, equations and events. Expressions are text."""

from dataclasses import dataclass
from functools import cached_property

from brian2 import Unit, have_same_dimensions, volt

from reverie_brian.rules.arithmetic import names_in
from reverie_brian.rules.statements import Statement

SIDES = ("pre", "post")
NOISE = "xi"


def other_side(side: str) -> str:
    return "post" if side == "pre" else "pre"


@dataclass(frozen=True)
class Trace:
    """Decays exactly, and rises at each spike of its side once both sides have read it."""

    side: str
    tau: str
    rise: Statement
    pairing: str | None  # None follows the rule's parameter
    rest: str | None = None  # what it decays to, if not zero
    initial: str | None = None  # where it starts, if not at rest

    @property
    def names(self) -> set[str]:
        expressions = (self.tau, self.rise.expression, self.rest, self.initial)
        return {name for expression in expressions if expression for name in names_in(expression)}


@dataclass(frozen=True)
class State:
    unit: Unit | int
    initial: str | None = None
    side: str | None = None  # it depends only on that side's neuron, so all its synapses can share it


@dataclass(frozen=True)
class Read:
    """A variable of the neurons."""

    unit: Unit | int
    side: str
    variable: str  # what the neurons call it, unless the user says otherwise
    delay: str | None = None  # the parameter by which the rule sees it late

    @property
    def is_voltage(self) -> bool:
        return bool(have_same_dimensions(self.unit, volt))


@dataclass(frozen=True)
class Event:
    statements: tuple[Statement, ...]
    side: str | None  # None comes from outside the synapse, as a reward does
    delay: str | None = None  # the parameter by which it follows its side's spike
    when: str | None = None  # it happens as this becomes true of its side's neuron, and not at a spike


@dataclass(frozen=True)
class Neuron:
    """What gives a rule its voltage where there is no network. It fires only when it is told to."""

    step: float
    initial: tuple[Statement, ...]
    equations: dict[str, str]
    spike: tuple[float, ...]  # the voltage in each step of a spike
    reset: tuple[Statement, ...]


@dataclass(frozen=True)
class Dynamics:
    traces: dict[str, Trace]
    state: dict[str, State]
    reads: dict[str, Read]
    equations: dict[str, str]  # each variable's derivative
    written_equations: tuple[str, ...]  # as the file has them, with their named parts
    events: dict[str, Event]
    between_events: tuple[Statement, ...]
    release: str | None
    readout: tuple[Statement, ...]
    step: str | None  # the parameter that says how often the clock updates a synapse
    neuron: Neuron | None

    @property
    def statements(self) -> list[Statement]:
        blocks = [self.between_events, *(event.statements for event in self.events.values())]
        return [statement for block in blocks for statement in block]

    @cached_property
    def names(self) -> set[str]:
        """The names that the changes of w and of the state depend on."""
        expressions = [*self.equations.values(), *(statement.expression for statement in self.statements)]
        return {name for expression in expressions for name in names_in(expression)}

    @property
    def variables(self) -> set[str]:
        """The names of all that changes in time."""
        return {"w", *self.traces, *self.state, *self.reads}

    @property
    def changes_weight(self) -> bool:
        return "w" in self.equations or any(statement.target == "w" for statement in self.statements)

    @property
    def inputs(self) -> list[str]:
        """The events that come from outside."""
        return [name for name, event in self.events.items() if event.side is None]

    @property
    def delays(self) -> set[str]:
        """The parameters by which an event or a neuron's variable comes late."""
        of_events = {event.delay for event in self.events.values() if event.delay}
        of_reads = {read.delay for read in self.reads.values() if read.delay}
        return of_events | of_reads
