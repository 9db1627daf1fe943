"""Build a Brian2 standalone project as a few merged files, with its numbers kept out of the source.

Brian2 compiles one file for each code object, and most of that time goes on the same headers.
"""

import re
import shutil
import struct
from collections.abc import Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from brian2 import prefs

from reverie_brian.engine.compilers import Compiler

HEADER = "brianlib/reverie.h"
_INCLUDE = re.compile(r"(?m)^\s*#include.*$")
_ENTRY = re.compile(r"(?m)^void (_(?:run|before_run|after_run|debugmsg)_\w+)\(\)")
_NUMBER = r"(?P<number>-? ?\d+(?:\.\d*)?(?:e[-+]?\d+)?)"
# Where Brian2 writes a model's values, sizes, seeds and durations into its code.
_CONSTANT = re.compile(rf"(?m)^\s*const \w+ \w+ = {_NUMBER};$")
_BEFORE_SETTING = r"\] = |_size = |int _num_\w+ = |\bi<|\.resize\(|\.run\(|\.seed\(|new \w+\[|\), "
_SETTING = re.compile(rf"(?:{_BEFORE_SETTING}){_NUMBER}(?= \+ _i\)|[;,)\]]|\*sizeof)")
_SIZE = re.compile(rf"/\*size\*/ {_NUMBER}")
_SOURCE_RANGE = re.compile(r"(SynapticPathway \w+\(\s*\w+,\s*)(\d+), (\d+)\);")
_UNOPTIMISED = """
#pragma GCC push_options
#pragma GCC optimize("O0")
#pragma clang optimize off
%s
#pragma clang optimize on
#pragma GCC pop_options
"""
_TABLE = """
#include <stdio.h>
#include <stdlib.h>
_Number _numbers[%d];
__attribute__((constructor(101))) static void _read_numbers()
{
    FILE* file = fopen("numbers", "rb");
    if (!file || fread(_numbers, sizeof _numbers, 1, file) != 1) perror("numbers"), exit(1);
    fclose(file);
}
"""


class Numbers:
    """Numbers taken out of the source, which the program reads from a file as it starts."""

    declaration = "union _Number { double real; long long whole; };\nextern _Number _numbers[];\n"

    def __init__(self) -> None:
        self.cells = [bytes(8)]

    def lift(self, pattern: re.Pattern[str], text: str) -> str:
        def replace(match: re.Match[str]) -> str:
            literal = match["number"].replace(" ", "")
            whole = literal.lstrip("-").isdecimal() and abs(int(literal)) < 2**63
            self.cells.append(struct.pack("=q", int(literal)) if whole else struct.pack("=d", float(literal)))
            cell = f"_numbers[{len(self.cells) - 1}].{'whole' if whole else 'real'}"
            start, end = (place - match.start() for place in match.span("number"))
            return match[0][:start] + cell + match[0][end:]

        return pattern.sub(replace, re.sub(r"(\.seed\(\d+)L", r"\1", text))

    def from_constants(self, text: str) -> str:
        return re.sub(
            r"(?s)///// CONSTANTS.*?///// POINTERS", lambda block: self.lift(_CONSTANT, block[0]), text
        )


def merged(plain: Iterable[str], code_objects: dict[str, str]) -> str:
    """One translation unit. Code objects all define the same private names, so each gets a namespace."""
    texts = [*plain, *code_objects.values()]
    parts = list(dict.fromkeys(line.strip() for text in texts for line in _INCLUDE.findall(text)))
    parts += [_INCLUDE.sub("", text) for text in plain]
    for name, text in code_objects.items():
        space = "_in_" + name.removeprefix("after_run_")  # brian2cuda shares buffers with the after_run part
        parts.append(f"namespace {space} {{\n{_INCLUDE.sub('', text)}\n}}")
        parts += [f"#undef {macro}" for macro in re.findall(r"#define\s+(\w+)", text)]
        parts += [f"void {entry}() {{ {space}::{entry}(); }}" for entry in _ENTRY.findall(text)]
    return "\n".join(parts)


def has_own_files(device: Any, directory: str) -> bool:
    """Whether a user's own headers or sources are involved. The cache cannot see when those change."""
    options = [code.compiler_kwds for code in device.code_objects.values()]
    headers = {
        *device.headers,
        *prefs.codegen.cpp.headers,
        *(name for o in options for name in o.get("headers", [])),
    }
    generated = all(
        not Path(name).is_absolute() and Path(directory, name).is_file() and ".." not in name
        for name in device.writer.source_files
    )
    return bool(
        headers - {f'"{HEADER}"', "<curand.h>"} or any(o.get("sources") for o in options) or not generated
    )


def read_project(directory: Path, writer: Any) -> tuple[dict[str, str], dict[str, str], str]:
    """The project's plain sources and its code objects by name, and all its headers in one text."""
    plain: dict[str, str] = {}
    code_objects: dict[str, str] = {}
    paths = sorted(map(Path, writer.source_files), key=lambda p: (p.name.startswith("after_run_"), p))
    for path in paths:
        sources = code_objects if path.parent.name == "code_objects" else plain
        sources[path.stem] = (directory / path).read_text()
    headers = "".join((directory / name).read_text() for name in sorted(writer.header_files))
    return plain, code_objects, headers


def build_program(
    directory: Path,
    writer: Any,
    each_step: Collection[str],
    compiler: Compiler,
    flags: list[str],
    link_flags: list[str],
) -> None:
    """Write `main`. Only the code that runs on every step is worth full optimisation."""
    plain, code_objects, headers = read_project(directory, writer)
    numbers = Numbers()
    code_objects = {
        name: numbers.lift(_SIZE, numbers.from_constants(text)) for name, text in code_objects.items()
    }
    plain["objects"] = numbers.lift(
        _SIZE, _SOURCE_RANGE.sub(r"\1/*size*/ \2, /*size*/ \3);", plain["objects"])
    )
    cold = [numbers.lift(_SETTING, plain.pop(name)) for name in ("objects", "main")] + [plain.pop("run")]
    hot = {name: code_objects.pop(name) for name in sorted(code_objects.keys() & each_step)}
    # Two files, because each takes a second to read the standard library's headers.
    units = {
        "-O2": merged([], hot),
        "-O1": merged([*plain.values(), _UNOPTIMISED % "\n".join(cold)], code_objects)
        + _TABLE % len(numbers.cells),
    }

    def compile_unit(level: str) -> Path:
        source = Numbers.declaration + units[level]
        return compiler.build(source, ".o", ["-c", level, *flags], context=headers, include=directory)

    with ThreadPoolExecutor() as pool:
        objects = list(pool.map(compile_unit, units))
    (directory / "numbers").write_bytes(b"".join(numbers.cells))
    install(compiler.build("", ".exe", [*map(str, objects), *link_flags]), directory)


def install(program: Path, directory: Path) -> None:
    (directory / "main").unlink(missing_ok=True)  # it may be running
    shutil.copy(program, directory / "main")
