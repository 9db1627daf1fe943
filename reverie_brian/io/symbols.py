"""A text file of symbols, with one sequence on each line."""

import unicodedata

from reverie_brian.errors import InputError, unknown
from reverie_brian.io.files import PathLike, read_text


def read_symbols(path: PathLike, symbols: str | None = None) -> list[list[str]]:
    """`symbols` is 'words' or 'characters'. By default it is words, unless no line has more than one."""
    if symbols not in (None, "words", "characters"):
        raise unknown("kind of symbol", symbols, ("words", "characters"))
    text = read_text(path, limit_mb=100)
    text = unicodedata.normalize("NFC", text)  # é is one symbol, however it was typed
    lines = [words for line in text.splitlines() if (words := line.split())]
    if not lines:
        raise InputError(f"{path} holds no symbols.")
    if symbols is None and max(map(len, lines)) == 1:
        for mark in ",;":
            if all(mark in words[0] for words in lines):
                raise InputError(
                    f"{path} seems to have {mark!r} between its symbols. Use spaces, or --symbols characters."
                )
        symbols = "characters"
    return [list(" ".join(words)) for words in lines] if symbols == "characters" else lines
