"""Check every name and unit in a rule, and that each part reads only what it can know."""

from collections.abc import Iterable, Mapping, Sequence

from brian2 import Quantity, have_same_dimensions, second, volt

from reverie_brian.errors import InputError, unknown
from reverie_brian.rules.arithmetic import names_in, tree_of
from reverie_brian.rules.declaration import Declaration, check_name
from reverie_brian.rules.dynamics import NOISE, SIDES, Dynamics, Neuron, Read
from reverie_brian.rules.statements import RESERVED, Statement, Units, check_expression, check_statements
from reverie_brian.rules.terms import is_linear_in

_TAKEN = {"w", "dw", "elapsed", "preset", *RESERVED}


def check_dynamics(dynamics: Dynamics, parts: Sequence[Statement], declaration: Declaration) -> None:
    """`parts` are the named parts of the equations."""
    _check_names(dynamics, parts, declaration)
    # Each of these gives the units of some names.
    numbers = {
        name: declared.scale for name, declared in declaration.parameters.items() if not declared.choices
    }
    state = {name: variable.unit for name, variable in dynamics.state.items()}
    reads = {name: read.unit for name, read in dynamics.reads.items()}
    traces = dict.fromkeys(dynamics.traces, 1)
    known = numbers | state | reads | {"w": 1}

    _check_traces(dynamics, numbers)
    for name, variable in dynamics.state.items():
        if variable.initial:
            check_expression(f"the initial {name}", variable.initial, numbers | reads, variable.unit)
    _check_equations(dynamics, parts, known | traces)
    _check_sides(dynamics, numbers)
    if dynamics.release:
        check_expression("release", dynamics.release, numbers | state | reads | traces, 1)

    writable = ["w", *(name for name, variable in dynamics.state.items() if not variable.side)]
    _check_block(dynamics.between_events, known | {"elapsed": second}, writable)
    for name, event in dynamics.events.items():
        seen_traces = traces if name in SIDES or event.when else {}
        released = {"release": 1} if name == "pre" and dynamics.release else {}
        _check_block(event.statements, known | seen_traces | released, writable)
    check_statements(dynamics.readout, numbers | state | {"w": 1, "dw": 1}, ["dw"])
    if dynamics.readout and dynamics.readout[-1].target != "dw":
        raise InputError("The last statement of the readout must set dw, the relative change.")


def _check_names(dynamics: Dynamics, parts: Sequence[Statement], declaration: Declaration) -> None:
    names = [*declaration.parameters, *dynamics.traces, *dynamics.state, *dynamics.reads]
    names += [part.target for part in parts]
    taken = set(_TAKEN)
    if dynamics.release:
        taken.add("release")
    if dynamics.equations:
        taken.add(NOISE)
    for name in names:
        check_name(name)
        if name in taken or names.count(name) > 1:
            raise InputError(f"The name {name!r} is taken. Choose another.")


def _check_traces(dynamics: Dynamics, numbers: Units) -> None:
    for name, trace in dynamics.traces.items():
        own_side = {other: 1 for other in dynamics.traces if dynamics.traces[other].side == trace.side}
        check_statements([trace.rise], {**numbers, **own_side}, [name])
        check_expression(f"the tau of {name}", trace.tau, numbers, second)
        for key, expression in (("rest", trace.rest), ("initial", trace.initial)):
            if expression:
                check_expression(f"the {key} of {name}", expression, numbers, 1)


def _check_equations(dynamics: Dynamics, parts: Sequence[Statement], known: Units) -> None:
    if dynamics.equations and dynamics.between_events:
        raise InputError("Give either `equations` or `between_events`: both say what happens between events.")
    units = {**known, NOISE: second**-0.5}
    check_statements(parts, units, [])
    for name, derivative in dynamics.equations.items():
        if name != "w" and name not in dynamics.state:
            raise InputError(f"There is an equation for {name}, so list it under [state].")
        check_expression(f"d{name}/dt", derivative, units, known[name] / second)
        if not is_linear_in(tree_of(derivative), NOISE):
            raise InputError(f"In d{name}/dt, the noise xi must be a plain factor, as in sigma * xi.")


def _check_sides(dynamics: Dynamics, numbers: Units) -> None:
    """What belongs to a neuron cannot depend on a synapse, or on the neuron at its other end."""
    for side in SIDES:
        state = {name: variable for name, variable in dynamics.state.items() if variable.side == side}
        own = {name: read.unit for name, read in dynamics.reads.items() if read.side == side}
        own |= {name: variable.unit for name, variable in state.items()}
        foreign = dynamics.variables - own.keys()
        for name, variable in state.items():
            used = names_in(dynamics.equations.get(name, "0")) | names_in(variable.initial or "0")
            if used & foreign:
                raise InputError(
                    f"{name} is kept by the {side}synaptic neuron, which has only its own reads and state, "
                    f"so it cannot depend on {min(used & foreign)}. "
                    "Leave out its side, and each synapse will keep its own."
                )
        for name, event in dynamics.events.items():
            if event.when and event.side == side:
                check_expression(f"the condition of {name}", event.when, {**numbers, **own}, 1)


def _check_block(statements: Sequence[Statement], units: Units, writable: Iterable[str]) -> None:
    check_statements(statements, units, list(writable))
    for statement in statements:
        check_name(statement.target)
        if statement.target == "w" and statement.operator not in ("+=", "-="):
            raise InputError(f"Write '{statement}' with += or -=. The bounds are applied for you.")
        if "erf" in statement.reads:
            raise InputError(f"'{statement}' calls erf, which only a readout can.")


def check_neuron(neuron: Neuron, reads: Mapping[str, Read]) -> None:
    units: dict[str, Quantity | int] = check_statements(neuron.initial, {}, [])
    for name, derivative in neuron.equations.items():
        if name not in units:
            raise InputError(f"[neuron] has an equation for {name}, but no initial value.")
        check_expression(f"d{name}/dt of [neuron]", derivative, units, units[name] / second)
    check_statements(neuron.reset, units, list(units))
    for read in reads.values():
        if read.variable not in units:
            raise unknown("variable of [neuron]:", read.variable, units)
        if not have_same_dimensions(units[read.variable], volt):
            raise InputError(f"[neuron] stands in for a voltage, but {read.variable} is not one.")
