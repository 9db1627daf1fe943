"""The gallery: one page with every protocol's result in a folder, sorted into groups."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from reverie_brian.report.claims import Claim
from reverie_brian.report.groups import CORE_MODELS, GROUPS, OWN_PROTOCOLS, Group
from reverie_brian.report.html import write_page
from reverie_brian.report.results import Json


@dataclass(frozen=True)
class SavedResult:
    """What the page shows of one protocol's JSON file."""

    name: str
    title: str
    paragraphs: list[str]
    claims: list[Claim]
    settings: Mapping[str, Json]
    target: str
    seed: int
    is_own_script: bool

    @property
    def held(self) -> int:
        return sum(claim.passed for claim in self.claims)

    @property
    def passed(self) -> bool:
        return self.held == len(self.claims)


@dataclass(frozen=True)
class Section:
    group: Group
    results: list[SavedResult]


def write_gallery(stage: Path, out: Path) -> None:
    """Write index.html to `stage`, for its new results and for the earlier ones that stay in `out`."""
    files = {file.stem: file for folder in (out, stage) for file in folder.glob("*.json")}
    results = [result for name in sorted(files) if (result := _read_result(files[name]))]
    sections = _sort_into_groups(results)
    core_models = [section for section in sections if section.group in CORE_MODELS]
    write_page(
        "gallery.html",
        stage / "index.html",
        title="Protocols and their claims",
        results=results,
        sections=sections,
        core_models=core_models if len(core_models) == len(CORE_MODELS) else [],
    )


def _read_result(file: Path) -> SavedResult | None:
    """None for a file that is damaged, or that no protocol wrote."""
    try:
        saved = json.loads(file.read_text(encoding="utf-8"))
        return SavedResult(
            name=file.stem,
            title=saved["title"],
            paragraphs=saved["about"].split("\n\n"),
            claims=[Claim(**fields) for fields in saved["claims"]],
            settings=dict(saved.get("settings", {})),  # earlier releases saved neither this nor own_script
            target=saved["provenance"]["target"],
            seed=saved["provenance"]["seed"],
            is_own_script=saved.get("own_script", False),
        )
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return None


def _sort_into_groups(results: Sequence[SavedResult]) -> list[Section]:
    """A section for each group that has a result. An edited copy of a built-in protocol is the user's own."""
    built_in = {result.name: result for result in results if not result.is_own_script}
    sections = [
        Section(group, [built_in[name] for name in group.protocols if name in built_in]) for group in GROUPS
    ]
    grouped = {result.name for section in sections for result in section.results}
    sections.append(Section(OWN_PROTOCOLS, [result for result in results if result.name not in grouped]))
    return [section for section in sections if section.results]
