"""A sweep's finished points on disk, so that an interrupted sweep goes on where it stopped."""

import json
from pathlib import Path
from typing import Any

from reverie_brian.errors import InputError
from reverie_brian.io.files import staged


class Journal:
    """One small file for each point, which appears whole or not at all."""

    def __init__(self, out: Path, fingerprint: dict[str, Any]) -> None:
        self.folder = out / "points"
        earlier = self._read("specification")
        if earlier is None and not self.finished():
            self._write("specification", fingerprint)
        elif changed := [key for key, value in fingerprint.items() if (earlier or {}).get(key) != value]:
            if self.finished():
                raise InputError(
                    f"{out} holds points of a sweep that differs in its {' and '.join(changed)}. "
                    "Write to another folder, or delete this one."
                )
            self._write("specification", fingerprint)

    def finished(self) -> dict[int, dict[str, float]]:
        found = {
            int(file.stem): self._read(file.stem)
            for file in self.folder.glob("*.json")
            if file.stem.isdecimal()
        }
        return {number: results for number, results in found.items() if results is not None}

    def add(self, number: int, results: dict[str, float]) -> None:
        self._write(str(number), results)

    def _read(self, name: str) -> Any:
        try:
            return json.loads((self.folder / f"{name}.json").read_text(encoding="utf-8"))
        except (FileNotFoundError, ValueError):  # a power cut can leave a file empty
            return None

    def _write(self, name: str, content: Any) -> None:
        with staged(self.folder) as stage:
            (stage / f"{name}.json").write_text(json.dumps(content), encoding="utf-8")
