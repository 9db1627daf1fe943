"""The site's generated pages and notebooks. `make docs` builds the site itself, and fails on any warning."""

import json
import re
import tomllib
from importlib import import_module
from pathlib import Path
from xml.etree import ElementTree

import pytest

import reverie_brian as rb
from reverie_brian import report, tasks

ROOT = Path(__file__).parents[2]
MODELS = sorted(ROOT.glob("models/*.toml"))
TUTORIALS = sorted(ROOT.glob("docs/tutorials/*.md"))


@pytest.fixture
def extension(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "docs/extensions")
    return import_module


@pytest.fixture
def model_pages(extension):
    return {Path(path).stem: page for path, page in extension("model_pages").model_pages().items()}


def table_rows(page):
    """The other cells of each row that starts with a name."""
    return {name: cells.split(" | ") for name, cells in re.findall(r"(?m)^\| `(\w+)` \| (.*) \|$", page)}


def same_value(shown, written):
    """Whether '0.0062' or '20 ms' on a page is this value of a TOML file."""
    if isinstance(written, int | float) and not isinstance(written, bool):
        return float(shown.split()[0]) == pytest.approx(written, rel=1e-7)  # a file's 0 needs no unit
    if isinstance(written, str) and " " in written:
        number, unit = written.split()
        return shown.split()[1] == unit and same_value(shown.split()[0], float(number))
    return shown == str(written).lower()


@pytest.mark.parametrize("file", MODELS, ids=lambda file: file.stem)
def test_a_models_page_says_what_its_file_says(file, model_pages):
    model = tomllib.loads(file.read_text(encoding="utf-8"))
    page = model_pages[file.stem].replace("\\", "")
    assert page.startswith(f"# {model['title']}\n")
    assert " ".join(model["about"].split()) in page
    assert model["citation"] in re.sub(r"\[(doi:[^]]*)\]\(https://doi.org/\S*\)", r"\1", page)
    rows = table_rows(page.partition("## Parameters")[2].partition("## Presets")[0])
    for name, parameter in model["parameters"].items():
        default, meaning = rows[name]
        assert parameter.get("about", "") in meaning
        assert "default" not in parameter or same_value(default, parameter["default"]), name
    presets = table_rows(page.partition("## Presets")[2])
    assert list(presets) == list(model.get("presets", {}))
    for name, preset in model.get("presets", {}).items():
        shown = dict(re.findall(r"`(\w+) = ([^`]*)`", presets[name][1]))
        assert list(shown) == list(preset["values"])
        assert all(same_value(shown[key], value) for key, value in preset["values"].items()), name
    assert re.findall(r"### With `(\w+)=", page) == list(model.get("variants", {}))


def test_a_variant_shows_only_the_equations_that_it_changes(model_pages):
    usual, _, rest = model_pages["triplet"].partition("### With `sliding=True`")
    assert r"w &\leftarrow w + r_{\mathrm{1}}" in usual
    assert r"\mathrm{rate}" not in usual
    assert r"{\mathrm{rate}}^{2}" in rest
    assert r"\frac{d\mathrm{rate}}{dt}" in rest

    with_homeostasis = model_pages["voltage"].partition("### With `homeostasis=True`")[2]
    assert r"\frac{dh}{dt}" in with_homeostasis
    assert r"\frac{dx}{dt}" not in with_homeostasis


def test_every_equation_becomes_mathml_with_no_latex_left(model_pages, extension):
    pytest.importorskip("latex2mathml")
    pytest.importorskip("sphinx")
    for name, page in model_pages.items():
        blocks = re.findall(r"\$\$([^$]*)\$\$", page)
        assert blocks, name
        for latex in blocks:
            math = ElementTree.fromstring(extension("mathml").to_mathml(latex, "block"))
            assert not re.search(r"[\\&]", "".join(math.itertext())), latex
            assert len(math.findall(".//{*}mtr")) == latex.count("\\\\\n") + 1


def test_the_reference_has_every_public_name_and_command(extension, cli):
    pages = extension("reference_pages").reference_pages()
    documented = re.findall(r"(?m)^\.\. (?:auto\w+|py:data):: ([\w.]+)", "".join(pages.values()))
    public = [f"{package.__name__}.{name}" for package in (rb, report, tasks) for name in package.__all__]
    assert sorted(documented) == sorted(public)
    commands = re.findall(r"(?m)^    (\w+)", cli("--help")[1])
    assert "compare" in commands
    assert re.findall(r"## `reverie-brian (\w+)`", pages["command-line.md"]) == commands


@pytest.mark.parametrize("tutorial", TUTORIALS, ids=lambda tutorial: tutorial.stem)
def test_a_notebook_has_its_tutorials_code_and_shows_its_figures(tutorial, extension):
    pytest.importorskip("jupytext")
    text = tutorial.read_text(encoding="utf-8")
    cells = json.loads(extension("notebooks").notebook(tutorial))["cells"]
    code = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    displays = [source for source in code if source.startswith("from IPython")]

    def statements(script):
        return [line.partition("  # →")[0] for line in script.splitlines() if line and line[:3] != "# →"]

    written = "".join(re.findall(r"(?ms)^```python\n(.*?)^```", text))
    assert statements("\n".join(source for source in code if source not in displays)) == statements(written)
    assert re.findall(r'Image\("([^"]*)"', "".join(displays)) == re.findall(r"\]\(figures/([^)]*)\)", text)
    prose = "".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "markdown")
    assert re.findall(r"\]\((?!https:)", prose) == []


def test_links_out_of_the_manual_lead_to_pages_of_the_site(extension):
    relink = extension("repository_files").relink
    docs = ROOT / "docs"
    kept = "[a](sweeps.md#top) ![b](../figures/digits.png) [c](https://x.org/y)\n```\n[d](../LICENSE)\n```"
    assert relink(kept, docs, docs) == kept
    assert relink("[a](../models/pair.toml)", docs, docs) == "[a](generated/repository/models-pair.toml.md)"
    assert relink("[a](docs/sweeps.md#top)", ROOT, docs / "generated") == "[a](../sweeps.md#top)"
