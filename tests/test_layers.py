"""What may import what, and where Brian2's private names may appear."""

import ast
from importlib import import_module
from pathlib import Path

import brian2
import pytest

ROOT = Path(__file__).parents[1]
LAYERS = [
    {"protocols"},
    {"cli"},
    {"sweeps"},
    {"report"},
    {"experiments", "tasks"},
    {"lags", "reservoir"},
    {"synapses"},
    {"engine"},
    {"rules"},
    {"io"},
    {"errors", "conventions"},
]
DEPTH = {name: depth for depth, names in enumerate(LAYERS) for name in names}


def modules():
    """Each module's name below `reverie_brian`, with its parsed source."""
    for folder, start in ((ROOT / "reverie_brian", ROOT / "reverie_brian"), (ROOT / "protocols", ROOT)):
        for file in folder.rglob("*.py"):
            parts = file.relative_to(start).with_suffix("").parts
            if parts not in (("__init__",), ("__main__",)):
                yield ".".join(parts), ast.parse(file.read_text(encoding="utf-8"))


def imported(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, "A relative import would escape this check."
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def wrong_imports(module, tree):
    own, *_ = module.split(".")
    wrong = []
    for name in imported(tree):
        package, other, *_ = *name.split("."), None
        if package == "reverie_brian" and other in DEPTH and other != own and DEPTH[other] <= DEPTH[own]:
            wrong.append(name)
    return wrong


def test_imports_run_down_the_layers():
    found = {module: wrong_imports(module, tree) for module, tree in modules()}
    assert "protocols.stdp_window" in found
    assert {module: names for module, names in found.items() if names} == {}


@pytest.mark.parametrize(
    "line",
    ["from reverie_brian.cli import main", "import reverie_brian.cli", "from reverie_brian import cli"],
)
def test_every_form_of_import_is_seen(line):
    assert wrong_imports("engine.device", ast.parse(line))


def test_a_protocol_stands_alone_on_what_users_have():
    """Users copy one to start their own, so it may need no other protocol and nothing deep in the engine."""
    hidden = ("reverie_brian.protocols", "protocols")
    for module, tree in modules():
        if module.startswith("protocols."):
            for name in imported(tree):
                is_deep = name.startswith("reverie_brian.engine.") and name.count(".") > 2
                assert not (is_deep or name.startswith(hidden) or "._" in name), (module, name)


def brians_private_names():
    cells = brian2.NeuronGroup(1, "v : 1", threshold="v > 1", reset="v = 0")
    synapses = brian2.Synapses(cells, cells, on_pre="v += 1")
    synapses.connect()
    generator = brian2.SpikeGeneratorGroup(1, [0], [0] * brian2.ms)
    network = brian2.Network(cells, synapses, generator)
    network.run(0.1 * brian2.ms)
    objects = (cells, cells.variables, cells.clock, synapses, synapses.pre, generator, network)
    names = {name for found in (*objects, brian2.get_device()) for name in dir(found)}
    return {name for name in names if name.startswith("_") and not name.startswith("__")}


def test_brians_private_attributes_are_used_in_one_package():
    private, found = brians_private_names(), set()
    for module, tree in modules():
        if module.startswith("engine.internals"):
            continue
        for part in tree.body:
            # A class that owes nothing to Brian2 may give its own attributes any name.
            is_unrelated = isinstance(part, ast.ClassDef) and not derives_from_brian(module, part.name)
            for node in ast.walk(part):
                match node:
                    case ast.Attribute(ast.Name("self"), _) | ast.FunctionDef() if is_unrelated:
                        pass
                    case ast.Attribute(_, name) | ast.FunctionDef(name) if (
                        name in private and node is not part
                    ):
                        found.add((module, name))
        found |= {(module, name) for name in imported(tree) if name.startswith("brian2") and "._" in name}
    assert found == set()


def derives_from_brian(module, name):
    kind = getattr(import_module(f"reverie_brian.{module}"), name)
    return any(base.__module__.startswith("brian2") for base in kind.__mro__)
