"""A sweep's finished points on disk, so that an interrupted sweep goes on where it stopped."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Literal, overload

from reverie_brian.errors import InputError
from reverie_brian.io.files import staged
from reverie_brian.sweeps.imports import Loaded
from reverie_brian.sweeps.specification import Fingerprint, Specification
from reverie_brian.sweeps.user_code import Record, UserCode


class Journal:
    """One small file for each point, which appears whole or not at all."""

    def __init__(self, out: Path, specification: Specification, code: UserCode | None) -> None:
        self.folder = out / "points"
        self.code = code
        self.fingerprint = specification.fingerprint()
        if self.finished():
            self._resume(specification)
        else:
            self._write("specification", self.fingerprint)
        if self.code:
            self._write("code", self.code.record)

    def _resume(self, specification: Specification) -> None:
        earlier = self._read("specification") or {}
        job = specification.job
        if earlier.get("job") in job.outdated_identities():
            # The folder keeps its own identity, so that its table says what its points came from.
            self.fingerprint["job"] = earlier["job"]
            self._refuse_changes(earlier)
            self._refuse_unfinished(len(specification.points()))
        elif earlier.get("job") in job.former_identities():
            self._refuse_changes(earlier | {"job": job.identity()})
            # Now the earlier release cannot add its own points to the new ones.
            self._write("specification", self.fingerprint)
        else:
            self._refuse_changes(earlier)

    def _refuse_changes(self, earlier: Fingerprint) -> None:
        differs = {key: earlier.get(key) != value for key, value in self.fingerprint.items()}
        edited = []
        if self.code and (record := self._read("code")):  # older folders have none
            edited = self.code.resume(record)
            differs["job"] = bool(edited)  # the fingerprint sees less, and may hold paths and addresses
        if changed := [key for key in differs if differs[key]]:
            detail = f" (changed: {', '.join(edited)})" if edited else ""
            raise InputError(
                f"{self.folder.parent} holds points of a sweep that differs in its {' and '.join(changed)}"
                f"{detail}. Write to another folder, or delete this one."
            )

    def _refuse_unfinished(self, n_points: int) -> None:
        n_finished = len(self.finished())
        if n_finished < n_points:
            raise InputError(
                f"{self.folder.parent} holds {n_finished:,} of {n_points:,} points from an earlier release, "
                "in which this task had other defaults and gave other scores. New points would not be "
                "comparable with them, so the folder is left as it is. Finish it with the release that "
                "began it, or write to another folder."
            )

    def finished(self) -> dict[int, dict[str, float]]:
        numbers = [int(file.stem) for file in self.folder.glob("*.json") if file.stem.isdecimal()]
        found = {number: self._read(number) for number in numbers}
        return {number: results for number, results in found.items() if results is not None}

    def add(self, number: int, results: dict[str, float], loaded: Loaded) -> None:
        if self.code and self.code.include(loaded):  # first, so that no point is on disk without its code
            self._write("code", self.code.record)
        self._write(str(number), results)

    @overload
    def _read(self, name: int) -> dict[str, float] | None: ...
    @overload
    def _read(self, name: Literal["specification"]) -> Fingerprint | None: ...
    @overload
    def _read(self, name: Literal["code"]) -> Record | None: ...

    def _read(self, name: int | str) -> Mapping[str, object] | None:
        try:
            return json.loads((self.folder / f"{name}.json").read_text(encoding="utf-8"))
        except (FileNotFoundError, ValueError):  # a power cut can leave a file empty
            return None

    def _write(self, name: str, content: Mapping[str, object]) -> None:
        with staged(self.folder) as stage:
            (stage / f"{name}.json").write_text(json.dumps(content), encoding="utf-8")
