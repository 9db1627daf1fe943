"""Sequences of symbols, from a text file with one on each line or from a FASTA file."""

import re
import unicodedata
from pathlib import Path

from reverie_brian.errors import InputError, unknown
from reverie_brian.io.columns import counted
from reverie_brian.io.files import PathLike, read_text, refuse_other_formats

_FASTA_SUFFIXES = (".fasta", ".fa", ".fas", ".fna", ".faa", ".ffn", ".frn")
_RESIDUES = re.compile(r"[A-Za-z*.-]+")


class Sequences(list[list[str]]):
    """A list of sequences, whose `reading` says in one line how their file was read."""

    reading = ""


def read_symbols(path: PathLike, symbols: str | None = None) -> Sequences:
    """Read sequences of symbols, for `learn_sequences`.

    Parameters
    ----------
    path : str or path
        A UTF-8 text file with a sequence on each line, or a FASTA file, whose letters are read as capitals.
    symbols : {'words', 'characters'}, optional
        What a symbol is. By default it is a word, unless no line has more than one.

    Returns
    -------
    list of list of str
        The sequences. This list also has a `reading`, which says in one line how the file was read.

    Examples
    --------
    >>> from pathlib import Path
    >>> import reverie_brian as rb
    >>> _ = Path("songs.txt").write_text("do re mi\\nmi re\\n")
    >>> rb.read_symbols("songs.txt")
    [['do', 're', 'mi'], ['mi', 're']]
    """
    if symbols not in (None, "words", "characters"):
        raise unknown("kind of symbol", symbols, ("words", "characters"))
    refuse_other_formats(path)
    text = read_text(path, limit_mb=100)
    text = unicodedata.normalize("NFC", text)  # é is one symbol, however it was typed
    lines = [line.strip() for line in text.splitlines()]
    if symbols != "words" and _is_fasta(path, lines):
        found = _records(path, lines)
        how = "FASTA records, in capitals"
    else:
        found, how = _lines(path, lines, symbols)
    if not found:
        raise InputError(f"{path} holds no symbols.")
    sequences = Sequences(found)
    kinds = len({symbol for sequence in found for symbol in sequence})
    sequences.reading = (
        f"Read {path}: {counted(len(found), 'sequence')} of {counted(kinds, 'different symbol')}; {how}."
    )
    return sequences


def _lines(path: PathLike, lines: list[str], symbols: str | None) -> tuple[list[list[str]], str]:
    found = [line.split() for line in lines if line]
    if symbols is None and max(map(len, found), default=0) == 1:
        for mark in ",;":
            if all(mark in words[0] for words in found):
                raise InputError(
                    f"{path} seems to have {mark!r} between its symbols. Use spaces, or --symbols characters."
                )
        symbols = "characters"
    if symbols == "characters":
        return [list(" ".join(words)) for words in found], "the characters of each line"
    return found, "the words of each line"


def _is_fasta(path: PathLike, lines: list[str]) -> bool:
    """Prose may begin with > too, but then has spaces or punctuation in its other lines."""
    filled = [line for line in lines if line and not line.startswith((";", "#"))]
    if (
        len(filled) >= 4
        and filled[0].startswith("@")
        and filled[2].startswith("+")
        and len(filled[1]) == len(filled[3])
    ):
        raise InputError(f"{path} is a FASTQ file, a format that is not read here. Convert it to FASTA.")
    if not any(line.startswith(">") for line in filled):
        return False
    if Path(path).suffix.lower() in _FASTA_SUFFIXES:
        return True
    bodies = [line for line in filled if not line.startswith(">")]
    are_residues = [bool(re.fullmatch(r"[A-Za-z*.-]+|[A-Z*\d\s-]+|[acgtun\d\s-]+", line)) for line in bodies]
    return filled[0].startswith(">") and 2 * sum(are_residues) > len(bodies)


def _records(path: PathLike, lines: list[str]) -> list[list[str]]:
    """Lower case only marks repeats, and spaces and position numbers only help the eye."""
    records: list[list[str]] = []
    for number, line in enumerate(lines, 1):
        residues = re.sub(r"[\s\d]", "", line)
        if line.startswith(">"):
            records.append([])
        elif residues and not line.startswith((";", "#")):
            if not records or not _RESIDUES.fullmatch(residues):
                raise InputError(f"{path}, line {number}: {line[:40]!r} is not part of a FASTA record.")
            records[-1] += residues.upper()
    return [record for record in records if record]
