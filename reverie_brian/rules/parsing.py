"""From the tables of a rule's file to its checked `Dynamics`."""

from collections.abc import Collection

from brian2 import Unit, have_same_dimensions, second

from reverie_brian.errors import InputError, unknown
from reverie_brian.rules.arithmetic import names_in
from reverie_brian.rules.checks import check_dynamics, check_neuron
from reverie_brian.rules.declaration import Declaration, check_name, section
from reverie_brian.rules.dynamics import SIDES, Dynamics, Event, Neuron, Read, State, Trace
from reverie_brian.rules.equations import derivatives, equation_lines, named_parts, one_expression
from reverie_brian.rules.parameters import UNITS, Table, check_keys, checked_number
from reverie_brian.rules.statements import Statement, parse_statements
from reverie_brian.rules.variants import with_variants


def parse_dynamics(declaration: Declaration, variants: Collection[str]) -> Dynamics:
    """The checked equations, with these variants switched on."""
    table = with_variants(declaration, variants)
    events = section(table, "events")
    lines = equation_lines(table.get("equations", ""))
    if not (events or lines or "release" in table):
        raise InputError("A rule needs [events], with a statement for `pre`, `post` or both, or `equations`.")
    events = dict.fromkeys(SIDES, "") | events
    dynamics = Dynamics(
        traces={name: _trace(declaration, name, line) for name, line in section(table, "traces").items()},
        state={name: _state(name, line) for name, line in section(table, "state").items()},
        reads={name: _read(declaration, name, line) for name, line in section(table, "reads").items()},
        equations=derivatives(lines),
        written_equations=tuple(f"{left} = {right}" for left, right in lines.items()),
        events={name: _event(declaration, name, line) for name, line in events.items()},
        between_events=parse_statements(table.get("between_events", "")),
        release=_optional(table, "release"),
        readout=parse_statements(table.get("readout", "")),
        step=_time_parameter(declaration, table["step"]) if "step" in table else None,
        neuron=_neuron(section(table, "neuron")) if "neuron" in table else None,
    )
    check_dynamics(dynamics, named_parts(lines), declaration)
    if dynamics.neuron:
        check_neuron(dynamics.neuron, dynamics.reads)
    return dynamics


def _optional(line: Table, key: str) -> str | None:
    """The expression under a key, if there is one."""
    return one_expression(line[key], key) if key in line else None


def _trace(declaration: Declaration, name: str, given: object) -> Trace:
    keys = ("side", "tau", "rise", "pairing", "rest", "initial", "about")
    line = check_keys(f"trace {name!r}", given, keys, ("side", "tau"))
    tau = one_expression(line["tau"], "tau")
    if names_in(tau) == {tau}:  # a lone name
        _time_parameter(declaration, tau)
    return Trace(
        side=_side(name, line["side"]),
        tau=tau,
        rise=Statement(name, "+=", _optional(line, "rise") or "1"),
        pairing=str(declaration.parameter("pairing").check(line["pairing"])) if "pairing" in line else None,
        rest=_optional(line, "rest"),
        initial=_optional(line, "initial"),
    )


def _state(name: str, given: object) -> State:
    line = check_keys(f"state variable {name!r}", given, ("unit", "initial", "side", "about"))
    side = _side(name, line["side"]) if "side" in line else None
    initial = _optional(line, "initial")
    return State(_unit(name, line), None if initial == "0" else initial, side)


def _read(declaration: Declaration, name: str, given: object) -> Read:
    line = check_keys(f"read {name!r}", given, ("side", "unit", "variable", "delay", "about"), ["side"])
    variable = str(line.get("variable", name))
    check_name(variable)
    delay = _time_parameter(declaration, line["delay"]) if "delay" in line else None
    return Read(_unit(name, line), _side(name, line["side"]), variable, delay)


def _unit(name: str, line: Table) -> Unit | int:
    if "unit" in line and str(line["unit"]) not in UNITS:
        raise InputError(
            f"The unit of {name!r} must be one of Brian2's, such as ms, but is {line['unit']!r}."
        )
    return UNITS.get(str(line.get("unit")), 1)


def _event(declaration: Declaration, name: str, line: object) -> Event:
    if name in SIDES:
        return Event(parse_statements(line), name)
    check_name(name)
    if not isinstance(line, dict):
        raise unknown("event (a further one is a table with `do`):", name, SIDES)
    check_keys(f"event {name!r}", line, ("do", "side", "delay", "when", "about"), ["do"])
    statements = parse_statements(line["do"])
    if line.keys().isdisjoint({"side", "delay", "when"}):  # it comes from outside
        return Event(statements, None)
    if "when" in line:
        check_keys(f"event {name!r}", line, ("do", "side", "when", "about"), ["side"])
        return Event(statements, _side(name, line["side"]), when=_optional(line, "when"))
    check_keys(f"event {name!r}", line, ("do", "side", "delay", "about"), ("side", "delay"))
    return Event(statements, _side(name, line["side"]), _time_parameter(declaration, line["delay"]))


def _neuron(table: Table) -> Neuron:
    check_keys("[neuron]", table, ("about", "step", "initial", "equations", "spike", "reset"), ["initial"])
    spike = table.get("spike", [])
    if not isinstance(spike, list):
        raise InputError('The spike of [neuron] must be a list of voltages, such as ["30 mV"].')
    return Neuron(
        step=checked_number("step", table.get("step", "0.1 ms"), unit="ms", low=1e-5),
        initial=parse_statements(table["initial"]),
        equations=derivatives(equation_lines(table.get("equations", ""))),
        spike=tuple(checked_number("spike", voltage, unit="mV") for voltage in spike),
        reset=parse_statements(table.get("reset", "")),
    )


def _side(name: str, side: object) -> str:
    if side not in SIDES:
        raise InputError(f"The side of {name!r} must be 'pre' or 'post', but is {side!r}.")
    return str(side)


def _time_parameter(declaration: Declaration, name: object) -> str:
    if not have_same_dimensions(declaration.parameter(str(name)).scale, second):
        raise InputError(f"The parameter {name!r} must be a time: give its default a unit, as in '20 ms'.")
    return str(name)
