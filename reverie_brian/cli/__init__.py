"""The `reverie-brian` command. Data goes to stdout, and progress and messages to stderr."""

import gc
import io
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from types import ModuleType

from reverie_brian.cli.arguments import build_parser
from reverie_brian.errors import InputError, TargetError


def main(argv: Sequence[str] | None = None) -> int:
    """Exit with 0, with 1 if a claim or a point of a sweep fails, or with 2 on bad input."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # on Windows, a pipe or a file would get a local code page
        sys.stdout.reconfigure(encoding="utf-8", errors=sys.stdout.errors)
    arguments = build_parser().parse_args(argv)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            status = int(_import_command(arguments.command).run(arguments) or 0)
            sys.stdout.flush()
            return status
    except (InputError, TargetError) as error:
        print(f"reverie-brian: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("reverie-brian: interrupted before the end.", file=sys.stderr)
        return 130
    except BrokenPipeError:  # as with `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        print(f"reverie-brian: {error}", file=sys.stderr)
        return 2


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    """Without the file and the line, which mean nothing to the command's user."""
    print(f"reverie-brian: {message}", file=sys.stderr)


def _import_command(command: str) -> ModuleType:
    """Only now is Brian2 imported, which is most of a short command's time."""
    if "brian2" not in sys.modules:
        gc.disable()  # imports make many objects and no garbage
        sys.modules["pylab"] = None  # type: ignore[assignment]  # Brian2 does without pyplot if it must
        import_module("brian2")
        del sys.modules["pylab"]
        gc.freeze()
        gc.enable()
    return import_module(f"reverie_brian.cli.{command}")


def run_as_script(protocol_file: str) -> None:
    """Let `python FILE.py` do what `reverie-brian reproduce FILE.py` does."""
    sys.exit(main(["reproduce", str(Path(protocol_file).resolve()), *sys.argv[1:]]))
