"""Paradigm tables: one lexeme a row, one inflected form a column."""

import unicodedata
from collections.abc import Sequence
from importlib.resources import files
from typing import NamedTuple

from solverlang import InputError
from solverlang.files import FilePath, read_table

Word = tuple[str, ...]
Paradigm = tuple[Word | None, ...]
LONGEST_WORD, MOST_COLUMNS = 64, 200
_NO_FORM = ("", "-", "—", "–", "?", "n/a", "#n/a")


class Spelling(NamedTuple):
    """How a table writes its words, so that output can be written the same way."""

    spaced: bool
    decomposed: bool

    def read(self, text: str) -> Word:
        text = unicodedata.normalize("NFC", text.strip())
        if self.spaced:
            return tuple(text.split())
        letters: list[str] = []
        for character in " ".join(text.split()):
            if letters and unicodedata.combining(character):
                letters[-1] += character
            else:
                letters.append(character)
        return tuple(letters)

    def write(self, word: Word | None) -> str:
        return unicodedata.normalize(
            "NFD" if self.decomposed else "NFC", (" " * self.spaced).join(word or ())
        )


class Table(NamedTuple):
    """`columns` names the forms. A missing form is None."""

    key: str
    columns: tuple[str, ...]
    lexemes: list[str]
    paradigms: list[Paradigm]
    spelling: Spelling

    def rows(self, indices: Sequence[int]) -> "Table":
        return self._replace(
            lexemes=[self.lexemes[i] for i in indices],
            paradigms=[self.paradigms[i] for i in indices],
        )

    @property
    def words(self) -> list[Word]:
        return [form for paradigm in self.paradigms for form in paradigm if form]


def _spelling(cells: list[str]) -> Spelling:
    pieces = [piece for cell in cells for piece in cell.split()]
    short = sum(
        sum(not unicodedata.combining(c) and unicodedata.category(c) != "Lm" for c in p) <= 2
        for p in pieces
    )
    spaced = len(pieces) >= 1.5 * len(cells) and short >= 0.85 * len(pieces)
    return Spelling(spaced, any(not unicodedata.is_normalized("NFC", cell) for cell in cells))


def read(path: FilePath) -> Table:
    """A table whose first column names the lexeme, under a header that names the forms."""
    header, rows = read_table(path)
    key, *columns = header.cells
    if not columns:
        raise InputError(
            f"{path}: expected a lexeme column and then one column a form, separated by tabs or "
            "commas"
        )
    if not rows:
        raise InputError(f"{path}: there is a header but no lexeme")
    if len(columns) > MOST_COLUMNS:
        raise InputError(
            f"{path}: {len(columns)} forms a lexeme is over the limit of {MOST_COLUMNS}"
        )
    for index, name in enumerate(columns):
        if not name or name in columns[:index]:
            raise InputError(
                f"{path}, line {header.line}: column {index + 2} needs a name of its own in the "
                "header"
            )
    cells = [
        [cell if cell.strip().lower() not in _NO_FORM else "" for cell in row.cells[1:]]
        for row in rows
    ]
    spelling = _spelling([cell for row in cells for cell in row if cell])
    if spelling.spaced and all(_spelling([name]).spaced for name in columns):
        raise InputError(
            f"{path}, line {header.line}: the first row has forms; add a header that names the "
            "columns"
        )
    paradigms = [tuple([spelling.read(cell) or None for cell in row]) for row in cells]
    for row, paradigm in zip(rows, paradigms, strict=True):
        if not any(paradigm):
            raise InputError(f"{path}, line {row.line}: {row.cells[0].strip()} has no form")
        if any(form and len(form) > LONGEST_WORD for form in paradigm):
            raise InputError(
                f"{path}, line {row.line}: a form is over the limit of {LONGEST_WORD} segments"
            )
    for index, name in enumerate(columns):
        if not any(paradigm[index] for paradigm in paradigms):
            raise InputError(f"{path}: the column {name} has no form")
    return Table(key, tuple(columns), [row.cells[0].strip() for row in rows], paradigms, spelling)


def english_verbs() -> Table:
    """The table that ships with solverlang. `data/CREDITS.md` says where it comes from."""
    return read(str(files(__package__) / "data" / "english_verbs.tsv"))
