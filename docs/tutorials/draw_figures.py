"""Redraw the tutorials' figures by running their own code: `python docs/tutorials/draw_figures.py`."""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

TUTORIALS = Path(__file__).parent


def draw(tutorial: Path) -> None:
    """Run it in an empty folder, and keep each file that it shows from figures/."""
    text = tutorial.read_text(encoding="utf-8")
    script = "".join(re.findall(r"(?ms)^```python\n(.*?)^```", text))
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "tutorial.py").write_text(script, encoding="utf-8")
        subprocess.run([sys.executable, "tutorial.py"], cwd=folder, check=True)
        for name in re.findall(r"\]\(figures/([^)]+)\)", text):
            kept = TUTORIALS / "figures" / name
            kept.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(Path(folder, name), kept)


if __name__ == "__main__":
    for page in sorted(TUTORIALS.glob("*.md")):
        draw(page)
