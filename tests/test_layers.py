import re
from pathlib import Path

import reverie_brian

LAYERS = [
    {"cli", "protocols"},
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


def test_imports_run_down_the_layers():
    package, upward = Path(reverie_brian.__file__).parent, []
    for file in package.rglob("*.py"):
        own = file.relative_to(package).parts[0].removesuffix(".py")
        for other in re.findall(r"(?m)^\s*from reverie_brian\.(\w+)", file.read_text(encoding="utf-8")):
            if own in DEPTH and other != own and DEPTH[other] <= DEPTH[own]:
                upward.append((file.name, other))
    assert upward == []
