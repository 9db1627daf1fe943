"""Run a page's Python, and check each `# → TEXT` against what its own statement prints.

The two must be equal but for white space. In a promise, `…` stands for any text. A promise may also stand on
lines of its own below its statement. A statement in a loop promises all that it prints.

As a script, this file is the child process: `python promises.py SCRIPT RECORD`.
"""

import ast
import io
import json
import os
import re
import runpy
import subprocess
import sys
import tokenize
from collections import defaultdict
from pathlib import Path

PROMISE = "# →"


def broken_promises(script, folder):
    """Run a script in a folder, and describe each promise that it does not keep."""
    (folder / "example.py").write_text(script, encoding="utf-8")
    record = folder / "printed.json"
    # -P keeps the tests' folder off the script's path
    done = subprocess.run(
        [sys.executable, "-P", __file__, "example.py", record],
        cwd=folder,
        capture_output=True,
        encoding="utf-8",
        env=os.environ | {"MPLBACKEND": "Agg", "PYTHONIOENCODING": "utf-8"},
    )
    assert done.returncode == 0, done.stderr
    assert "WARNING" not in done.stderr, done.stderr
    writes = json.loads(record.read_text(encoding="utf-8"))
    broken = []
    for statement, promised in _promises(script).items():
        lines = range(statement.lineno, statement.end_lineno + 1)
        printed = "".join(text for callers, text in writes if any(line in lines for line in callers))
        if not _matches(promised, printed):
            broken.append(f"{ast.unparse(statement)} promises {promised!r} and prints {printed.strip()!r}")
    return broken


def _promises(script):
    """The promised text of each statement that has one."""
    statements = [
        node
        for node in ast.walk(ast.parse(script))
        if isinstance(node, ast.stmt) and not hasattr(node, "body")
    ]
    promised = defaultdict(list)
    for token in tokenize.generate_tokens(io.StringIO(script).readline):
        if token.type == tokenize.COMMENT and PROMISE in token.string:
            begun = [statement for statement in statements if statement.lineno <= token.start[0]]
            owner = max(begun, key=lambda statement: (statement.lineno, statement.col_offset))
            promised[owner].append(token.string.partition(PROMISE)[2].strip())
    return {statement: " ".join(parts) for statement, parts in promised.items()}


def _matches(promised, printed):
    pieces = [re.escape(piece) for piece in " ".join(promised.split()).split("…")]
    return re.fullmatch(".*".join(pieces), " ".join(printed.split())) is not None


class _Recorder(io.TextIOBase):
    """Stands in for stdout, and notes which lines of the script were running at each write."""

    encoding = "utf-8"

    def __init__(self, script):
        self.script = script
        self.writes = []

    def write(self, text):
        callers = []
        frame = sys._getframe()
        while frame is not None:
            if frame.f_code.co_filename == self.script:
                callers.append(frame.f_lineno)
            frame = frame.f_back
        self.writes.append((callers, text))
        return len(text)


def _run_and_record(script, record):
    recorder = _Recorder(script)
    sys.stdout = recorder
    sys.argv = [script]
    sys.path.insert(0, str(Path.cwd()))  # as `python example.py` would
    runpy.run_path(script, run_name="__main__")
    Path(record).write_text(json.dumps(recorder.writes), encoding="utf-8")


if __name__ == "__main__":
    _run_and_record(*sys.argv[1:])
