"""Every public name's docstring names each of its arguments, and its examples print what they show.

Public are the names in `__all__` of the three packages below, and their classes' methods and properties.
"""

import doctest
import inspect
import re
from functools import cached_property
from importlib import import_module

import matplotlib.pyplot as plt
import pytest

PACKAGES = ["reverie_brian", "reverie_brian.report", "reverie_brian.tasks"]


def is_ours(thing):
    module = getattr(thing, "__module__", None) or ""  # a built-in method has none
    return module.startswith("reverie_brian")


def top_level_names():
    """Functions and classes by name. A public module gives its functions, and constants have no docstring."""
    found = {}
    for package in map(import_module, PACKAGES):
        for name in package.__all__:
            thing = getattr(package, name)
            if inspect.ismodule(thing):
                for inner, function in inspect.getmembers(thing, inspect.isfunction):
                    if function.__module__ == thing.__name__ and not inner.startswith("_"):
                        found[f"{name}.{inner}"] = function
            elif callable(thing):
                found[name] = thing
    return found


def members(cls):
    """The public methods and properties that we wrote, inherited ones too."""
    found = {}
    for name in dir(cls):
        owner = next((base for base in cls.__mro__ if name in vars(base)), None)
        if name.startswith("_") or not is_ours(owner):
            continue
        overrides = any(name in vars(base) for base in cls.__mro__ if base.__module__.startswith("brian2"))
        if overrides and not vars(owner)[name].__doc__:  # it keeps the meaning that Brian2 documents
            continue
        member = getattr(cls, name)
        if inspect.isroutine(member) or isinstance(member, property | cached_property):
            found[name] = member
    return found


TOP_LEVEL = top_level_names()
MEMBERS = {
    f"{name}.{inner}": member
    for name, cls in TOP_LEVEL.items()
    if inspect.isclass(cls)
    for inner, member in members(cls).items()
}
PUBLIC = TOP_LEVEL | MEMBERS


def docstring(thing):
    """Its own, or that of the method it overrides. A class needs its own."""
    if inspect.isclass(thing):
        return inspect.cleandoc(vars(thing).get("__doc__") or "")
    return inspect.getdoc(thing) or ""


def sections(text):
    """The text under each NumPy-style heading."""
    parts = re.split(r"(?m)^(\w[\w ]*)\n-{3,}$", text)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def entries(section):
    """The names that a section lists with a description below them, as in `a, b : int`."""
    headings = re.findall(r"(?m)^(\S[^:\n]*)(?::.*)?\n +\S", section)
    return [name.strip(" *\\") for heading in headings for name in heading.split(",")]


def argument_faults(thing):
    """Arguments that are not described, and described ones that do not exist."""
    if isinstance(thing, property | cached_property):
        return []
    if inspect.isclass(thing) and not (is_ours(thing.__init__) or is_ours(thing.__new__)):
        parameters = dict.fromkeys(getattr(thing, "_fields", []))
    else:
        parameters = inspect.signature(thing).parameters
    arguments = [name for name in parameters if name != "self" and not name.startswith("_")]
    found = sections(docstring(thing))
    listed = entries(found.get("Parameters", "")) + entries(found.get("Other Parameters", ""))
    attributes = entries(found.get("Attributes", ""))  # a result class lists its fields there
    faults = [f"{name} is not described" for name in arguments if name not in listed + attributes]
    if not any(parameter and parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        faults += [f"{name} is no argument" for name in listed if name not in arguments]
    return faults


def examples(name):
    return doctest.DocTestParser().get_doctest(docstring(PUBLIC[name]), {}, name, None, None)


@pytest.mark.parametrize("name", PUBLIC)
def test_it_has_a_docstring_that_describes_every_argument(name):
    assert docstring(PUBLIC[name])
    assert argument_faults(PUBLIC[name]) == []


@pytest.mark.parametrize("name", TOP_LEVEL)
def test_it_has_an_example(name):
    assert ">>> " in sections(docstring(PUBLIC[name])).get("Examples", "")


@pytest.mark.parametrize("name", [name for name in PUBLIC if ">>> " in docstring(PUBLIC[name])])
def test_its_examples_print_what_they_show(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("Agg")
    report = []
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS)
    result = runner.run(examples(name), out=report.append)
    plt.close("all")
    assert result.failed == 0, "".join(report)
    assert result.attempted > 0


def test_a_missing_or_stale_argument_is_caught():
    def scale(values, factor, offset, bare):
        """Scale some values, and add an offset.

        Parameters
        ----------
        values, factor : float
            What to multiply.
        bare : int
        gone : int
            No longer taken.
        """

    assert argument_faults(scale) == [
        "offset is not described",
        "bare is not described",
        "gone is no argument",
    ]
