"""Compare a device with Brian2's NumPy runtime on random scripts.

    python tests/support/compare_scripts.py 0 999 --device reverie_cpp
    python tests/support/compare_scripts.py --show 17

The devices `unoptimised` and `cython` are Brian2's own. They test the scripts: a disagreement there means
that Brian2 does not define a script's result.
"""

import argparse
import gc
import logging
import sys
from contextlib import contextmanager, nullcontext

import brian2
import numpy as np
from forced_workers import forced_workers
from random_scripts import script

import reverie_brian  # noqa: F401 (makes its devices known to Brian2)

REFERENCE = "numpy"
STOCK_DEVICES = {
    "numpy": {},
    "unoptimised": {"codegen.loop_invariant_optimisations": False},
    "cython": {"codegen.target": "cython"},
}
TIMES = (".t", ".lastspike", ".lastupdate")
NO_REFERENCE = "Brian2 itself fails:"  # on a few scripts in a thousand
RTOL, ATOL = 1e-9, 1e-11


def script_for(seed):
    return script(seed, run_at=hasattr(brian2.NeuronGroup, "run_at"))


@contextmanager
def on_device(device):
    """Choose a device and silence Brian2, and put everything back afterwards."""
    chosen = {"codegen.target": "numpy"} | STOCK_DEVICES.get(device, {})
    old_device, old_prefs = brian2.get_device(), {name: brian2.prefs[name] for name in chosen}
    old_level = logging.root.manager.disable
    brian2.set_device("runtime" if device in STOCK_DEVICES else device)
    old_dt = float(brian2.defaultclock.dt) * brian2.second
    try:
        logging.disable(logging.WARNING)
        brian2.prefs.update(chosen)
        reset_clock(0.1 * brian2.ms)
        yield
    finally:
        reset_clock(old_dt)
        brian2.set_device(old_device)
        brian2.prefs.update(old_prefs)
        logging.disable(old_level)


def reset_clock(dt):
    brian2.defaultclock.dt = dt
    brian2.defaultclock.set_interval(0 * dt, 0 * dt)


def run_script(text, device):
    """Run a script in this process, and give its readings by name."""
    names = {"__name__": "random_script"}
    with on_device(device):
        try:
            exec(compile(text, "<random script>", "exec"), names)
            return {name: np.asarray(values) for name, values in names["readings"].items()}
        finally:
            # The next script's subgroups and clocks get the same names only if these are gone.
            names.clear()
            gc.collect()


def difference(name, expected, found):
    """Say how a reading differs, or give None."""
    if (found.shape, found.dtype) != (expected.shape, expected.dtype):
        return f"{name} is {found.dtype}{list(found.shape)}, not {expected.dtype}{list(expected.shape)}"
    if expected.dtype.kind == "f" and not name.endswith(TIMES):
        wrong = ~np.isclose(found, expected, rtol=RTOL, atol=ATOL)
    else:
        wrong = found != expected
    if not wrong.any():
        return None
    first = tuple(np.argwhere(wrong)[0].tolist())
    return (
        f"{name}{list(first)} is {found[first]}, not {expected[first]} ({wrong.sum()} of {wrong.size} differ)"
    )


def compare(expected, found):
    """One line for each reading that differs, the earliest first."""
    lines = [
        difference(name, values, found[name]) if name in found else f"{name} is missing"
        for name, values in expected.items()
    ]
    return [line for line in lines if line] + [f"{name} is extra" for name in found if name not in expected]


def describe(error):
    """Brian2 wraps errors, and the innermost says most."""
    while error.__cause__:
        error = error.__cause__
    return f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"


def disagreements(seed, device, workers=False):
    """How a device departs from the reference on one script: empty if they agree."""
    text = script_for(seed)
    try:
        expected = run_script(text, REFERENCE)
    except Exception as error:
        return [f"{NO_REFERENCE} it raised {describe(error)}"]
    try:
        with forced_workers(seed, longest=12) if workers else nullcontext():
            found = run_script(text, device)
    except Exception as error:
        return [f"{device} raised {describe(error)}"]
    return compare(expected, found)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("first", type=int, nargs="?", help="the first seed")
    parser.add_argument("last", type=int, nargs="?", help="the last seed, included")
    parser.add_argument("--device", default="reverie_cpp")
    parser.add_argument("--workers", action="store_true", help="divide every network that can be divided")
    parser.add_argument("--show", type=int, metavar="SEED", help="print a script")
    arguments = parser.parse_args()
    if arguments.show is not None:
        print(script_for(arguments.show), end="")
        return 0
    if arguments.last is None or arguments.last < arguments.first:
        parser.error("give a first and a last seed, or --show")

    seeds, failures, unjudged = range(arguments.first, arguments.last + 1), 0, 0
    for seed in seeds:
        gc.freeze()  # Brian2 collects garbage in every run, and would walk all its modules and caches
        if lines := disagreements(seed, arguments.device, arguments.workers):
            unjudged += lines[0].startswith(NO_REFERENCE)
            failures += not lines[0].startswith(NO_REFERENCE)
            print(f"seed {seed}: {lines[0]}", flush=True)
    print(f"{failures} of {len(seeds) - unjudged} scripts disagree or crash on {arguments.device}.")
    print(f"Brian2 itself fails on {unjudged} more.")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
