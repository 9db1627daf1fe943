"""Run the manual's examples, each page in a folder of its own.

A block marked with a file's name is saved under it. `python` blocks make one script, in which `# → TEXT` must
appear in the output. In `sh` blocks, each `reverie-brian` command must succeed. `text` blocks are not run.
"""

import doctest
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from reverie_brian.report import list_protocols
from reverie_brian.rules import loading
from reverie_brian.synapses import single

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"(?ms)^```(\w+) ?(\S*)\n(.*?)^```", page.read_text(encoding="utf-8"))


@pytest.mark.parametrize(
    "page",
    [p for p in PAGES if any(b[0] == "python" or "reverie-brian " in b[2] for b in blocks(p))],
    ids=lambda page: page.name,
)
def test_the_examples_run_and_print_what_they_say(page, tmp_path, cli, monkeypatch):
    monkeypatch.chdir(tmp_path)
    script, commands = "", []
    for language, name, text in blocks(page):
        if name:
            Path(name).write_text(text, encoding="utf-8")
        elif language == "python":
            script += text
        elif language == "sh":
            commands += [
                shlex.split(line, comments=True)[1:]
                for line in text.splitlines()
                if line.startswith("reverie-brian")
            ]
    Path("example.py").write_text(script, encoding="utf-8")
    done = subprocess.run(
        [sys.executable, "example.py"], capture_output=True, text=True, env=os.environ | {"MPLBACKEND": "Agg"}
    )
    assert done.returncode == 0, done.stderr
    assert "WARNING" not in done.stderr
    for promised in re.findall("# → (.*)", script):
        assert promised in done.stdout
    for command in commands:
        status, _, err = cli(*command)
        assert status == 0, (command, err)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    links = re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_every_protocol_is_listed():
    page = (ROOT / "docs/protocols.md").read_text(encoding="utf-8")
    assert [name for name in list_protocols() if f"[{name}]" not in page] == []


@pytest.mark.parametrize("module", [loading, single])
def test_docstrings(module):
    found = doctest.testmod(module)
    assert found.attempted > 0 == found.failed
