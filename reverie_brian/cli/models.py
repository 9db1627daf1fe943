"""The `models` command: list the models and the data sets, or describe one model."""

from argparse import Namespace

import reverie_brian as rb
from reverie_brian.rules import load_declaration
from reverie_brian.rules.cell_models import checked_model
from reverie_brian.rules.describe import describe


def run(arguments: Namespace) -> None:
    if arguments.name:
        declaration = load_declaration(arguments.name)
        if declaration.is_rule:
            rb.load_rule(arguments.name)  # so that this command also checks a user's file
        else:
            checked_model(declaration)
        print(describe(declaration, declaration.resolve(arguments.preset), arguments.format))
        return
    models = [load_declaration(name) for name in rb.built_in_models()]
    sections = {
        "Plasticity rules": {model.name: model.title for model in models if model.is_rule},
        "Cell models": {model.name: model.title for model in models if not model.is_rule},
        "Published data": {name: source["title"] for name, source in rb.built_in_data().items()},
    }
    for heading, titles in sections.items():
        print(heading, *(f"  {name:31} {title}" for name, title in titles.items()), sep="\n")
