"""A rule's file as it reads with some of its variants switched on."""

from collections.abc import Collection

from reverie_brian.errors import InputError, unknown
from reverie_brian.rules.declaration import VARIED_KEYS, VARIED_TABLES, Declaration, section
from reverie_brian.rules.dynamics import SIDES
from reverie_brian.rules.equations import equation_lines
from reverie_brian.rules.parameters import Table, check_keys


def with_variants(declaration: Declaration, variants: Collection[str]) -> Table:
    table = dict(declaration.table)
    for variant, changes in _changes(declaration, variants):
        for name in section(changes, "events"):
            if name not in section(table, "events") and name not in SIDES:
                raise unknown(f"event in variant {variant!r}:", name, section(table, "events"))
        for key in VARIED_TABLES:
            table[key] = section(table, key) | section(changes, key)
        lines = equation_lines(table.get("equations", "")) | equation_lines(changes.get("equations", ""))
        table["equations"] = "\n".join(f"{left} = {right}" for left, right in lines.items())
    return table


def _changes(declaration: Declaration, variants: Collection[str]) -> list[tuple[str, Table]]:
    """The tables that replace statements: each variant's own, and then those for two variants together."""
    found = [(name, declaration.variants[name]) for name in variants]
    for name in variants:
        for other, line in section(declaration.variants[name], "with").items():
            if other not in declaration.variants:
                raise unknown(f"variant to go with {name!r}:", other, declaration.variants)
            together = check_keys(f"variant {name!r} with {other!r}", line, VARIED_KEYS)
            if not together:
                raise InputError(f"variant {name!r} with {other!r} lacks 'events'.")
            if other in variants:
                found.append((name, together))
    return found
