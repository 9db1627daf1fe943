"""Patches that make Brian2 itself quicker."""

import inspect
from functools import cache

from brian2 import prefs
from brian2.core import magic
from brian2.groups import group as group_module


@cache
def speed_up_bookkeeping() -> None:
    """Spare Brian2 three chores that would outlast a short run. None has any effect on a result.

    `run()` reads the source of every frame on the stack, each assignment searches for its unit's name, and
    each look at a preference writes out the documentation of its whole category.
    """

    class QuickStack:
        def __getattr__(self, name: str) -> object:
            return getattr(inspect, name)

        @staticmethod
        def stack() -> list[tuple[object]]:
            frames: list[tuple[object]] = []
            frame = inspect.currentframe()
            while frame is not None and (frame := frame.f_back) is not None:
                frames.append((frame,))
            return frames

    document = type(prefs).get_documentation

    @cache
    def documented(n_categories: int, category: str | None, link_targets: bool) -> str:
        return str(document(prefs, category, link_targets))

    def get_documentation(self: object, basename: str | None = None, link_targets: bool = True) -> str:
        if self is prefs:
            return documented(len(vars(prefs)["pref_register"]), basename, link_targets)
        return str(document(self, basename, link_targets))

    type(prefs).get_documentation = get_documentation
    magic.inspect = QuickStack()
    group_module.get_unit = cache(group_module.get_unit)
