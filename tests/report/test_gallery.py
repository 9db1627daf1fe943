import json
import re
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote

import pytest

from reverie_brian.report import gallery, list_protocols, reproduce
from reverie_brian.report.gallery_page import write_gallery
from reverie_brian.report.groups import CORE_MODELS, GROUPS

MANUAL = Path(__file__).parents[2] / "docs/protocols.md"
SCRIPT = '''"""My <b> rule works."""
import pandas as pd
from matplotlib.figure import Figure
from reverie_brian.cli import run_as_script
from reverie_brian.report import Claim, Outcome

with open("executions.txt", "a") as log:
    print("executed", file=log)

def run(target, seed, *, spikes=1):
    claims = [Claim.true("It fires once", spikes == 1), Claim.above("It fires", spikes, 0)]
    return Outcome(claims, Figure(figsize=(1, 1)), pd.DataFrame({"spikes": [spikes]}))

if __name__ == "__main__":
    run_as_script(__file__)
'''


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save_results(names):
    """In the current folder, as the first release wrote them: with no kind, settings or own_script."""
    claim = {"text": "It holds", "expected": 2.0, "measured": 3.0, "passed": True, "criterion": "above"}
    provenance = {"target": "cpp", "seed": 0}
    for name in names:
        result = {"title": name, "about": "", "passed": True, "claims": [claim], "provenance": provenance}
        Path(f"{name}.json").write_text(json.dumps(result))


def page():
    return Path("index.html").read_text(encoding="utf-8")


def page_of_saved_results():
    write_gallery(Path(), Path())
    return page()


def thumbnails(html):
    """Each group's title, and where its thumbnails lead."""
    sections = re.findall(r"(?s)<section.*?<h2>(.*?)</h2>(.*?)</section>", html)
    return [(title, list(map(unquote, re.findall(r'href="#(.*?)"', body)))) for title, body in sections]


def groups_in_the_manual():
    """Each heading that has a table of protocols under it, with their names and predictions."""
    sections = re.findall(r"(?ms)^## (.*?)\n(.*?)(?=^## |\Z)", MANUAL.read_text(encoding="utf-8"))
    tables = {title: re.findall(r"(?m)^\| \[(\w+)\]\(.*?\) \| (.*) \|$", body) for title, body in sections}
    return {title: dict(rows) for title, rows in tables.items() if rows}


def dead_links(html):
    return set(map(unquote, re.findall(r'href="#(.*?)"', html))) - set(re.findall(r' id="(.*?)"', html))


def test_every_protocol_is_in_one_group():
    assert sorted(name for group in GROUPS for name in group.protocols) == list(list_protocols())


def test_the_gallery_is_grouped_as_the_manual_is():
    save_results(list_protocols())
    html = page_of_saved_results()
    assert thumbnails(html) == [(title, list(rows)) for title, rows in groups_in_the_manual().items()]
    assert dead_links(html) == set()


def test_the_manual_gives_each_protocols_own_prediction():
    listed = {name: text for rows in groups_in_the_manual().values() for name, text in rows.items()}
    assert listed == list_protocols()


def test_the_gallery_opens_with_the_core_models():
    save_results(list_protocols())
    opening = page_of_saved_results().partition("<section")[0]
    assert re.findall("<b>(.*?)</b>", opening) == ["Pair STDP", "The multi-lag network", "The reservoir"]
    assert re.findall(r'src="(\w+).png"', opening) == [group.protocols[0] for group in CORE_MODELS]


def test_a_few_protocols_get_only_their_own_groups():
    save_results(["assemblies", "lag_rates"])
    html = page_of_saved_results()
    assert thumbnails(html) == [
        ("The multi-lag network", ["lag_rates"]),
        ("Plastic networks", ["assemblies"]),
    ]
    assert "three core models" not in html
    assert "2 of 2 claims hold" in html
    assert dead_links(html) == set()


@pytest.mark.parametrize("content", [b"{", b"[1]", b'{"title": "Notes"}', b"\xff"])
def test_a_json_file_that_no_protocol_wrote_is_left_out(content):
    save_results(["lag_rates"])
    Path("stdp_window.json").write_bytes(content)
    assert thumbnails(page_of_saved_results()) == [("The multi-lag network", ["lag_rates"])]


def test_own_scripts_come_last_and_stay_through_later_runs(write):
    save_results(["lag_rates"])
    reproduce([str(write("rule #1.py", SCRIPT))], ".")
    reproduce([str(write("stdp_window.py", SCRIPT))], ".")  # a built-in protocol's name, but not its text
    assert thumbnails(page()) == [
        ("The multi-lag network", ["lag_rates"]),
        ("Your own protocols", ["rule #1", "stdp_window"]),
    ]
    assert 'src="rule%20%231.png"' in page()
    assert "My &lt;b&gt; rule works" in page()


def test_a_built_in_protocol_keeps_its_group_when_it_is_run_by_its_path():
    reproduce([gallery.load_protocol("reservoir_trace").__file__], ".")
    assert thumbnails(page()) == [("The reservoir", ["reservoir_trace"])]


@pytest.mark.parametrize(("spikes", "answer", "result"), [(1, "yes", "holds"), (2, "no", "fails")])
def test_a_yes_or_no_claim_shows_no_numbers(spikes, answer, result, cli, write):
    status, _, err = cli("reproduce", write("mine.py", SCRIPT), "--out", ".", f"--set=spikes={spikes}")
    assert re.findall("<td.*?>(.*?)</td>", page()) == [
        *("It fires once", answer, "yes", result),
        *("It fires", str(spikes), "above 0", "holds"),
    ]
    assert status == (result == "fails")
    assert ("FAILS  It fires once: no\n" in err) == (result == "fails")


def test_each_script_is_executed_once(write, monkeypatch):
    monkeypatch.setattr(gallery, "usable_cores", lambda: 2)  # enough scripts and cores to be worth workers
    reproduce([str(write(f"{name}.py", SCRIPT)) for name in "abcd"], ".")
    assert Path("executions.txt").read_text().split() == ["executed"] * 4


@pytest.mark.slow
def test_a_script_that_python_runs_is_not_executed_again(write):
    subprocess.run([sys.executable, write("mine.py", SCRIPT), "--out", "."], check=True)
    assert Path("executions.txt").read_text().split() == ["executed"]
    assert thumbnails(page()) == [("Your own protocols", ["mine"])]


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("def run(target, seed): ...", "needs a docstring"),
        ('"""A prediction."""', "a function run"),
        ('"""A prediction."""\ndef run(target, seed): ...', "must return an Outcome"),
    ],
)
def test_a_script_is_told_what_it_lacks(script, message, cli, write):
    status, _, err = cli("reproduce", write("mine.py", script))
    assert (status, message in err) == (2, True), err
