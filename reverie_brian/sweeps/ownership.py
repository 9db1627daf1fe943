"""Tell the user's own code from Python's, from installed packages and from this package."""

import sys
import sysconfig
from functools import cache
from pathlib import Path
from types import ModuleType

# A worker is running these, so it cannot load them afresh even if they come from a checkout.
_RUNNING = {"__main__", "__mp_main__", "reverie_brian", "brian2", "numpy", "dask", "distributed", "loky"}
_GENERATED = "_cython_magic_"  # Brian2's compiled code


@cache
def is_own_path(path: str) -> bool:
    place = Path(path).resolve()
    others = [
        Path(sysconfig.get_path("stdlib")),
        Path(sysconfig.get_path("platstdlib")),
        Path(sys.base_exec_prefix, "DLLs"),  # Python's compiled modules, on Windows
        Path(__file__).resolve().parents[1],
    ]
    if any(place.is_relative_to(folder.resolve()) for folder in others):
        return False
    return not {"site-packages", "dist-packages"} & {*place.parts}


@cache
def is_own(name: str, path: str) -> bool:
    return name.partition(".")[0] not in _RUNNING and not name.startswith(_GENERATED) and is_own_path(path)


def own_modules() -> dict[str, ModuleType]:
    return {name: module for name, module in sys.modules.copy().items() if _is_own_module(name, module)}


def _is_own_module(name: str, module: object) -> bool:
    if not issubclass(type(module), ModuleType):
        return False
    contents = object.__getattribute__(module, "__dict__")  # any other look would wake a lazy module
    if contents.get("__spec__") is None:  # made by hand, so that no import could bring it back
        return False
    if file := contents.get("__file__"):
        return is_own(name, str(file))
    try:
        folders = list(contents.get("__path__", ()))  # a package without __init__.py
    except KeyError:  # its parent is no longer imported
        return False
    return bool(folders) and all(is_own(name, str(folder)) for folder in folders)
