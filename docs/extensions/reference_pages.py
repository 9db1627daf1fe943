"""The reference: every public name from its docstring, by topic, and the command line from its parser."""

import inspect
from argparse import HelpFormatter
from collections import defaultdict
from functools import partial
from importlib import import_module

from brian2 import BrianObject

from reverie_brian.cli.arguments import build_parser

PACKAGES = ("reverie_brian", "reverie_brian.tasks", "reverie_brian.report")

# A name goes on the page of the subpackage that defines it.
TOPICS = {
    "Rules and synapses": ("rules", "synapses"),
    "Simulations and errors": ("engine", "errors"),
    "Predicting and fitting": ("experiments",),
    "Reading files": ("io",),
    "Lag network": ("lags",),
    "Reservoir": ("reservoir",),
    "Tasks": ("tasks",),
    "Sweeps": ("sweeps",),
    "Plots and reports": ("report",),
}


def reference_pages() -> dict[str, str]:
    """Each page's source by its path among the generated pages."""
    entries = _entries_by_topic()
    pages = {f"api/{parts[0]}.rst": _topic_page(title, entries[title]) for title, parts in TOPICS.items()}
    pages["api.rst"] = _overview(entries)
    pages["command-line.md"] = _command_line()
    return pages


def _entries_by_topic() -> dict[str, dict[str, str]]:
    """For each topic, the directive that documents each of its full names."""
    topic_of = {part: title for title, parts in TOPICS.items() for part in parts}
    entries: dict[str, dict[str, str]] = defaultdict(dict)
    for package in map(import_module, PACKAGES):
        for name in sorted(package.__all__, key=str.lower):
            value = getattr(package, name)
            module = (inspect.getmodule(value) or package).__name__
            full_name = f"{package.__name__}.{name}"
            entries[topic_of[module.split(".")[1]]][full_name] = _directive(full_name, value)
    return entries


def _directive(name: str, value: object) -> str:
    if inspect.ismodule(value):
        return f".. automodule:: {name}\n   :members:"
    if inspect.isclass(value):
        # Members come from our own base classes too, but Brian2 and Python document theirs.
        foreign = [base.__name__ for base in value.__mro__ if not base.__module__.startswith("reverie_brian")]
        options = f"   :members:\n   :inherited-members: {', '.join(foreign)}"
        return f".. autoclass:: {name}{_hidden_signature(value)}\n{options}"
    if callable(value):
        return f".. autofunction:: {name}"
    return f".. py:data:: {name}\n   :value: {value!r}"


def _hidden_signature(cls: type) -> str:
    """The constructor's arguments, if Sphinx would show those of Brian2's `__new__` in their place."""
    if not issubclass(cls, BrianObject):
        return ""
    arguments = inspect.signature(cls).parameters.values()
    return str(inspect.Signature([argument.replace(annotation=argument.empty) for argument in arguments]))


def _topic_page(title: str, entries: dict[str, str]) -> str:
    constants_last = sorted(entries.values(), key=lambda directive: directive.startswith(".. py:data"))
    return "\n\n".join([f"{title}\n{'=' * len(title)}", *constants_last]) + "\n"


def _overview(entries: dict[str, dict[str, str]]) -> str:
    pages = "\n".join(f"   api/{subpackages[0]}" for subpackages in TOPICS.values())
    parts = [
        "Python API\n==========",
        "Every public name, by topic. The examples import the package as `rb`.",
        f".. toctree::\n   :hidden:\n\n{pages}",
    ]
    for title in TOPICS:
        names = [
            f"   ~{name}" for name, directive in entries[title].items() if directive.startswith(".. auto")
        ]
        parts += [
            f"{title}\n{'-' * len(title)}",
            ".. autosummary::\n   :signatures: none\n\n" + "\n".join(names),
        ]
    return "\n\n".join(parts) + "\n"


def _command_line() -> str:
    parts = ["# Command line", "This is what each command prints when it is given `--help`."]
    commands = next(action.choices for action in build_parser()._actions if action.dest == "command")
    assert isinstance(commands, dict)
    for name, parser in commands.items():
        # The page must not depend on the terminal in which it is built.
        parser.formatter_class = partial(HelpFormatter, width=84)
        parser.color = False
        parts += [f"## `reverie-brian {name}`", f"```text\n{parser.format_help()}```"]
    return "\n\n".join(parts) + "\n"
