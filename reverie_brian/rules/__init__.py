"""Load and check the declarations of models."""

from reverie_brian.rules.declaration import Declaration, built_in_models, load_declaration
from reverie_brian.rules.dynamics import SIDES
from reverie_brian.rules.loading import RuleLike, load_rule
from reverie_brian.rules.parameters import Value, as_number, checked_number
from reverie_brian.rules.rule import Rule

__all__ = [
    "SIDES",
    "Declaration",
    "Rule",
    "RuleLike",
    "Value",
    "as_number",
    "built_in_models",
    "checked_number",
    "load_declaration",
    "load_rule",
]
