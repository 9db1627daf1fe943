"""From a name, a path or several of them to a rule."""

from collections.abc import Sequence

from reverie_brian.errors import InputError
from reverie_brian.io.files import PathLike
from reverie_brian.rules.combination import combined
from reverie_brian.rules.declaration import blaming, load_declaration
from reverie_brian.rules.parsing import parse_dynamics
from reverie_brian.rules.rule import Rule

RuleLike = Rule | PathLike | Sequence[Rule | PathLike]


def load_rule(source: RuleLike, /, preset: str | None = None, **parameters: object) -> Rule:
    """Load a built-in plasticity rule, your own rule from a file, or several rules as one.

    A parameter has its file's value, unless the preset gives it another, unless you give it one here.

    Parameters
    ----------
    source : str, Path, Rule or list of these
        The name of a built-in rule (see `built_in_models`), the path of a TOML file, or a rule to start
        from. A list gives one rule in which they act in turn, so that their changes of the weight add up.
        A name that two of them use then gets its rule's name in front, as in `triplet_tau_plus`.
    preset : str, optional
        The name of a set of values in the rule's file, such as those of one paper. With a `Rule` as the
        source, a preset starts again from the file's values.
    **parameters
        Values by name. One with a unit is a Brian2 quantity or text such as "17 ms". A variant is switched
        on with True, as in `multiplicative=True`. Besides its own parameters, every rule has `pairing`
        ("all", "nearest" or "reduced"), the bounds `w_min` and `w_max`, the starting weight `w0`, and
        the times `axonal_delay` and `dendritic_delay`.

    Returns
    -------
    Rule
        The checked rule.

    Raises
    ------
    InputError
        If the file has a mistake, a name is unknown, or a value has the wrong unit or is out of its range.

    Examples
    --------
    >>> import reverie_brian as rb
    >>> rb.load_rule("pair", a_plus=0.005, tau_plus="17 ms").tau_plus
    17. * msecond
    >>> rb.load_rule("pair", "song2000").a_minus
    0.00525
    >>> rb.load_rule(["pair", "short_term"]).name
    'pair+short_term'
    """
    if isinstance(source, Rule):
        if preset is None:
            return source.replace(**parameters)
        declaration = source.declaration
    elif isinstance(source, Sequence) and not isinstance(source, str):
        if not source:
            raise InputError("The list of rules is empty.")
        if len(source) == 1:
            return load_rule(source[0], preset, **parameters)
        declaration = combined([load_rule(part) for part in source])
    else:
        declaration = load_declaration(source)
    if not declaration.is_rule:
        raise InputError(f"{declaration.origin} is a cell model, not a plasticity rule.")
    with blaming(declaration.origin):  # a mistake in a variant shows even while it is switched off
        for variant in declaration.variants:
            parse_dynamics(declaration, [variant])
    return Rule.of(declaration, declaration.resolve(preset, **parameters))
