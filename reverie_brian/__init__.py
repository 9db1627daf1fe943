"""Plasticity rules for Brian2: declared once, run in generated code, checked against theory and data."""

import sys
from importlib import import_module
from pathlib import Path

import lazy_loader

__version__ = "0.1.0"

_root = Path(__file__).resolve().parent.parent
if (_root / "setup.cfg").is_file() and (_root / "protocols").is_dir():
    __path__.append(str(_root))  # in a checkout, models/ and protocols/ lie beside the package

# Importing Brian2 takes seconds, which `reverie-brian --help` should not pay.
if Path(sys.argv[0] if sys.argv else "").stem != "reverie-brian":
    import_module("reverie_brian.engine")  # makes the devices known to Brian2

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
