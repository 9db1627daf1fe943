"""What Windows and macOS do to files, acted out on any system."""

import sys
from pathlib import Path

import pandas as pd
import pytest

import reverie_brian as rb
from reverie_brian.io.files import staged


def test_results_are_kept_if_an_old_file_is_open_elsewhere(tmp_path, write, monkeypatch):
    def refuse(source, target):
        raise PermissionError(13, "Access is denied")

    old = write("ranking.csv", "old")
    monkeypatch.setattr(Path, "replace", refuse)
    with (
        pytest.raises(rb.InputError, match="ranking.csv: Access is denied") as refusal,
        staged(tmp_path) as stage,
    ):
        (stage / "ranking.csv").write_text("new")
    assert str(stage) in str(refusal.value)
    assert (old.read_text(), (stage / "ranking.csv").read_text()) == ("old", "new")


def test_an_open_workbooks_lock_file_is_not_a_cell(tmp_path, write):
    for name in "ab":
        pd.DataFrame({"time_s": [0.5]}).to_excel(tmp_path / f"{name}.xlsx", index=False)
    write("~$a.xlsx", b"\x05owner")
    assert rb.read_spikes(tmp_path).names == ["a", "b"]


@pytest.mark.parametrize(("platform", "advice"), [("linux", "'my id=trial'"), ("win32", '"my id=trial"')])
def test_advice_is_quoted_for_the_systems_shell(platform, advice, monkeypatch):
    frame = pd.DataFrame({"my id": [1, 2], "unit": "a", "time_s": [1, 2]})
    read_spikes = rb.read_spikes  # imported while the platform is still the real one
    monkeypatch.setattr(sys, "platform", platform)
    with pytest.raises(rb.InputError, match=f"--column {advice}"):
        read_spikes(frame)
