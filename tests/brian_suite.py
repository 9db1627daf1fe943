"""Run the standalone-compatible tests that ship with Brian2 on a device.

python tests/brian_suite.py [DEVICE] [pytest arguments]
"""

import os
import sys
from pathlib import Path

import brian2.tests
import pytest

import reverie_brian  # noqa: F401  (makes the device known, also in pytest's workers)

MODULES = [
    "synapses",
    "neurongroup",
    "monitor",
    "network",
    "subgroup",
    "poissongroup",
    "spikegenerator",
    "refractory",
]


def run_part(device, markers, build_on_run, arguments):
    folder = Path(brian2.tests.__file__).parent
    if "logging.warn_for_unused_objects" in brian2.prefs:
        brian2.prefs["logging.warn_for_unused_objects"] = False
    plugin = brian2.tests.PreferencePlugin(brian2.prefs, fail_for_not_implemented=True)
    plugin.device, plugin.device_options = (
        device,
        {"directory": None, "with_output": False, "build_on_run": build_on_run},
    )
    files = [str(folder / f"test_{module}.py") for module in MODULES]
    options = [
        "-n",
        "auto",
        "-p",
        "brian_suite",
        "-p",
        "no:cacheprovider",
        "--tb=short",
        "--show-capture=stderr",
    ]
    return pytest.main(
        [*brian2.tests.make_argv(files, f"{markers} and not long"), *options, *arguments], [plugin]
    )


if __name__ == "__main__":
    device, *arguments = sys.argv[1:] or ["reverie_cpp"]
    os.environ["PYTHONPATH"] = os.pathsep.join([str(Path(__file__).parent), os.environ.get("PYTHONPATH", "")])
    statuses = [
        run_part(device, "standalone_compatible and not multiple_runs", True, arguments),
        run_part(device, "standalone_compatible and multiple_runs", False, arguments),
    ]
    sys.exit(
        any(status not in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED) for status in statuses)
    )
