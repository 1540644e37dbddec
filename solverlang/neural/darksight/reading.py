"""Predictions, labels and images from files: .npy, .npz, or text."""

import csv
import itertools
import os
import re
import zipfile
import zlib
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from solverlang.errors import InputError
from solverlang.files import read_text
from solverlang.terms.batch import Array

LARGEST_ARRAY = 4 << 30
_ROW_NAMES = {"", "id", "index", "row", "item", "file", "filename", "path", "unnamed: 0"}
_LABEL_NAMES = {"label", "labels", "target", "y", "y_true", "truth", "true_label"}
_NUMBER = re.compile(r"[-+−]?((\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?%?|inf|infinity|nan)", re.IGNORECASE)
_PLAIN = re.compile(r"\+?\d+(\.\d*)?(e[-+]?\d+)?", re.IGNORECASE)
_MISSING = re.compile(r"n/?a|null|none|#.*|[-?]", re.IGNORECASE)
_FRACTION = re.compile(r"\d[.,]\d*[1-9]")


class Scores(NamedTuple):
    """A text file may also name the classes, and have a column of labels."""

    values: Array
    names: list[str] | None = None
    labels: Array | None = None


def _is_array(reference: str) -> bool:
    return bool(re.search(r"\.np[yz]$|\.npz:[^/\\]*$", reference, re.IGNORECASE))


def _array(reference: str, what: str, suits: Callable[[Array], bool]) -> Array:
    """An archive's array is the one named after a colon, its only one, or the one that suits."""
    named = re.fullmatch(r"(.*\.npz):(.*)", reference, re.IGNORECASE)
    path, name = named.groups() if named else (reference, None)
    try:
        if zipped := zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                size = sum(member.file_size for member in archive.infolist())
        if (size if zipped else os.path.getsize(path)) > LARGEST_ARRAY:
            raise InputError(f"{path}: larger than the limit of {LARGEST_ARRAY >> 30} GB")
        if isinstance(loaded := np.load(path, allow_pickle=False), np.ndarray):
            return loaded
        with loaded:
            names = [key for key in loaded.files if name in (None, key)]
            if len(names) > 1:
                names = [key for key in names if suits(np.asarray(loaded[key]))]
            if len(names) != 1:
                raise InputError(
                    f"{path}: say which array holds the {what}, as {path}:NAME; it has "
                    f"{', '.join(loaded.files) or 'none'}"
                )
            return np.asarray(loaded[names[0]])
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from None
    except (ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error):
        raise InputError(
            f"{path}: damaged, or not a NumPy file of plain numbers; write it with numpy.save"
        ) from None


class _Text:
    """The lines of a file that hold anything, and what separates their cells."""

    def __init__(self, path: str, spaces: bool) -> None:
        self.path = path
        lines = enumerate(read_text(path).split("\n"), 1)
        self.lines = [(n, line) for n, line in lines if line.strip(' \t,;|"') and line[:2] != "# "]
        if not self.lines:
            raise InputError(f"{path}: the file is empty")
        last = self.lines[-1][1].strip(" ")
        self.separator = next((mark for mark in "\t;|," if mark in last), None if spaces else "\t")

    def cells(self, line: str) -> list[str]:
        line = line if self.separator else " ".join(line.split())
        try:
            cells = next(csv.reader([line], delimiter=self.separator or " ", skipinitialspace=True))
        except csv.Error as error:
            raise InputError(f"{self.path}: not a table ({error})") from None
        return [cell.strip() for cell in cells]


def _is_counting(cells: list[str]) -> bool:
    return any(cells == [str(first + i) for i in range(len(cells))] for first in (0, 1))


def _header(text: _Text) -> list[str] | None:
    """Takes the titles and the header off the lines. The last row says where numbers belong."""
    last = text.cells(text.lines[-1][1])
    numeric = [place for place, cell in enumerate(last) if _NUMBER.fullmatch(cell)]
    if not numeric:
        raise InputError(
            f"{text.path}, line {text.lines[-1][0]}: expected a number for each class, separated "
            "by commas, semicolons, tabs or spaces"
        )
    header = None
    for start, (number, line) in enumerate(text.lines):
        cells = text.cells(line)
        held = (cells + [""] * len(last))[: len(last)]
        numbers = [held[place] for place in numeric if _NUMBER.fullmatch(held[place])]
        # pandas numbers its columns where they have no names.
        numbered = header is None and len(numbers) > 1 and _is_counting(numbers)
        if numbered and numbers == ["0", "1"] and len(numeric) == 2:
            raise InputError(
                f"{text.path}, line {number}: 0 and 1 may be a header or a prediction; write "
                "them as 0.0 and 1.0, or name the classes"
            )
        if not numbered and 2 * len(numbers) >= min(len(numeric), sum(map(bool, cells))) > 0:
            del text.lines[:start]
            return header
        distinct = len({held[place] for place in numeric}) == len(numeric)  # unlike a row of units
        if distinct and all(held[place] for place in numeric[1:]) and not any(cells[len(last) :]):
            header = held
    raise InputError(f"{text.path}: there is a header, but no row of numbers under it")


def _numbers(text: _Text, columns: list[int], header: list[str] | None) -> Array:
    rows = []
    width = len(header or text.cells(text.lines[0][1]))
    columns = [place for place in columns if place < width]
    comma = text.separator != "," and not any("." in line for _, line in text.lines)
    for number, line in text.lines:
        line = line.replace("−", "-").replace("%", "")
        cells = text.cells(line) if '"' in line else line.split(text.separator)
        if len(cells) <= columns[-1] or any(map(str.strip, cells[width:])):
            raise InputError(
                f"{text.path}, line {number}: {len(cells)} cells, but the first row has {width}"
            )
        wanted = [cells[i].replace(",", ".") if comma else cells[i] for i in columns]
        try:
            rows.append(np.array(wanted, float))
        except ValueError:
            cell = next((c for c in wanted if "," in c or not _NUMBER.fullmatch(c.strip())), line)
            raise InputError(
                f"{text.path}, line {number}: {cell.strip()!r:.40} is not a number, such as 0.25"
            ) from None
        if np.isnan(rows[-1]).any():
            raise InputError(
                f"{text.path}, line {number}: NaN; drop the row, or fix the classifier"
            )
    return np.array(rows)


def _is_remarks(cells: tuple[str, ...]) -> bool:
    words = [cell for cell in cells if cell and not _MISSING.fullmatch(cell)]
    return bool(words) and not any(map(_NUMBER.fullmatch, words))


def read_scores(reference: str) -> Scores:
    if _is_array(reference):
        return Scores(
            _array(reference, "predictions", lambda a: a.ndim == 2 and a.dtype.kind == "f")
        )
    text = _Text(reference, spaces=True)
    header = _header(text)
    ends = [text.cells(line) for _, line in text.lines[:20] + text.lines[-20:]]
    columns = list(itertools.zip_longest(*ends, fillvalue=""))
    names = [name.casefold() for name in header or ()] + ["?"] * len(columns)
    used = [i for i, column in enumerate(columns) if any(column) or names[i] not in ("", "?")]
    if len(used) > 2 and names[used[0]] in _ROW_NAMES:
        del used[0]
    # A column of fractions is a class, whatever its name.
    labelled = [
        place
        for place in used
        if names[place] in _LABEL_NAMES and not any(map(_FRACTION.search, columns[place]))
    ]
    labels = None
    if labelled and len(used) > 1:
        used.remove(place := labelled[0])
        labels = np.array([(text.cells(line)[place:] or [""])[0] for _, line in text.lines])
    if header:
        used = [place for place in used if not _is_remarks(columns[place])]
    values = _numbers(text, used, header)
    if len(values) > 3 and len(used) > 1 and _is_counting([f"{v:.12g}" for v in values[:, 0]]):
        values, used = values[:, 1:], used[1:]  # it numbers the rows
    whole = (values == values.round()).all(axis=0)
    strays = whole & (values.min(axis=0) >= 0) & (values.max(axis=0) > 1)
    if len(values) > 20 and strays.any() and whole.sum() <= 2 and not whole.all():
        raise InputError(
            f"{reference}: column {used[strays.argmax()] + 1} has whole numbers, unlike the "
            "others; remove it, or head it `label` if it holds the true classes"
        )
    return Scores(values, header and [header[place] for place in used], labels)


def read_label_file(reference: str, items: int, names: list[str]) -> Array:
    if _is_array(reference):
        return _array(reference, "labels", lambda a: a.shape in ((items,), (items, 1)))
    text = _Text(reference, spaces=False)
    rows = [text.cells(line) for _, line in text.lines]
    known = {name.casefold() for name in names}

    def is_label(cell: str) -> bool:
        return cell.casefold() in known or bool(_NUMBER.fullmatch(cell))

    if len(rows) == 1:
        cells = rows[0] if len(rows[0]) > 1 or items == 1 else rows[0][0].split()
    else:
        headed = [i for row in rows[:10] for i, c in enumerate(row) if c.casefold() in _LABEL_NAMES]
        filled = [place for place, cell in enumerate(rows[-1]) if cell]
        if len(filled) > 2 and not headed:
            raise InputError(f"{reference}: give one label a line, or head their column `label`")
        column = headed[-1] if headed else (filled or [0])[-1]
        cells = [(row[column:] or [""])[0] for row in rows]
    # Only what is no label is a title or a header, so that one label too many is still an error.
    leading = list(itertools.takewhile(lambda cell: not is_label(cell), cells))
    heads = [place + 1 for place, cell in enumerate(leading) if cell.casefold() in _LABEL_NAMES]
    cells = cells[heads[-1] if heads else min(len(leading), max(0, len(cells) - items)) :]
    numbers = (c.casefold() not in known and _PLAIN.fullmatch(c) for c in cells)
    return np.array([f"{float(c):g}" if n else c for c, n in zip(cells, numbers, strict=True)])


def read_image_file(reference: str, items: int) -> Array:
    if not _is_array(reference):
        raise InputError(f"{reference}: images must be one array in a .npy or .npz file")
    return _array(reference, "images", lambda a: a.ndim > 2 and len(a) == items)
