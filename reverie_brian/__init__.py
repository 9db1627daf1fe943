"""Plasticity rules for Brian2: declared once, run in generated code, checked against theory and data."""

import sys
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

_root = Path(__file__).resolve().parent.parent
if (_root / "setup.cfg").is_file() and (_root / "protocols").is_dir():
    __path__.append(str(_root))  # in a checkout, models/ and protocols/ lie beside the package

# Importing Brian2 takes seconds, which `reverie-brian --help` should not pay.
if Path(sys.argv[0] if sys.argv else "").stem != "reverie-brian":
    import_module("reverie_brian.targets.devices")

if TYPE_CHECKING:
    from reverie_brian.api import *  # noqa: F403
else:

    def __getattr__(name: str) -> Any:
        if name.startswith("_") and name != "__all__":
            raise AttributeError(name)
        api = import_module("reverie_brian.api")
        if name not in ("__all__", *api.__all__):
            raise AttributeError(f"module 'reverie_brian' has no attribute {name!r}")
        return getattr(api, name)

    def __dir__() -> list[str]:
        return [*globals(), *__getattr__("__all__")]
