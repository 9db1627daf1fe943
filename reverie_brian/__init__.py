"""Plasticity rules for Brian2: declared once, run in generated code, checked against theory and data."""

from importlib import import_module

import lazy_loader
from wrapt import register_post_import_hook

__version__ = "0.1.0"

# Brian2 must know our devices by the time that a script can call set_device. Importing it here would take
# seconds, which `reverie-brian --help` should not pay, so this waits for it unless it is loaded already.
register_post_import_hook(lambda brian2: import_module("reverie_brian.engine"), "brian2")

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
