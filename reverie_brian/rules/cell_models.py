"""The checked file of a cell model: the lag network or the reservoir, built in or a user's edited copy."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, lru_cache

from reverie_brian.errors import InputError, unknown
from reverie_brian.io.files import PathLike
from reverie_brian.rules.arithmetic import in_reals, names_in, substituted, tree_of
from reverie_brian.rules.cell_blocks import BLOCKS, NEEDED_STATE, OWN_NAMES, VARYING, Block
from reverie_brian.rules.declaration import (
    Declaration,
    blaming,
    check_name,
    load_declaration,
    parse_declaration,
    section,
)
from reverie_brian.rules.parameters import Setting, as_number, check_keys
from reverie_brian.rules.statements import RESERVED, Statement, check_statements, parse_statements
from reverie_brian.rules.terms import is_linear_in, terms_of


@dataclass(frozen=True)
class CellModel:
    declaration: Declaration
    blocks: dict[str, tuple[Statement, ...]]
    state: dict[str, str]  # each variable of a neuron, and the expression at which it starts
    is_built_in: bool

    def code(self, block: str, meanings: Mapping[str, str] | None = None) -> str:
        """A block as Brian2 statements, in which some names stand for other expressions."""
        return _translated(self.blocks[block], frozenset((meanings or {}).items()))

    def resolve(self, preset: str | None, changes: Mapping[str, object]) -> dict[str, Setting]:
        """Every parameter, as a plain number in the unit in which its default is written."""
        parameter = self.declaration.parameter
        in_si_units = self.declaration.resolve(preset)
        values = {
            name: parameter(name).bare(value) for name, value in in_si_units.items() if value is not None
        }
        return values | {name: parameter(name).check_bare(value) for name, value in changes.items()}

    def numbers(self, values: Mapping[str, Setting | list[float]]) -> dict[str, float]:
        """The parameters that every block can read."""
        return {name: float(as_number(values[name])) for name in _constants(self.declaration)}

    @property
    def stored(self) -> str | None:
        """What a saved model needs in order to have these equations again."""
        return None if self.is_built_in else self.declaration.text


@lru_cache(maxsize=1024)
def _translated(statements: tuple[Statement, ...], meanings: frozenset[tuple[str, str]]) -> str:
    """A model asks for the same blocks each time it is built or run, and parsing them is slow."""
    lines = []
    for statement in statements:
        expression = substituted(in_reals(statement.expression), dict(meanings))
        lines.append(f"{statement.target} {statement.operator} {expression}")
    return "\n".join(lines)


@cache
def built_in_model(kind: str) -> CellModel:
    return checked_model(load_declaration(kind), is_built_in=True)


def load_model(kind: str, source: PathLike | CellModel | None) -> CellModel:
    if source is None or source == kind:
        return built_in_model(kind)
    model = source if isinstance(source, CellModel) else checked_model(load_declaration(source))
    if model.declaration.table["kind"] != kind:
        raise InputError(
            f"{model.declaration.origin} must have kind = {kind!r}. Start from a copy of {kind}.toml."
        )
    return model


def restored_model(kind: str, text: str | None) -> CellModel:
    """The model of a saved file, from what `CellModel.stored` gave."""
    if text is None:
        return built_in_model(kind)
    return load_model(kind, checked_model(parse_declaration(text, kind, "The saved model")))


def checked_model(declaration: Declaration, is_built_in: bool = False) -> CellModel:
    with blaming(declaration.origin):
        kind = str(declaration.table.get("kind"))
        if declaration.is_rule or kind not in BLOCKS:
            raise InputError(f"A cell model needs a table [equations], and a kind: {' or '.join(BLOCKS)}.")
        if not is_built_in:
            _check_parameters(declaration, built_in_model(kind).declaration)
        state = _state(declaration, kind)
        check_keys("[equations]", declaration.equations, BLOCKS[kind], BLOCKS[kind])
        blocks = {name: parse_statements(code) for name, code in declaration.equations.items()}
        for name, statements in blocks.items():
            with blaming(name):
                _check_block(statements, BLOCKS[kind][name], _constants(declaration), list(state))
    return CellModel(declaration, blocks, state, is_built_in)


def _constants(declaration: Declaration) -> list[str]:
    parameters = declaration.parameters
    return [name for name in parameters if not parameters[name].choices and name not in VARYING]


def _check_parameters(declaration: Declaration, original: Declaration) -> None:
    """The package reads the original parameters itself, so a copy may change only their values."""
    for name, wanted in original.parameters.items():
        if name not in declaration.parameters:
            raise InputError(
                f"[parameters] lacks {name!r}. A copy may add parameters, and must keep the others."
            )
        own = declaration.parameters[name]
        if (own.unit, own.integer, own.choices) != (wanted.unit, wanted.integer, wanted.choices):
            raise InputError(
                f"The parameter {name!r} must keep its kind, and its unit: {wanted.unit or 'none'}."
            )
        if not own.choices:
            wanted.check(own.with_unit(own.default))
    for name in declaration.parameters.keys() - original.parameters.keys():
        _check_new_name(name)


def _state(declaration: Declaration, kind: str) -> dict[str, str]:
    """Each state variable, and the expression at which it starts."""
    lines = section(declaration.table, "state")
    if lines and not NEEDED_STATE[kind]:
        raise InputError("These cells have no [state] but their activations.")
    for name in NEEDED_STATE[kind]:
        if name not in lines:
            raise InputError(f"[state] lacks {name!r}.")
    found = {}
    for name, line in lines.items():
        variable = check_keys(f"state variable {name!r}", line, ("initial", "about"))
        _check_new_name(name)
        if name in declaration.parameters:
            raise InputError(f"{name!r} is both a parameter and a state variable.")
        (start,) = parse_statements(f"{name} = {variable.get('initial', 0)}")
        check_statements([start], dict.fromkeys(_constants(declaration), 1), [])
        found[name] = in_reals(start.expression)
    return found


def _check_new_name(name: str) -> None:
    check_name(name)
    if name in OWN_NAMES or name in RESERVED or name.endswith(("_pre", "_post", "_k", "_j")):
        raise InputError(f"The name {name!r} is taken. Choose another.")


def _check_block(
    statements: tuple[Statement, ...], block: Block, constants: list[str], state: list[str]
) -> None:
    readable, writable = block.readable(state), block.writable(state)
    check_statements(statements, dict.fromkeys([*constants, *readable], 1), writable)
    for place, statement in enumerate(statements):
        if "erf" in statement.reads:
            raise InputError(f"'{statement}' calls erf, which Brian2 does not have.")
        if statement.target not in readable and statement.target != block.result:
            _check_new_name(statement.target)
            if not any(statement.target in later.reads for later in statements[place + 1 :]):
                raise unknown(
                    "name, which is set and never read:", statement.target, writable or [block.result]
                )
            if statement.target in state:
                raise InputError(f"'{statement}' cannot change {statement.target!r} here.")
    if block.result and not any(statement.target == block.result for statement in statements):
        raise InputError(f"It must set {block.result}.")
    if block.operators:
        for statement in statements:
            if statement.target not in writable:
                raise InputError(f"'{statement}' names a part. Here, write each change as one expression.")
            _check_form(statement, block)


def _check_form(statement: Statement, block: Block) -> None:
    """Only active cells' synapses are visited, and a matrix decays as one number, which limits the forms."""
    if statement.operator not in block.operators:
        raise InputError(f"Write '{statement}' with {' or '.join(block.operators)}.")
    expression = tree_of(statement.expression)
    if statement.operator == "*=" and statement.target in names_in(expression):
        raise InputError(f"In '{statement}', the factor cannot depend on {statement.target}.")
    for factor in block.factors:
        if any(factor not in term.factors for term in terms_of(expression, [factor])):
            raise InputError(f"Every term of '{statement}' must have the factor {factor}.")
    if block.linear_in and not is_linear_in(expression, block.linear_in):
        raise InputError(f"'{statement}' must be proportional to {block.linear_in}.")
