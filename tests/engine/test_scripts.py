"""Random Brian2 scripts, on our devices and on Brian2's NumPy runtime. `make test-scripts` runs many more."""

import gc

import pytest
from compare_scripts import disagreements

# Five seeds share a structure. The last few structures are large enough for threads, tiles and reordering.
STRUCTURES = [*range(16), 24, 28, 118]


@pytest.mark.parametrize("structure", STRUCTURES)
@pytest.mark.slow
def test_random_scripts_agree_with_brians_runtime(structure, device, monkeypatch):
    monkeypatch.setenv("STAND_IN_SHUFFLE", str(structure))
    gc.freeze()  # Brian2 collects garbage in every run
    try:
        for seed in range(5 * structure, 5 * structure + (3 if device == "reverie_cpp" else 1)):
            assert disagreements(seed, device, workers=seed % 5 == 1) == [], (
                f"python tests/support/compare_scripts.py --show {seed}"
            )
    finally:
        gc.unfreeze()
