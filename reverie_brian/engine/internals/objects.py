"""What Brian2 knows of its objects: which exist, and what their code is made from."""

import operator
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial

from brian2 import BrianObject, Group
from brian2.core.tracking import Trackable
from brian2.core.variables import Variable
from brian2.groups.group import CodeRunner

_CODE_ATTRIBUTES = ("abstract_code", "user_code", "code", "method_choice", "codeobj_class")


@contextmanager
def shadowed(owner: object, name: str, value: object) -> Iterator[None]:
    """Give one instance another method for a while."""
    vars(owner)[name] = value
    try:
        yield
    finally:
        del vars(owner)[name]


@contextmanager
def watching_creation(note: Callable[[Trackable], None]) -> Iterator[None]:
    """Call `note` with each Brian2 object as it is made, before its constructor runs."""
    follower = Trackable.__instancefollower__
    outer = dict(vars(follower))

    def add(made: Trackable) -> None:
        type(follower).add(follower, made)
        note(made)

    def get(kind: type) -> list[Callable[[], Trackable]]:
        """Strong references: Brian2's search for a free name fails if garbage is collected in its midst."""
        alive = [reference() for reference in list(follower.instance_sets[kind])]
        return [partial(operator.getitem, alive, k) for k, made in enumerate(alive) if made is not None]

    vars(follower).update(add=add, get=get)
    try:
        yield
    finally:
        vars(follower).clear()
        vars(follower).update(outer)


def count_objects() -> int:
    return len(Trackable.__instancefollower__.instance_sets[BrianObject])


def is_complete(made: BrianObject) -> bool:
    """False for what is left of an object whose constructor raised an error."""
    if isinstance(made, Group):
        return "_group_attribute_access_active" in vars(made)
    if isinstance(made, CodeRunner):
        return "codeobj" in vars(made) and is_complete(made.group)
    return "_network" in vars(made)


def variables_of(owner: BrianObject) -> dict[str, Variable]:
    variables = vars(owner).get("variables")
    return variables._variables if variables is not None else {}


def sources_of_code(runner: CodeRunner) -> list[object]:
    """The attributes from which Brian2's own runners make their statements."""
    own, group = vars(runner), vars(runner.group)
    sources = [*map(own.get, _CODE_ATTRIBUTES), group.get("_refractory")]
    if "event" in own and "thresholder" in group:
        sources += group["events"].get(own["event"]), group.get("event_codes", {}).get(own["event"])
    if own.get("method_options"):
        sources += own["method_options"].values()
    return sources


@cache
def only_ours_define(kind: type, method: str) -> bool:
    """Whether this method is all Brian2's and this package's work, whose effects the engine knows."""
    packages = {base.__module__.partition(".")[0] for base in kind.__mro__ if method in vars(base)}
    return packages <= {"brian2", "reverie_brian"}
