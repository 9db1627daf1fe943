"""Load and check the declarations of models."""

from reverie_brian.rules.declaration import Declaration, built_in_models, load_declaration
from reverie_brian.rules.rule import SIDES, Rule, load_rule

__all__ = ["SIDES", "Declaration", "Rule", "built_in_models", "load_declaration", "load_rule"]
