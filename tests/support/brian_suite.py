"""Run the tests that ship with Brian2 on a runtime device.

    python tests/support/brian_suite.py [DEVICE] [pytest arguments]

`-k test_monitor.py` picks a module, and `-n 0` does without workers. This file is also the pytest plugin.
"""

import os
import sys
from pathlib import Path

import brian2.tests
import pytest
from brian2.devices.device import all_devices

import reverie_brian  # noqa: F401  (makes the devices known, also in pytest's workers)

MARKERS = "not long and not gsl and not cpp_standalone and not standalone_only"

# Tests that must fail, with the reason. A key is "test_name", or "test_name[case]" for one case.
EXCEPTIONS = {
    "test_set_reset_device_implicit": "It asserts that the device in force is Brian2's own runtime.",
    "test_conditional_gc_collect": "It wants a garbage collection in each run, which would slow trial loops.",
    "test_ufunc_at_vectorisation": "It counts log messages of the NumPy code generator, which is not used.",
}


def pytest_addoption(parser):
    parser.addoption("--device")


def pytest_collection_modifyitems(items):
    for item in items:
        if reason := EXCEPTIONS.get(item.name) or EXCEPTIONS.get(item.originalname):
            item.add_marker(pytest.mark.xfail(reason=reason, strict=True))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    """Brian2's conftest sets the device for each test. Were that to change, all would pass on its runtime."""
    name = item.config.getoption("device")
    assert brian2.get_device() is all_devices[name], f"{name} is not in force."
    assert brian2.prefs.codegen.target == "numpy"
    return (yield)


def pytest_terminal_summary(terminalreporter):
    terminalreporter.section(f"{len(EXCEPTIONS)} exceptions")
    for name, reason in EXCEPTIONS.items():
        terminalreporter.line(f"{name}: {reason}")


def settings_for(device):
    """The plugin that hands the device and the preferences to Brian2's conftest, in each worker."""
    brian2.prefs.codegen.target = "numpy"
    brian2.prefs.logging.warn_for_unused_objects = False
    plugin = brian2.tests.PreferencePlugin(brian2.prefs, fail_for_not_implemented=True)
    plugin.device = device
    return plugin


def main(arguments):
    device = arguments.pop(0) if arguments and not arguments[0].startswith("-") else "reverie_cpp"
    here = str(Path(__file__).resolve().parent)
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [here, os.environ.get("PYTHONPATH")]))
    modules = sorted(map(str, Path(brian2.tests.__file__).parent.glob("test_*.py")))
    plugins = ["-p", "brian_suite", "-p", "no:cacheprovider"]
    options = [f"--device={device}", "-n", "auto", "--tb=short", "--show-capture=stderr"]
    command = [*brian2.tests.make_argv(modules, MARKERS), *plugins, *options, *arguments]
    return pytest.main(command, [settings_for(device)])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
