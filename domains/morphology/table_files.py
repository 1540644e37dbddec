"""Reading a table of paradigms from a file, whichever way its columns are laid out."""

import re
import unicodedata
from importlib.resources import files
from statistics import fmean

from solverlang import InputError
from solverlang.domains.morphology.tables import (
    LEMMA,
    LONGEST_WORD,
    Paradigm,
    Spelling,
    Table,
    Word,
)
from solverlang.files import FilePath, Row, read_table
from solverlang.files import Table as Cells

MOST_COLUMNS = 1000
_NO_FORM = ("", "-", "—", "–", "?", "n/a", "#n/a")
_TAG_HEADERS = ("features", "feature", "tags", "tag", "msd")
_NAME_HEADERS = re.compile("lexeme|lemma|citation|word|name|id|verb|noun|adjective|", re.IGNORECASE)
_NOTE_HEADERS = re.compile("gloss|meaning|translation|(note|remark|comment)s?", re.IGNORECASE)
_ROWS_COMPARED, _FEWEST_COMPARED, _LEAST_KINSHIP = 100, 10, 0.1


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
    repeated = all(name == paradigm[0] for name, paradigm in pairs if paradigm[0])
    return not repeated and sum(resembles(*pair) for pair in pairs) > 0.75 * len(pairs)


def _kinship(rows: list[Row], a: int, b: int) -> float | None:
    """How many more letters two columns share within a row than between rows, as a share."""
    cells = ((row.cells[a].strip().lower(), row.cells[b].strip().lower()) for row in rows)
    pairs = [(set(x), set(y)) for x, y in cells if x not in _NO_FORM and y not in _NO_FORM]
    if len(pairs) < _FEWEST_COMPARED:
        return None

    def shared(shift: int) -> float:
        others = [y for _, y in pairs[shift:] + pairs[:shift]]
        return fmean(len(x & y) / len(x | y) for (x, _), y in zip(pairs, others, strict=True))

    return shared(0) - shared(len(pairs) // 2)


def _not_forms(header: Row, rows: list[Row]) -> list[int]:
    """The columns of glosses, counts and the like, which are no kin to the rest of their row."""
    named = [i for i, name in enumerate(header.cells) if i and _NOTE_HEADERS.fullmatch(name)]
    places = [i for i in range(1, len(header.cells)) if i not in named]
    sample, strangers = rows[:: len(rows) // _ROWS_COMPARED + 1], []
    for place in places:
        found = [_kinship(sample, place, other) for other in places[:4] if other != place]
        if max([k for k in found if k is not None], default=1) < _LEAST_KINSHIP:
            strangers.append(place)
    return sorted(named + strangers * (len(strangers) < len(places)))


def read(path: FilePath) -> Table:
    """A table with a header and a lexeme's name first in each row, or a UniMorph file."""
    header, rows = read_table(path)
    if (tags := _tag_column(header, rows)) is not None:
        header, rows = _widened(path, header, rows, tags)
    elif "lexeme" in (names := [name.lower() for name in header.cells]):
        at = names.index("lexeme")
        header, rows = Cells(header, rows).columns([at, *range(at), *range(at + 1, len(names))])
    if len(header.cells) - 1 > MOST_COLUMNS:
        raise InputError(
            f"{path}: the number of forms a lexeme is over the limit of {MOST_COLUMNS}"
        )
    left_out = _not_forms(header, rows) if tags is None else []
    skipped = tuple([header.cells[place] for place in left_out])
    kept = [place for place in range(len(header.cells)) if place not in left_out]
    header, rows = Cells(header, rows).columns(kept)
    key, *columns = header.cells
    if not columns:
        raise InputError(
            f"{path}: expected a lexeme column and then one column a form, separated by tabs or "
            "commas"
        )
    if not rows:
        raise InputError(f"{path}: there is a header but no lexeme")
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
    lexemes = [row.cells[0].strip() for row in rows]
    table = Table(key, tuple(columns), lexemes, paradigms, spelling, skipped)
    may_be_forms = tags is not None or len(columns) == 1 or not _NAME_HEADERS.fullmatch(key)
    if may_be_forms and key not in columns and _names_are_forms(table):
        return table.under([key, *columns])
    return table


def english_verbs() -> Table:
    """The table that ships with solverlang. `data/CREDITS.md` says where it comes from."""
    return read(str(files(__package__) / "data" / "english_verbs.tsv"))
