import subprocess
import sys
from importlib.util import find_spec

import pytest


def printed_by(code):
    return subprocess.check_output([sys.executable, "-c", code], text=True).strip()


def test_help_does_not_import_brian2():
    assert printed_by("import sys, reverie_brian.cli; print('brian2' in sys.modules)") == "False"


@pytest.mark.parametrize(
    "modules", ["reverie_brian, brian2", "brian2, reverie_brian", "reverie_brian.rules, brian2"]
)
def test_the_devices_are_known_in_any_order_whatever_the_script_is_called(modules):
    code = f"import sys; sys.argv[0] = 'reverie-brian'; import {modules}; brian2.set_device('reverie_cpp')"
    assert printed_by(f"{code}; print(brian2.get_device().target)") == "cpp"


def test_the_rest_of_the_repository_is_not_part_of_the_package():
    assert find_spec("reverie_brian.protocols")
    assert not find_spec("reverie_brian.tests")
