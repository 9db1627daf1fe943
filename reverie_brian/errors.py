"""The errors whose message alone tells a user what to do."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A parameter, array or file that cannot be used.

    The message names the cause and, where there is one, the remedy. It is a `ValueError`. The
    `reverie-brian` command prints the message and exits with 2.

    Examples
    --------
    >>> import reverie_brian as rb
    >>> try:
    ...     rb.load_rule("pair", tau_plus=17)
    ... except rb.InputError as error:
    ...     print(error)
    tau_plus needs a unit such as ms, but is 17.
    """


class TargetError(RuntimeError):
    """A code generation target that does not work on this machine.

    It is raised when you ask for 'cpp' or 'cuda' and the compiler or the GPU is missing, or when a build
    fails. It is a `RuntimeError`. `reverie-brian doctor` shows which targets work, and why the others do not.

    Examples
    --------
    Use the GPU where there is one, and NumPy elsewhere:

    >>> import reverie_brian as rb
    >>> from brian2 import ms
    >>> trains = [([0] * ms, [10] * ms)]
    >>> try:
    ...     weights = rb.final_weights("pair", trains, target="cuda")
    ... except rb.TargetError:
    ...     weights = rb.final_weights("pair", trains, target="numpy")
    >>> print(weights.round(4))
    [0.5061]
    """


def missing_extra(task: str, extra: str) -> InputError:
    return InputError(f"{task} needs the {extra!r} extra: pip install 'reverie_brian[{extra}]'.")


def unknown(what: str, name: object, known: Iterable[str]) -> InputError:
    """The error for a name that is not among those known, with the nearest one if it is close."""
    known = list(known)
    close = get_close_matches(str(name), known, n=1)
    hint = f"Did you mean {close[0]!r}? " if close else ""
    return InputError(f"Unknown {what} {name!r}. {hint}Choose from: {', '.join(known) or '(none)'}.")
