"""Run the examples of the manual and the tutorials, each page in a folder of its own, and follow their links.

A block marked with a file's name is saved under it. `python` blocks make one script, in which each `# → TEXT`
must be what its own statement prints (see promises.py). In `sh` blocks, each `reverie-brian` command must
succeed. `text` blocks are not run.
"""

import re
import shlex
from pathlib import Path

import pytest
from promises import broken_promises

from reverie_brian.report import list_protocols

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("docs/tutorials/*.md"))]
BLOCK = re.compile(r"(?ms)^```(\S*) ?([^\n]*)\n(.*?)^```")


def blocks(page):
    """Each fenced block's language, file name and text."""
    return BLOCK.findall(page.read_text(encoding="utf-8"))


def has_examples(page):
    return any(language == "python" or "reverie-brian " in text for language, _, text in blocks(page))


def name_of(page):
    return page.relative_to(ROOT).as_posix().removeprefix("docs/")


def prose(page):
    return BLOCK.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    """The headings' anchors, as GitHub and the site make them."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    words = [re.sub(r"\]\([^)]*\)", "", heading).strip().lower() for heading in headings]
    return [re.sub(r"[^\w\- ]", "", heading).replace(" ", "-") for heading in words]


def broken_links(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        names_heading = anchor and target.suffix == ".md"
        if not target.exists() or (names_heading and anchor not in anchors(target)):
            broken.append(link)
    return broken


@pytest.mark.parametrize("page", list(filter(has_examples, PAGES)), ids=name_of)
@pytest.mark.slow
def test_the_examples_run_and_print_what_they_say(page, tmp_path, cli, monkeypatch):
    monkeypatch.chdir(tmp_path)
    script = ""
    commands = []
    for language, name, text in blocks(page):
        if name and not language.startswith("{"):  # a Sphinx directive's argument is no file's name
            Path(name).write_text(text, encoding="utf-8")
        elif language == "python":
            script += text
        elif language == "sh":
            commands += [
                shlex.split(line, comments=True)[1:]
                for line in text.splitlines()
                if line.startswith("reverie-brian")
            ]
    broken = broken_promises(script, tmp_path)
    assert not broken, "\n".join([*broken, "Promise all that is printed, or put … for what you leave out."])
    if page.parent.name == "tutorials":  # its code must draw each figure that it shows
        figures = re.findall(r"\]\(figures/([^)]+)\)", prose(page))
        assert [name for name in figures if not Path(name).exists()] == []
    for command in commands:
        status, _, err = cli(*command)
        assert status == 0, (command, err)


@pytest.mark.parametrize(
    "script",
    [
        "print(0)  # → 5",
        "print(5)\nprint(0)  # → 5",
        "print(0)  # → 5\nprint(5)",
        "print(0.51)  # → 0.5",
        "print(5)\nx = 5  # → 5",
        "if False:\n    print(5)  # → 5",
        "for n in (5, 6):\n    print(n)  # → 5",
        "print('a b')  # → b …",
        "print('a\\nb')\n# → a\n# → c",
    ],
)
def test_a_false_promise_is_caught(script, tmp_path):
    assert len(broken_promises(script, tmp_path)) == 1


def test_true_promises_pass(tmp_path):
    script = r"""
print(0)
print(5)  # → 5
print(
    [1, 2]
)  # → [1, 2]
for n in (5, 6):
    print(n)  # → 5 6
print("one long line")  # → one …
print("a   b\nc")
# → a b
# → c
def show(value):
    print(value)
show(1)  # → 1
show(2)  # → 2
text = "# → not a comment"
"""
    assert broken_promises(script, tmp_path) == []


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_every_link_leads_somewhere(page):
    assert broken_links(page) == []


def test_a_missing_file_or_heading_is_caught(write):
    write("other.md", "# Other\n\n## The `run` method, again\n\n```python\n# Comment\n```\n")
    good = ["other.md", "other.md#the-run-method-again", "#here"]
    bad = ["gone.md", "other.md#comment", "other.md#here", "#other"]
    page = write("page.md", "# Here\n\n" + " ".join(f"[text]({link})" for link in good + bad))
    assert broken_links(page) == bad


def test_every_protocol_is_listed():
    page = (ROOT / "docs/protocols.md").read_text(encoding="utf-8")
    assert [name for name in list_protocols() if f"[{name}]" not in page] == []
