"""Paradigm tables: one lexeme a row, one inflected form a column."""

import re
import unicodedata
from collections.abc import Sequence
from importlib.resources import files
from typing import NamedTuple

from solverlang import InputError
from solverlang.files import FilePath, Row, read_table

Word = tuple[str, ...]
Paradigm = tuple[Word | None, ...]
LONGEST_WORD, MOST_COLUMNS = 64, 1000
_NO_FORM = ("", "-", "—", "–", "?", "n/a", "#n/a")
# Accents and IPA's modifiers belong to a letter. The vowel marks of other scripts are segments.
_LETTER = re.compile(".[\u0300-\u036f\u02b0-\u02b8\u02d0\u02e0-\u02e4]*", re.DOTALL)
_HANGUL = re.compile("[\uac00-\ud7a3]+")
_TAG_HEADERS = ("features", "feature", "tags", "tag", "msd")
LEMMA = "lemma"


class Spelling(NamedTuple):
    """How a table writes its words, so that output can be written the same way."""

    spaced: bool
    decomposed: bool

    def read(self, text: str) -> Word:
        text = " ".join(unicodedata.normalize("NFC", text).split())
        if self.spaced:
            return tuple(text.split())
        letters = _HANGUL.sub(lambda found: unicodedata.normalize("NFD", found[0]), text)
        return tuple(_LETTER.findall(letters))

    def like(self, texts: Sequence[str]) -> "Spelling":
        """In the normal form of most of these texts, if they have one."""
        composed, decomposed = (
            sum(unicodedata.is_normalized(form, text) for text in texts) for form in ("NFC", "NFD")
        )
        return self if composed == decomposed else self._replace(decomposed=decomposed > composed)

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

    def under(self, columns: Sequence[str]) -> "Table":
        """With just these columns, found by name. A lexeme's name stands in for its lemma."""
        own = {name.casefold(): index for index, name in enumerate(self.columns)}
        own |= {name: index for index, name in enumerate(self.columns)}
        places = [own.get(name, own.get(name.casefold())) for name in columns]
        if all(place is None for place in places):
            raise InputError(
                f"the table has none of the model's columns ({', '.join(columns[:8])}); it has "
                f"{', '.join(self.columns[:8])}"
            )
        lemmas = [self.spelling.read(name) or None for name in self.lexemes]
        paradigms = [
            tuple(
                [
                    paradigm[place]
                    if place is not None
                    else lemma
                    if name in (LEMMA, self.key)
                    else None
                    for name, place in zip(columns, places, strict=True)
                ]
            )
            for lemma, paradigm in zip(lemmas, self.paradigms, strict=True)
        ]
        return self._replace(columns=tuple(columns), paradigms=paradigms)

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
    return Spelling(spaced, False).like(cells)


def _tag_column(header: Row, rows: list[Row]) -> int | None:
    """Where the features are, if this is a UniMorph file: one form a row, with its lemma."""
    for index in reversed(range(len(header.cells))) if 3 <= len(header.cells) <= 4 else ():
        tags = [row.cells[index] for row in (header, *rows)]
        named = header.cells[index].lower() in _TAG_HEADERS
        if named or 2 * sum(bool(re.match(r"\s*[A-Za-z][\w.]*;\S", t)) for t in tags) > len(tags):
            return index
    return None


def _widened(path: FilePath, header: Row, rows: list[Row], place: int) -> tuple[Row, list[Row]]:
    """A UniMorph file with one lexeme a row. Of two forms for one cell, the first is kept."""
    first = header.cells[place]
    is_data = ";" in first or any(row.cells[place].strip() == first for row in rows)
    # A lemma repeats where its forms do not.
    others = [index for index in range(len(header.cells)) if index != place][:2]
    lemma_at, form_at = sorted(others, key=lambda i: len({row.cells[i].strip() for row in rows}))
    if lemma_at > form_at and 2 * len({row.cells[lemma_at] for row in rows}) > len(rows):
        lemma_at, form_at = others
    lexemes: dict[str, tuple[int, dict[str, str]]] = {}
    spellings: dict[str, str] = {}
    for line, cells in [header] * is_data + rows:
        lemma, form, tag = (
            unicodedata.normalize("NFC", cells[i].strip()) for i in (lemma_at, form_at, place)
        )
        if not lemma or not tag:
            raise InputError(f"{path}, line {line}: expected a lemma, a form and its features")
        if form.lower() not in _NO_FORM:
            tag = spellings.setdefault(tag.casefold(), tag)
            lexemes.setdefault(lemma, (line, {}))[1].setdefault(tag, cells[form_at])
    if not (tags := list(spellings.values())):
        raise InputError(f"{path}: there is no form")
    cited = (
        t
        for t in tags
        if all(
            unicodedata.normalize("NFC", f.get(t, "").strip()) == n for n, (_, f) in lexemes.items()
        )
    )
    order = list(dict.fromkeys([next(cited, tags[0]), *tags]))[: MOST_COLUMNS + 1]
    return Row(header.line, [LEMMA, *order]), [
        Row(line, [lemma, *[forms.get(tag, "") for tag in order]])
        for lemma, (line, forms) in lexemes.items()
    ]


def _names_are_forms(table: Table) -> bool:
    """Whether the lexemes' names are forms of them that the first column does not repeat."""

    def resembles(name: Word, paradigm: Paradigm) -> bool:
        sounds = {sound for form in paradigm for sound in form or ()}
        return len(name) <= LONGEST_WORD and 3 * sum(s in sounds for s in name) >= 2 * len(name) > 0

    names = [table.spelling.read(name) for name in table.lexemes]
    pairs = list(zip(names, table.paradigms, strict=True))
    repeated = all(name == paradigm[0] for name, paradigm in pairs)
    return not repeated and sum(resembles(*pair) for pair in pairs) > 0.75 * len(pairs)


def read(path: FilePath) -> Table:
    """A table with a header and a lexeme's name first in each row, or a UniMorph file."""
    header, rows = read_table(path)
    if (tags := _tag_column(header, rows)) is not None:
        header, rows = _widened(path, header, rows, tags)
    elif "lexeme" in (names := [name.lower() for name in header.cells]):
        at = names.index("lexeme")
        header, *rows = (Row(n, [c[at], *c[:at], *c[at + 1 :]]) for n, c in (header, *rows))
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
            f"{path}: the number of forms a lexeme is over the limit of {MOST_COLUMNS}"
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
    table = Table(key, tuple(columns), [row.cells[0].strip() for row in rows], paradigms, spelling)
    if (tags is not None or len(columns) == 1) and key not in columns and _names_are_forms(table):
        return table.under([key, *columns])
    return table


def english_verbs() -> Table:
    """The table that ships with solverlang. `data/CREDITS.md` says where it comes from."""
    return read(str(files(__package__) / "data" / "english_verbs.tsv"))
