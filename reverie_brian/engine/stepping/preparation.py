"""Call Brian2's slow `before_run` only for objects whose code would come out differently.

A new value for a constant or a timed array is handed to the kernel that it has already.
"""

import inspect
import numbers
import operator
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
from brian2 import BrianObject, Function, SpikeGeneratorGroup, TimedArray, prefs
from brian2.core.functions import DEFAULT_CONSTANTS, DEFAULT_FUNCTIONS
from brian2.core.namespace import DEFAULT_UNITS
from brian2.core.variables import Variable
from brian2.groups.group import CodeRunner

from reverie_brian.engine.codegen.kernel import Kernel
from reverie_brian.engine.internals import (
    only_ours_define,
    shadowed,
    sources_of_code,
    uncached_statements,
    variables_of,
)

Namespace = Mapping[str, object]
_PREFERENCES = (
    "core.default_float_dtype",
    "codegen.target",
    "codegen.loop_invariant_optimisations",
    "legacy.refractory_timing",
)


class _Watched(Mapping[str, object]):
    """Brian2 asks the run's namespace about every name that it resolves, so this sees them all."""

    def __init__(self, namespace: Namespace) -> None:
        self.namespace = namespace
        self.asked: set[object] = set()

    def __contains__(self, name: object) -> bool:
        self.asked.add(name)
        return name in self.namespace

    def __getitem__(self, name: str) -> object:
        self.asked.add(name)
        return self.namespace[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.namespace)

    def __len__(self) -> int:
        return len(self.namespace)


@dataclass
class _Prepared:
    """What an object's code was made from. An outside name has a kind, which shapes code, and a value."""

    sources: list[object]
    variables: dict[str, Variable]
    dt: float | None
    settings: tuple[object, ...]
    outside: dict[str, tuple[object, object]]

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return type(None), ()  # a copy of the object starts afresh


def _meaning(name: str, *namespaces: Namespace) -> tuple[object, object]:
    """The kind and the value of the first thing of this name that Brian2 would accept."""
    for namespace in namespaces:
        found = namespace.get(name)
        if isinstance(found, np.ndarray | np.generic):
            kind = getattr(found, "dim", None), found.dtype, found.shape
            return kind, found.item() if found.shape == () else None
        if isinstance(found, numbers.Number):
            return type(found), found
        if isinstance(found, TimedArray) and found.__class__ is TimedArray:
            return (found.dim, found.dt, found.values.ndim), (found, id(found.values))
        if isinstance(found, Function | Variable) or inspect.isfunction(found):
            return found, None
    return None, None


@cache
def _habits(kind: type) -> tuple[bool, bool]:
    """Whether a class's `before_run` only makes code and checks it, and whether it has a `refresh` of ours.

    A spike generator's also follows its list of spikes, which may be new each time.
    """
    can_skip = only_ours_define(kind, "before_run") and not issubclass(kind, SpikeGeneratorGroup)
    return can_skip, can_skip and hasattr(kind, "refresh") and only_ours_define(kind, "refresh")


def settings_of(device: object) -> tuple[object, ...]:
    return device, getattr(device, "compiles_nothing", None), *map(prefs.__getitem__, _PREFERENCES)


@dataclass
class Preparation:
    """For one run. `renewed` is true once any kernel has been given new values."""

    namespace: Namespace
    settings: tuple[object, ...]
    renewed: bool = False

    def prepare(self, owner: BrianObject) -> None:
        kind = owner.__class__
        can_skip, refreshes = _habits(kind)
        if refreshes:
            owner.refresh()
        if can_skip:
            self._unless_current(owner, kind.before_run)
        elif isinstance(owner, CodeRunner):
            with shadowed(owner, "create_code_objects", partial(self._create_code, owner)):
                kind.before_run(owner, self.namespace)
        else:
            kind.before_run(owner, self.namespace)

    def _create_code(self, runner: CodeRunner, run_namespace: Namespace) -> None:
        own = replace(self, namespace=run_namespace)  # a user's `before_run` may pass on other names
        own._unless_current(runner, type(runner).create_code_objects)
        self.renewed |= own.renewed

    def _unless_current(self, owner: BrianObject, work: Callable[[BrianObject, Namespace], None]) -> None:
        group = owner.group if isinstance(owner, CodeRunner) else owner
        prepared = vars(owner).get("_prepared")
        if prepared is not None and self._is_current(prepared, owner, group):
            return
        vars(owner)["_prepared"] = None
        watched = _Watched(self.namespace)
        with uncached_statements():
            work(owner, watched)
        if not _can_be_kept(owner):
            return
        inside = (getattr(owner, "variables", {}), getattr(group, "variables", {}))
        fixed = (*inside, DEFAULT_CONSTANTS, DEFAULT_UNITS, DEFAULT_FUNCTIONS)
        names = [str(name) for name in watched.asked if not any(name in known for known in fixed)]
        outside = {name: _meaning(name, group.namespace or {}, self.namespace) for name in names}
        variables = dict(variables_of(group))
        vars(owner)["_prepared"] = _Prepared(
            _sources(owner), variables, _dt_of(group), self.settings, outside
        )

    def _is_current(self, prepared: _Prepared, owner: BrianObject, group: BrianObject) -> bool:
        made_from = prepared.variables, prepared.dt, prepared.settings
        if made_from != (variables_of(group), _dt_of(group), self.settings):
            return False
        if not _are_same(_sources(owner), prepared.sources):
            return False
        changed = {}
        for name, (kind, value) in prepared.outside.items():
            meaning = _meaning(name, group.namespace or {}, self.namespace)
            if meaning[0] != kind:
                return False
            if meaning[1] != value:
                changed[name] = meaning
        kernel = vars(owner).get("codeobj")
        if changed and isinstance(kernel, Kernel):
            kernel.replace(group.resolve_all(changed.keys() & kernel.variables.keys(), self.namespace))
            self.renewed = True
        prepared.outside |= changed
        return True


def _sources(owner: BrianObject) -> list[object]:
    return sources_of_code(owner) if isinstance(owner, CodeRunner) else []


def _dt_of(group: BrianObject) -> float | None:
    dt = variables_of(group.clock).get("dt")
    return None if dt is None else float(dt.get_value().item())


def _are_same(these: list[object], those: list[object]) -> bool:
    """Texts count by their content, and all else by its identity: `==` on quantities may raise an error."""
    if len(these) != len(those):
        return False
    if all(map(operator.is_, these, those)):
        return True
    return all(
        a is b or (type(a) is str and type(b) is str and a == b) for a, b in zip(these, those, strict=True)
    )


def _can_be_kept(owner: BrianObject) -> bool:
    """Brian2's own code objects hold on to values and addresses, and a user's methods may do anything."""
    if not isinstance(owner, CodeRunner):
        return not owner.code_objects
    methods = ("update_abstract_code", "create_code_objects", "create_default_code_object")
    is_ours = all(only_ours_define(owner.__class__, method) for method in methods)
    return is_ours and (owner.codeobj is None or isinstance(owner.codeobj, Kernel))
