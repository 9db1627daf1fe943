"""A protocol as a sweep's job: its settings are the parameters, and its claims give the results."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass

from reverie_brian.engine import choose_target
from reverie_brian.report.gallery import load_protocol
from reverie_brian.report.settings import checked_settings
from reverie_brian.sweeps.jobs import Job
from reverie_brian.sweeps.released import PROTOCOL_DIGESTS


@dataclass(frozen=True)
class Protocol(Job):
    """A script raises its REVISION when its claims change. Each point records the one that it ran."""

    name: str

    @property
    def revision(self) -> int:
        return getattr(load_protocol(self.name), "REVISION", 1)

    def identity(self) -> str:
        return f"protocol {self.name}"

    def former_identities(self) -> list[str]:
        return [digest for digest, name in PROTOCOL_DIGESTS.items() if name == self.name]

    def check(self, parameters: Mapping[str, object]) -> None:
        self._settings(parameters)

    def __call__(self, parameters: Mapping[str, object], seed: int) -> dict[str, float]:
        target = choose_target(str(parameters["target"]) if parameters.get("target") else None)
        claims = load_protocol(self.name).run(target, seed, **self._settings(parameters)).claims
        measured = {claim.text: claim.measured for claim in claims}
        return measured | {"claims_held": sum(claim.passed for claim in claims), "revision": self.revision}

    def caption(self, result: str) -> str:
        if result.startswith("claims_held"):
            return ""
        return "If the claim is about several values, each run gives only the one that does worst."

    def rows(self, results: list[dict[str, float]]) -> list[dict[str, float]]:
        """Counts of different sets of claims never share a column."""
        rows = [dict(result) for result in results]
        current = self.revision
        finished = []
        for row in rows:
            if row:
                revision = row.pop("revision", 1)
                finished.append((row, revision))
        earlier = [(row, revision) for row, revision in finished if revision != current]
        if not earlier:
            return rows
        counts = "claims_held counts the claims that they had"
        if len({revision for _, revision in finished}) > 1:
            for row, revision in earlier:
                row[f"claims_held_revision_{revision:g}"] = row.pop("claims_held")
            counts = f"their counts are in claims_held_revision_{earlier[0][1]:g}"
        warnings.warn(
            f"The claims of {self.name} have changed since {len(earlier)} of these points ran. Those points "
            f"have no value for a new claim, and {counts}. Write to another folder to run them again.",
            stacklevel=5,
        )
        return rows

    def _settings(self, parameters: Mapping[str, object]) -> dict[str, object]:
        given = {name: value for name, value in parameters.items() if name != "target"}
        return checked_settings(load_protocol(self.name), given)
