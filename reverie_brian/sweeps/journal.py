"""A sweep's finished points on disk, so that an interrupted sweep goes on where it stopped."""

import json
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Literal, overload

from reverie_brian.errors import InputError
from reverie_brian.io.files import staged
from reverie_brian.sweeps.imports import Loaded
from reverie_brian.sweeps.specification import Fingerprint
from reverie_brian.sweeps.user_code import Record, UserCode


class Journal:
    """One small file for each point, which appears whole or not at all."""

    def __init__(
        self, out: Path, fingerprint: Fingerprint, code: UserCode | None, former_jobs: Collection[str]
    ) -> None:
        self.folder = out / "points"
        self.code = code
        if self.finished():
            self._check(fingerprint, former_jobs)
        else:
            self._write("specification", fingerprint)
        if self.code:
            self._write("code", self.code.record)

    def _check(self, fingerprint: Fingerprint, former_jobs: Collection[str]) -> None:
        earlier = self._read("specification") or {}
        if is_renamed := earlier.get("job") in former_jobs:
            earlier["job"] = fingerprint["job"]
        differs = {key: earlier.get(key) != value for key, value in fingerprint.items()}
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
        if is_renamed:  # so that the earlier release cannot add its own points to the new ones
            self._write("specification", fingerprint)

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
